"""How branches start, hand their parameters back and end. `flow` moves them in between."""

from functools import lru_cache

from msgspec.structs import replace

from paraph.engine.deployment import Deployment
from paraph.engine.errors import ExecutionFailed, LimitExceeded
from paraph.engine.runtime.state import Branch
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import LEFT, close_wait, end_branches
from paraph.engine.scheme.graph import region, within_branch
from paraph.engine.scheme.model import Names, Transition


def start_branch(
    step: Step, parent: Branch, first: str, by: Transition | None = None, source: str | None = None
) -> Branch:
    """A branch of a `parallel` activity, or one that a fork out of `source` starts."""
    child = Branch(step.state.next_number(), first, first, parent.number, parent.depth + 1, first)
    if by and (fork := by.fork):
        child.name = fork.name or first
        child.parameters = {k: v for k, v in step.parameters(parent).items() if k in fork.copy_}
        child.forked_at = None if fork.detached else source or parent.activity
    # Other lines run beside it, and must not take an earlier run's answers for this one's.
    for name in step.state.steps.keys() & _activities(step.deployment, first):
        if step.scheme.activities[name].task:
            del step.state.steps[name]
    return _add(step, child)


def start_again(step: Step, parent: Branch, joined: Branch) -> Branch:
    """Take back what a branch that has joined gave, lest it count twice, and start it anew."""
    for name in _activities(step.deployment, joined.first):
        step.state.steps.pop(name, None)
    child = replace(joined, number=step.state.next_number(), filled={})
    if joined.parameters is not None:
        present = step.parameters(parent)
        unedited = [name for name, value in joined.filled.items() if present.get(name) == value]
        step.replace_parameters(parent, present := present | dict.fromkeys(unedited))
        child.parameters = {k: v for k, v in present.items() if k in joined.parameters}
    return _add(step, child)


def _add(step: Step, child: Branch) -> Branch:
    step.state.branches.append(child)
    if len(step.state.branches) > (limit := step.limits.automatic_steps):
        raise LimitExceeded("Too many branches are open.", "automatic_steps", limit)
    return child


def parallel_branches(step: Step, parent: Branch) -> list[Branch]:
    """Those that `parallel` started. Unlike forks, they have no parameters of their own."""
    return [child for child in step.state.children(parent) if child.parameters is None]


def is_running(step: Step, parent: Branch, transition: Transition) -> bool:
    """Whether the transition is a fork, and its branch is under way."""
    children = step.state.children(parent) if transition.fork else ()
    return any(child.first == transition.to for child in children)


def join(step: Step, branch: Branch, merge: Names | None, trigger: str | None) -> Branch:
    """End the branch as done. Gives its parent, whose wait counts that as it would a vote."""
    if branch is step.root:
        raise ExecutionFailed(f"{branch.activity} ends a branch, but the process is in none.")
    parent = _return_to_parent(step, branch, merge, trigger)
    own, first = branch.parameters, branch.first
    if parent.wait and (own is None or branch.forked_at):
        names = None if own is None else dict.fromkeys(own)
        parent.wait.joined[branch.name or first] = replace(
            branch, activity=first, parameters=names, state=None, previous=None, voters=[]
        )
    return parent


def exit_to(
    step: Step, branch: Branch, activity: str, merge: Names | None, trigger: str | None
) -> Branch:
    """Gives the line that the activity belongs to, and ends the branches on the way out to it."""
    while branch.depth > step.deployment.depths[activity]:
        branch = _return_to_parent(step, branch, merge, trigger)
    return branch


def _return_to_parent(
    step: Step, branch: Branch, merge: Names | None, trigger: str | None
) -> Branch:
    parent = step.state.parent(branch)
    if (own := branch.parameters) is not None:
        theirs = step.parameters(parent)
        nulls = {name for name in own if theirs.get(name) is None}
        taken = {k: v for k, v in own.items() if k in (nulls if merge is None else merge)}
        branch.filled = {k: v for k, v in taken.items() if k in nulls}
        step.replace_parameters(parent, theirs | taken)
    close_wait(step, branch, LEFT, trigger)
    end_branches(step, [branch], LEFT)
    return parent


def end_strays(step: Step, parent: Branch) -> None:
    """End the forks whose region the parent has left."""
    strays = [
        child
        for child in step.state.children(parent)
        if child.forked_at
        and parent.activity not in _region(step.deployment, child.forked_at, child.first)
    ]
    end_branches(step, strays, LEFT)


@lru_cache(maxsize=1024)
def _region(deployment: Deployment, source: str, first: str) -> set[str]:
    return region(deployment.scheme, deployment.depths, source, first)


@lru_cache(maxsize=1024)
def _activities(deployment: Deployment, first: str) -> set[str]:
    return within_branch(deployment.scheme, deployment.depths, first)
