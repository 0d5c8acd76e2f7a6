"""Keeping a `for_each` in line with a list that comes from the directory."""

import re
from collections import defaultdict
from typing import Any

import msgspec

from paraph.engine.records import TaskStatus
from paraph.engine.runtime.rounds import NO_LONGER_ELIGIBLE, close_round, items_of, open_rounds
from paraph.engine.runtime.scope import Scope
from paraph.engine.runtime.state import Branch, Round
from paraph.engine.runtime.step import Step

READS_DIRECTORY = re.compile(r"\b(user|managers|members)\s*\(")


def follow_list(step: Step, branch: Branch) -> None:
    """Ask for the items that have not been answered for. Like any refresh, this decides nothing."""
    task, wait = step.activity(branch).task, branch.wait
    for_each = task and task.for_each
    if not (for_each and wait and wait.open_rounds and READS_DIRECTORY.search(for_each.over)):
        return
    answered = [round for round in wait.rounds if round.output is not None]
    owed, _ = _match(items_of(Scope(step, branch), for_each), answered)
    at_once = len(owed) if for_each.order == "parallel" else 1
    unasked, surplus = _match(owed[:at_once], wait.open_rounds)
    for round in wait.open_rounds:
        round.unlisted = round in surplus
    # With nobody left to ask, one round stays open and empty, for an admin to fill.
    for round in surplus if owed else surplus[1:]:
        close_round(step, round, TaskStatus.CANCELLED, NO_LONGER_ELIGIBLE)
        wait.rounds.remove(round)
    wait.items = unasked + owed[at_once:]
    if unasked:
        open_rounds(step, branch, wait)


def _match(items: list[Any], rounds: list[Round]) -> tuple[list[Any], list[Round]]:
    """Give each round its item as it now stands. Gives the items and the rounds left over."""
    waiting: defaultdict[bytes, list[Round]] = defaultdict(list)
    for round in rounds:
        waiting[_key(round.item)].append(round)
    left_over = []
    for item in items:
        if found := waiting[_key(item)]:
            found.pop(0).item = item
        else:
            left_over.append(item)
    return left_over, [round for found in waiting.values() for round in found]


def _key(item: Any) -> bytes:
    """An identity is still the same item when its name or attributes have changed."""
    known_by = item.get("id", item) if isinstance(item, dict) else item
    return msgspec.json.encode(known_by, order="sorted")
