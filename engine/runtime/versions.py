"""Moving a waiting process to a newer version of its scheme."""

from paraph.engine.deployment import Deployment, scheme_subject
from paraph.engine.records import HistoryKind
from paraph.engine.runtime.flow import Flow
from paraph.engine.runtime.parameters import start_problems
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
        elif newer.depths.get(branch.activity, 0) != branch.depth:
            reasons.append(f"{branch.activity} has moved into or out of a branch.")
    kept = {k: v for k, v in step.process.parameters.items() if k in newer.declared}
    return reasons + [str(problem) for problem in start_problems(newer, kept)]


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
    step.deployment = newer
    step.process.parameters = newer.defaults | step.process.parameters
    row = step.row(HistoryKind.EDIT, step.root, trigger_name="Migrate")
    row.comment = f"From version {older.version} to version {newer.version} of the scheme."
    step.record(row)
    flow = Flow(step)
    for branch, wait in list(step.state.waits()):
        branch.state = step.scheme.states[branch.activity] or branch.state
        if older.scheme.activities[branch.activity].task != step.activity(branch).task:
            close_wait(step, branch, "scheme_changed", "Migrate")
            open_wait(step, branch)
        assert branch.wait
        set_timers(step, branch, wait.timers, stayed=True, rang=None)
        branch.wait.timers |= {k: v for k, v in wait.timers.items() if k in branch.wait.timers}
        await flow.refuse_empty_list(branch)
    await flow.run()


async def follow_updates(step: Step) -> set[str]:
    """Move on if every branch rests at an `auto_update` activity. Gives the subjects to watch."""
    waits = [step.activity(branch).auto_update for branch, _ in step.state.waits()]
    if step.is_halted or not waits or not all(waits):
        return set()
    newest = step.around.newest(step.scheme.name)
    if newest and newest is not step.deployment and not misfits(step, newest):
        await migrate(step, newest)
    return {scheme_subject(step.scheme.name)}
