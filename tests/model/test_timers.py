"""Timers, and the priority, due time and reminders of any wait."""

import asyncio
from datetime import UTC, datetime

import pytest

from paraph.engine.clock import DAY, to_datetime, to_moment
from paraph.engine.errors import ExecutionFailed, LimitExceeded
from paraph.engine.limits import Limits
from paraph.engine.scheme.times import parse_duration, parse_moment
from tests.model.conftest import state, story

RESTARTING = """
activities:
  First:
    transitions:
      - { command: Stay, allow: starter, to: First }
      - { command: Next, allow: starter, to: Routing }
      - &late { after: 3d, timer: Late, restart: %s, to: Rejected }
  Routing: { state: null, transitions: [{ to: Second }] }
  Second:
    transitions: [{ command: Finish, allow: starter, to: Done }, *late]
"""


async def test_a_timer_moves_the_process_and_is_nobodys_decision(running):
    box, process = await running(RESTARTING % "on_entry")
    await box.advance("2d 23h")
    assert await state(box, process) == "First"
    await box.advance("1h")
    (row,) = await box.timeline(process)
    assert (row.kind, row.trigger_name, row.identity) == ("move", "Late", None)
    assert await box.inbox("alice") == []


@pytest.mark.parametrize(
    ("restart", "command", "days_left"),
    [
        ("on_entry", "Stay", 1),
        ("on_entry", "Next", 3),
        ("every_step", "Stay", 3),
        ("never", "Stay", 1),
        ("never", "Next", 1),
    ],
)
async def test_a_timer_restarts_as_its_rule_says(running, restart, command, days_left):
    box, process = await running(RESTARTING % restart)
    await box.advance("2d")
    await box.execute("alice", process, command)
    await box.advance(days_left * 86_400 - 60)
    assert await state(box, process) != "Rejected"
    await box.advance(60)
    assert await state(box, process) == "Rejected"


@pytest.mark.parametrize("restart", ["on_entry", "never"])
@pytest.mark.parametrize("by_way_of", ["Poll", "Routing"])
async def test_a_timer_that_leads_back_rings_again(running, restart, by_way_of):
    box, process = await running(
        f"""
activities:
  Poll:
    actions: [{{ set: {{ polls: "{{{{ polls + 1 }}}}" }} }}]
    transitions: [{{ after: 1h, restart: {restart}, to: {by_way_of} }}]
  Routing: {{ state: null, transitions: [{{ to: Poll }}] }}
""",
        polls=0,
    )
    await box.advance("3h 1m")
    assert (await box.process(process)).parameters == {"polls": 4}


async def test_a_timer_whose_condition_fails_asks_again_next_time(running):
    text = "activities:\n  Wait: { transitions: [{ after: 1d, if: paid, to: Done }] }"
    box, process = await running(text, paid=False)
    await box.advance("25h")
    await box.edit(process, paid=True)
    assert await state(box, process) == "Wait"
    await box.advance("1d")
    assert await state(box, process) == "Done"


@pytest.mark.parametrize(("when", "hours"), [("2030-01-02", 24), ("9:30", 10), ("2020-01-01", 0)])
async def test_at_rings_at_a_time_that_a_parameter_gives(running, when, hours):
    text = 'activities:\n  Wait: { transitions: [{ at: "{{ when }}", to: Done }] }'
    box, process = await running(text, when=when)
    if hours:
        await box.advance(f"{hours - 1}h")
        assert await state(box, process) == "Wait"
        await box.advance("1h")
    assert await state(box, process) == "Done"


@pytest.mark.parametrize("timer", ["after: 0", "at: 2020-01-01"])
async def test_timers_that_are_always_due_do_not_spin(running, timer):
    box, process = await running(f"""
activities:
  Ping: {{ transitions: [{{ {timer}, to: Pong }}] }}
  Pong: {{ transitions: [{{ {timer}, to: Ping }}] }}
""")
    await box.advance("2500ms")
    assert len(await story(box, process)) == 3


async def test_a_timers_self_loop_keeps_the_deadline_even_when_it_counts(running):
    text = """
activities:
  Ask:
    actions: [{ set: { nags: "{{ nags + 1 }}" } }]
    task: { assignee: /users/bob, due_in_seconds: 9000, timeout_edge: Rejected }
    transitions: [{ after: 1h, to: Ask }, { to: Done }]
"""
    box, process = await running(text, nags=0)
    await box.advance("3h")
    assert await state(box, process) == "Rejected"


async def test_a_wait_for_commands_has_a_priority_a_due_time_and_reminders(running):
    text = """
activities:
  Review:
    priority: "{{ amount > 100 ? 5 : 1 }}"
    due: "{{ days }}d"
    remind_every: 1d
    transitions: [{ command: Approve, allow: /users/bob, to: Done }]
"""
    box, process = await running(text, amount=500, days=1)
    bob = await box.session("bob")
    page = await bob.worklists.inbox()
    (item,) = page.nodes
    assert (item.priority, item.due_at - item.added_at) == (5, DAY)

    await box.advance("2d 1h")
    await box.execute("bob", process, "Approve")  # a command is late, but does not expire
    events = bob.events.inbox_changed(after=page.event_cursor)
    assert [(await anext(events)).kind for _ in range(3)] == ["reminded", "reminded", "removed"]
    await events.aclose()


async def test_automatic_steps_are_limited_and_a_refusal_starts_nothing(running):
    text = """
activities:
  Count:
    state: null
    actions: [{ set: { left: "{{ left - 1 }}" } }]
    transitions: [{ if: left > 0, to: Count }, { to: Done }]
"""
    box, process = await running(text, limits=Limits(automatic_steps=20), left=20)
    assert process.state == "Done"
    with pytest.raises(LimitExceeded, match=r"around Count\. The limit automatic_steps is 20"):
        await box.start("alice", "test", left=21)
    assert len((await (await box.admin()).worklists.processes()).nodes) == 1


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2030-03-01T09:00:00+02:00", "2030-03-01T07:00"),
        (" 2030-03-01 09:00 ", "2030-03-01T09:00"),
        ("9:00", "2030-01-02T09:00"),
        ("13:00", "2030-01-01T13:00"),
        ("1 day 12 Hours", "2030-01-03T00:00"),
    ],
)
def test_times_are_read_as_people_write_them(text, moment):
    noon = to_moment(datetime(2030, 1, 1, 12, tzinfo=UTC))
    assert to_datetime(parse_moment(text, noon)).isoformat().startswith(moment)


@pytest.mark.parametrize("value", ["soon", "3 months", "-1d", -1, True, None, float("nan"), "101y"])
def test_what_is_no_duration_is_refused_with_examples(value):
    with pytest.raises(ExecutionFailed, match="1d 12h"):
        parse_duration(value)


async def test_a_timer_whose_condition_fails_makes_way_for_one_that_is_due_with_it(running):
    box, process = await running("""
activities:
  Wait:
    transitions:
      - { after: 1d, timer: Early, if: "false", to: Done }
      - { after: 1d, timer: Late, to: Rejected }
""")
    async with asyncio.timeout(30):
        await box.advance("1d")
    assert await state(box, process) == "Rejected"
