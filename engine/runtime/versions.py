"""Moving a waiting process to a newer version of its scheme."""

from paraph.engine.deployment import Deployment, scheme_subject
from paraph.engine.records import HistoryKind
from paraph.engine.runtime.flow import Flow
from paraph.engine.runtime.parameters import start_problems
from paraph.engine.runtime.state import Branch
from paraph.engine.runtime.step import Step
from paraph.engine.runtime.waits import close_wait, open_wait, set_timers
from paraph.engine.scheme.graph import exits
from paraph.engine.scheme.model import Activity


def misfits(step: Step, newer: Deployment) -> list[str]:
    """Why the process cannot go on under that version. Activities are matched by name."""
    reasons = []
    for branch in step.state.branches:
        old, new = step.activity(branch), newer.scheme.activities.get(branch.activity)
        if new is None:
            reasons.append(f"It waits at {branch.activity}, which the new version does not have.")
        elif _nature(old) != _nature(new):
            reasons.append(f"{branch.activity} was {_nature(old)}, and is now {_nature(new)}.")
        elif newer.depths[branch.activity] != branch.depth:
            reasons.append(f"{branch.activity} has moved into or out of a branch.")
        for each in branch, *(branch.wait.joined.values() if branch.wait else ()):
            if lost := _lost_origin(each, newer):
                reasons.append(f"Its branch {each.name} began at {lost}, which is gone or moved.")
    kept = {k: v for k, v in step.process.parameters.items() if k in newer.declared}
    return reasons + [str(problem) for problem in start_problems(newer, kept)]


def _lost_origin(branch: Branch, newer: Deployment) -> str | None:
    """A branch's start still matters: it bounds a fork's region, and an edit goes back to it."""
    waits_there = branch.wait and branch.activity == branch.first  # and so is judged already
    if branch.first and not waits_there and newer.depths.get(branch.first) != branch.depth:
        return branch.first
    return None if branch.forked_at in newer.depths else branch.forked_at


def _nature(activity: Activity) -> str:
    if activity.final:
        return "final"
    if activity.parallel:
        return f"parallel over {', '.join(sorted(activity.parallel))}"
    if activity.job:
        return f"the job {activity.job.run}"
    if activity.task or not all(each.is_automatic for each in activity.transitions):
        return "a wait for people or a timer"
    return "automatic" if any(exits(activity)) else "a dead end"


async def migrate(step: Step, newer: Deployment) -> None:
    """Waits and votes stay, but for a task that now asks something else."""
    older = step.deployment
    step.move_to_version(newer)
    added = {k: v for k, v in newer.defaults.items() if k not in step.process.parameters}
    for branch in step.state.branches:
        step.replace_parameters(branch, added | step.parameters(branch))
    row = step.row(HistoryKind.EDIT, step.root, trigger_name="Migrate")
    row.comment = f"From version {older.version} to version {newer.version} of the scheme."
    step.record(row)
    flow = Flow(step)
    for branch, wait in list(step.state.waits()):
        if branch.wait is not wait:
            continue
        branch.state = step.scheme.states[branch.activity] or branch.state
        if older.scheme.activities[branch.activity].task != step.activity(branch).task:
            if step.is_halted:
                wait.expired = True  # a retry asks afresh
            else:
                close_wait(step, branch, "scheme_changed", "Migrate")
                open_wait(step, branch).joined = wait.joined
        running = wait.timers
        set_timers(step, branch, {}, stayed=False, rang=None)
        assert branch.wait
        branch.wait.timers |= {k: v for k, v in running.items() if k in branch.wait.timers}
        if not step.is_halted:
            await flow.refuse_empty_list(branch)
    await flow.run()


async def follow_updates(step: Step) -> set[str]:
    """Move on if every branch rests at an `auto_update` activity. Gives the subjects to watch."""
    if not _may_update(step):
        return set()
    newest = step.around.newest(step.scheme.name)
    if newest and newest is not step.deployment and not misfits(step, newest):
        await migrate(step, newest)
    return {scheme_subject(step.scheme.name)} if _may_update(step) else set()


def _may_update(step: Step) -> bool:
    marks = [step.activity(branch).auto_update for branch, _ in step.state.waits()]
    return bool(marks) and all(marks) and not step.is_halted
