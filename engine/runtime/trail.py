"""What moving leaves behind: rows of the timeline, and of the technical log of transitions."""

from paraph.engine.records import HistoryItem, HistoryKind, Transition
from paraph.engine.runtime.state import Branch
from paraph.engine.runtime.step import Step


def log_transition(step: Step, source: str, target: str, trigger: str | None) -> None:
    step.state.transition_rows += 1
    sort, who = step.state.transition_rows, (step.actor, step.represented)
    step.change.transitions.append(Transition(sort, target, step.now, source, trigger, *who))


def record_stage(step: Step, row: HistoryItem | None, activity: str) -> None:
    """Put the row on the timeline once, at the first activity on its way that belongs there."""
    if row and not row.sort and step.is_on_timeline(activity):
        step.record(row)


def show_arrival(
    step: Step, branch: Branch, came: Branch, trigger: str | None, row: HistoryItem | None
) -> HistoryItem | None:
    """Show the state that the branch has reached, led there by itself or by one of its own.

    A decision's row ends at the next state that shows, so a hidden activity gives it back.
    """
    state = step.scheme.states[branch.activity]
    if state and row is None and {came.state, branch.state} - {None, state}:
        row = step.row(HistoryKind.MOVE, came, trigger_name=trigger)
    record_stage(step, row, branch.activity)
    if state is None:
        return row
    branch.state = state
    if row:
        row.destination_state = state
    return None
