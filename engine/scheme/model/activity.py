"""An activity: what it does on entry, what it waits for, and the ways out."""

# ruff: noqa: RUF012 (pydantic copies each default)

from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from paraph.engine.scheme.model.base import Condition, Node, Template, Who
from paraph.engine.scheme.model.task import Task

Classifier = Literal["direct", "reverse", "not_specified"]
TRIGGERS = ("command", "outcome", "after", "at")


class Retry(Node):
    attempts: Annotated[int, Field(ge=1, le=100)] = 5
    """How often a job is tried in all."""
    backoff: str | float = "2s"
    """The pause before a job's second attempt. It doubles after each."""
    max_backoff: str | float = "1h"
    """The doubling stops at this pause."""
    timeout: str | float = "5m"
    """How long one attempt of a job may take."""


class Job(Retry):
    """A plugin's job that the activity waits for. Its result becomes `steps.<activity>`."""

    run: str
    """The name of the job."""
    argument: Template = None
    """What the job is given."""


class Read(Node):
    """Copies a page of a worklist into a parameter."""

    list: Literal["inbox", "outbox", "history"]
    """Which worklist."""
    into: str
    """The parameter that takes the page."""
    process_id: Template = None
    """Read the rows of this process."""
    identity_id: Template = None
    """Read the rows of this identity."""
    page: Annotated[int, Field(ge=1)] = 1
    """The page's number, from 1."""
    page_size: Annotated[int, Field(ge=1)] | None = None
    """The rows on a page."""


class Action(Retry):
    """Done on entering an activity. Exactly one of `run`, `set`, `unset` and `read` is given."""

    run: str | None = None
    """A plugin's action, or a job that nothing waits for."""
    argument: Template = None
    """What `run` is given."""
    set: dict[str, Template] = {}
    """Parameters and their new values."""
    unset: list[str] = []
    """Parameters to remove."""
    read: Read | None = None
    """Copies a page of a worklist into a parameter."""
    root: bool = False
    """In a branch with its own parameters, change the root's instead."""
    if_: Condition | None = Field(None, alias="if")
    """The action is skipped unless this holds."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"run": value} if isinstance(value, str) else value


class Names(Node):
    """A choice among parameters. With neither list, all of them."""

    only: list[str] | None = None
    """Just these."""
    except_: list[str] = Field([], alias="except")
    """Not these."""

    def __contains__(self, name: str) -> bool:
        return (self.only is None or name in self.only) and name not in self.except_


class Fork(Node):
    """Starts a branch with its own copy of the parameters. The parent does not move."""

    name: str | None = None
    """The branch's name. The default is the activity where it starts."""
    copy_: Names = Field(Names(), alias="copy")
    """The parameters that the branch gets."""
    detached: bool = False
    """The branch goes on even when the parent leaves the fork's region."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {} if value is True else value


class Transition(Node):
    """A way out. It has at most one trigger: `command`, `outcome`, `after` or `at`."""

    to: str | None = None
    """The next activity. Only a join may leave it out."""
    command: str | None = None
    """Fires when someone runs this command."""
    outcome: str | None = None
    """Fires when the task ends in this option, or is `unsatisfied`."""
    after: Template = None
    """Fires after this long, such as `90s` or `1d 12h`."""
    at: Template = None
    """Fires at this date, time, or next time of day."""
    timer: str | None = None
    """Names the timer, for history and to share it between transitions."""
    restart: Literal["on_entry", "every_step", "never"] = "on_entry"
    """When a running timer starts again: on coming from another activity, after every step of its
    branch, or never, so that it carries over to other activities with a timer of that name."""
    if_: Condition | None = Field(None, alias="if")
    """Of the transitions that a trigger matches, the first whose condition holds fires."""
    predict: bool | None = None
    """What a prediction takes for the result of `if`."""
    allow: Who | None = None
    """Who may run the command. On other transitions it only feeds the prediction."""
    restrict: Who | None = None
    """Who may not, even when allowed."""
    classifier: Classifier = "direct"
    """Only a direct command puts a process in an inbox, and predictions follow direct ones."""
    fork: Fork | None = None
    """Starts a branch at `to`, and leaves the parent where it is."""
    join: bool = False
    """Ends the branch, then tries for the parent the automatic transitions of `to`, or with no
    `to`, those of the activity where the parent rests. If none holds, the parent stays."""
    exit: bool = False
    """Ends the branch, and moves the parent to `to`."""
    merge: Names | None = None
    """The branch's parameters that overwrite the parent's. By default they fill only its nulls."""

    @cached_property
    def timer_name(self) -> str | None:
        if self.after is None and self.at is None:
            return None
        return self.timer or (f"after {self.after}" if self.at is None else f"at {self.at}")

    @cached_property
    def is_automatic(self) -> bool:
        return self.command is None and self.outcome is None and self.timer_name is None


class Activity(Node):
    """A place where a process can be. It has at most one of `task`, `job` and `parallel`."""

    state: str | None = None
    """The state that people see. Left out, it is the activity's name; null hides the activity."""
    final: bool = False
    """The process is finished here."""
    for_set_state: bool = True
    """Whether `setState` may choose this activity."""
    auto_update: bool = False
    """A process that rests here moves to the scheme's newest version."""
    history: bool = False
    """Marks a stage for the timeline when `history.automatic` is off."""
    priority: Template = None
    """From 1 to 5, the most urgent. The default is 3."""
    due: Template = None
    """When the work is due: a duration or a time."""
    remind_every: Template = None
    """The time between reminders."""
    actions: list[Action] = []
    """Done in order on entering."""
    task: Task | None = None
    """A question to wait for."""
    job: Job | None = None
    """A plugin's job to wait for."""
    parallel: list[str] = []
    """A branch starts at each of these activities, and shares the process's parameters. They live
    while the parent rests here, and its automatic transitions wait until all have ended."""
    on_error: str | None = None
    """Where to go when a job or timer has failed for the last time."""
    transitions: list[Transition] = []
    """The ways out, in the order in which they are tried."""

    @property
    def has_work(self) -> bool:
        """On such an activity, an automatic transition means "when the work is done"."""
        return bool(self.task or self.job or self.parallel)
