"""One-task schemes, and short ways to act on their tasks."""

import asyncio
import json

from paraph.engine.errors import ParaphError

REVIEWERS = "/groups/reviewers"  # alice, bob, carol and mona
APPROVE, REJECT = {"action": "approve"}, {"action": "reject"}
APPROVALS_COUNT = 'response.action == "approve"'
FORM = {
    "type": "object",
    "required": ["date"],
    "properties": {
        "date": {"type": "string", "format": "date"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
    },
    "$defs": {"line": {"type": "object", "properties": {"count": {"type": "integer"}}}},
}


def scheme(activities, actors=None, **top):
    """Named `ask`. An activity that is led to and not given is a final one."""
    ends = {}
    for activity in activities.values():
        targets = [each["to"] for each in activity.get("transitions", ())]
        targets += [activity.get("on_error"), activity.get("task", {}).get("timeout_edge")]
        ends |= {name: {"final": True} for name in targets if name and name not in activities}
    actors = {rule: {"rule": rule} for rule in ("manager", "decided")} | (actors or {})
    top = {"name": "ask", "starters": "anyone", "actors": actors} | top
    return json.dumps(top | {"activities": activities | ends})


def asking(assignee="/users/mona", **task):
    """It ends in `Done`, with the task's output in the parameter `output`."""
    ways_out = [{"outcome": "unsatisfied", "to": "Done"}, {"to": "Done"}]
    keep = {"output": "{{ steps.Ask }}", "latest": "{{ __human_response }}"}
    return scheme(
        {
            "Ask": {"task": {"assignee": assignee} | task, "transitions": ways_out},
            "Done": {"final": True, "actions": [{"set": keep}]},
        }
    )


async def started(sandbox, source, by="dev", parameters=None, **options):
    box = await sandbox(source, **options)
    return box, await box.start(by, "ask", **parameters or {})


async def output(box, process):
    return (await box.process(process)).parameters.get("output")


async def tasks(box, who, *roles):
    return (await box.session(who, *roles)).tasks


async def task_of(box, who, process=None):
    """The one task in their inbox."""
    (item,) = await box.inbox(who, process)
    return item.task


async def fresh(box, task):
    await box.engine.settle()
    return await (await box.admin()).tasks.get(task.id)


async def all_tasks(box, process):
    await box.engine.settle()
    return (await (await box.admin()).tasks.of_process(process.id)).nodes


async def complete(box, who, task, response=APPROVE, **options):
    """`admin` comes with the role of that name."""
    roles = ["admin"] if who == "admin" else []
    return await (await tasks(box, who, *roles)).complete(task.id, response, **options)


async def save(box, identity_id, **fields):
    """Returns before the inboxes have followed."""
    await (await box.admin()).directory.save([{"id": identity_id} | fields])


async def stand_in(box, substitute, absent, **options):
    await (await box.session(absent)).directory.set_substitute(substitute, **options)


async def past(box, process):
    rows = await box.timeline(process)
    return [(r.kind, r.trigger_name, r.identity, r.on_behalf_of) for r in rows if not r.pending]


async def cursor(box):
    await box.engine.settle()
    return (await (await box.admin()).worklists.inbox()).event_cursor


async def events(box, who, after, count):
    """The kinds of the next so many events of their inbox."""
    stream = (await box.session(who)).events.inbox_changed(after=after)
    try:
        async with asyncio.timeout(30):
            return [(await anext(stream)).kind for _ in range(count)]
    finally:
        await stream.aclose()


async def race(*calls):
    """Run them at once. Gives the results of those that succeed, and the others' error codes."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    for each in results:
        if isinstance(each, BaseException) and not isinstance(each, ParaphError):
            raise each
    codes = [each.code for each in results if isinstance(each, ParaphError)]
    return [each for each in results if not isinstance(each, ParaphError)], codes


class Gate:
    """Holds a plugin's function at a known point while the test does something else."""

    def __init__(self):
        self._reached, self._opened = asyncio.Event(), asyncio.Event()

    async def wait(self):
        self._reached.set()
        await self._opened.wait()

    async def reached(self):
        await asyncio.wait_for(self._reached.wait(), 20)

    def open(self):
        self._opened.set()
