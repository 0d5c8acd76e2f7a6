"""An engine's page, as a connection."""

from typing import Any, NamedTuple

from paraph.engine.store.paging import Page


class Edge(NamedTuple):
    cursor: str
    node: object


def edges(root: Page[Any]) -> list[Edge]:
    return [Edge(root.cursor(index), node) for index, node in enumerate(root.nodes)]


def page_info(root: Page[Any]) -> Page[Any]:
    return root


async def total_count(root: Page[Any]) -> int:
    return await root.total_count()
