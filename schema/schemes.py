"""Schemes, and what can be asked of one without a process."""

import strawberry
from strawberry import ID
from strawberry.scalars import JSON

from paraph.resolvers import schemes
from paraph.resolvers.directory import people
from paraph.schema.directory import Identity
from paraph.schema.fields import QUERY, field


@strawberry.type(description="One version of a scheme: the graph along which processes move.")
class Scheme:
    name: str = field("The name that `startProcess` takes.")
    version: int = field("Rises each time that changed text is deployed.")
    description: str | None = field("What the scheme is for.", schemes.description)
    source: str | None = field("The text as deployed. Null without a role.", schemes.source)
    parameter_schema: JSON | None = field(
        "JSON Schema of the start parameters. Null when the scheme declares none."
    )
    warnings: list[str] = field("What looks wrong in the scheme, but does not stop it.")
    can_start: bool = field("Whether the caller may start it.", schemes.can_start, QUERY)


@strawberry.type(description="A stage that a process would go through.")
class PreviewStage:
    state: str | None = field("The stage's state.")
    allowed_to: list[Identity] = field("Who would decide it.", people("allowed_to"))


@strawberry.type(description="The way that a process would go if every stage approved.")
class Preview:
    stages: list[PreviewStage] = field("The stages, in order.")
    complete: bool = field("False when the prediction stopped before a final activity.")


@strawberry.type(description="A process that cannot move to the newest version of its scheme.")
class Misfit:
    process_id: ID = field("The process.")
    reasons: list[str] = field("Why it does not fit.")


@strawberry.type(description="The result of moving processes to the newest version of a scheme.")
class Migration:
    version: int = field("The version that they move to.")
    migrated: int = field("How many moved, or on a dry run, how many would.")
    misfits: list[Misfit] = field("Those that stay on their version.")
