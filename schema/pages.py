"""What all paged lists have in common."""

import strawberry

from paraph.resolvers.pages import page_info, total_count
from paraph.schema.fields import QUERY, field

NODES = "The items of this page."
EDGES = "The items of this page, each with its cursor."
NODE = "The item."


@strawberry.type(description="Where a page stands in its list.")
class PageInfo:
    has_next_page: bool = field("Whether more items follow.")
    has_previous_page: bool = field("Whether the page was asked for from past the start.")
    start_cursor: str | None = field("The cursor of the first item. Null on an empty page.")
    end_cursor: str | None = field("Pass it as `after` to get the next page.")


@strawberry.type
class Edge:
    cursor: str = field("Pass it as `after` to go on from this item.")


@strawberry.type
class Connection:
    page_info: PageInfo = field("Where this page stands in the list.", page_info)
    total_count: int = field("How many items the whole list has.", total_count, QUERY)
