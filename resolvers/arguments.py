"""The arguments that several operations share."""

from datetime import datetime
from typing import Annotated, NewType

import msgspec
from strawberry import ID, argument

from paraph.engine.clock import to_datetime, to_moment

DateTime = NewType("DateTime", int)  # as the engine keeps it: see `clock`


def read_time(text: object) -> int:
    try:
        when = msgspec.convert(text, Annotated[datetime, msgspec.Meta(tz=True)])
        moment = to_moment(when)
        to_datetime(moment)  # an offset can take it past the years that can be written
    except (ValueError, OverflowError):
        raise ValueError("Give a time with its offset, such as 2027-03-01T09:30:00Z.") from None
    return moment


First = Annotated[int, argument("How many items to give at most.")]
After = Annotated[
    str | None, argument("Go on from this cursor. Paging stays right while items come and go.")
]
Offset = Annotated[int | None, argument("How many items to skip, for numbered pages.")]
Whose = Annotated[ID | None, argument("The caller, if left out. Naming someone else takes a role.")]
ProcessId = Annotated[ID, argument("The process's id.")]
TaskId = Annotated[ID, argument("The task's id or path.")]
Culture = Annotated[
    str | None, argument("A language tag such as `de`. Without a match, the scheme's default text.")
]
OnlyCommand = Annotated[str | None, argument("Only those who are offered this command.")]
