"""Short ways to declare a described field."""

from collections.abc import Callable
from typing import Any

import strawberry

# What the cost limit charges for a field, in nodes, where it is more than one.
QUERY = 20  # it reads the database
LIVE = 25  # it evaluates the scheme's rules
PREDICTION = 100  # it walks the rest of the scheme


def field(description: str, resolver: Callable[..., Any] | None = None, cost: int = 1) -> Any:
    """Without a resolver, the field is the record's attribute of the same name."""
    declared = strawberry.field(description=description, metadata={"cost": cost})
    return declared(resolver) if resolver else declared


def feed(description: str, resolver: Callable[..., Any]) -> Any:
    return strawberry.subscription(resolver=resolver, description=description)
