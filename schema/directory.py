"""People and agents."""

import strawberry
from strawberry import ID
from strawberry.scalars import JSON

from paraph.engine.directory.identity import IdentityKind
from paraph.engine.records import AuditKind
from paraph.resolvers import directory, pages
from paraph.resolvers.arguments import DateTime
from paraph.resolvers.directory import person
from paraph.schema.fields import field
from paraph.schema.pages import EDGES, NODE, NODES, Connection, Edge


@strawberry.type(description="A person or an agent. An id need not be in the directory.")
class Identity:
    id: ID = field("The id, as in a token's `sub`.")
    name: str = field("The name to show. It is the id where the directory has no other.")
    kind: IdentityKind = field("Whether this is a person or an agent.")
    profile: "Profile | None" = field(
        "Null unless the caller is this identity or has a role.", directory.profile
    )


@strawberry.type(description="Who stands in for someone, when, and for what.")
class Substitution:
    substitute: Identity = field("Who stands in.", person("substitute"))
    schemes: list[str] | None = field("The schemes that it covers. Null for all.")
    starts_at: DateTime | None = field("When it begins. Null for at once.")
    ends_at: DateTime | None = field("When it ends. Null for never.")


@strawberry.type(description="What the directory holds on an identity.")
class Profile:
    active: bool = field("An inactive identity can do nothing and is offered nothing.")
    manager: Identity | None = field("Whom the `manager` rule names.", person("manager"))
    groups: list[str] = field("The groups that the identity belongs to.")
    attributes: JSON = field("The host's own facts, for expressions to read.")
    substitute: Identity | None = field("Who stands in now.", directory.substitute)
    substitution: Substitution | None = field("The substitution as set, even if it has not begun.")


@strawberry.type(description="The caller.")
class Viewer:
    identity: Identity = field("Who is calling.", person("identity_id"))
    tenant: str = field("The tenant to which everything that the caller sees belongs.")
    roles: list[str] = field(
        "Which of `auditor`, `service` and `admin` the caller holds.", directory.roles
    )


@strawberry.type(description="An identity with its cursor.")
class IdentityEdge(Edge):
    node: Identity = field(NODE)


@strawberry.type(description="A page of identities.")
class IdentityConnection(Connection):
    nodes: list[Identity] = field(NODES)
    edges: list[IdentityEdge] = field(EDGES, pages.edges)


@strawberry.type(description="A change to the directory or the schemes, or a deletion.")
class AuditEntry:
    id: ID = field("Unique among entries.")
    occurred_at: DateTime = field("When it happened.")
    identity: Identity | None = field(
        "Who did it. Null when it came from the operator's files.", person("identity")
    )
    kind: AuditKind = field("What was done.")
    subject: str = field("The identity, scheme or process that it was done to.")
    details: JSON | None = field("What changed.")


@strawberry.type(description="An audit entry with its cursor.")
class AuditEdge(Edge):
    node: AuditEntry = field(NODE)


@strawberry.type(description="A page of the audit log.")
class AuditConnection(Connection):
    nodes: list[AuditEntry] = field(NODES)
    edges: list[AuditEdge] = field(EDGES, pages.edges)
