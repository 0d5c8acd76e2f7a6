"""The host's Python: what it is told, what it may change, and what its faults cost."""

import asyncio
import re
import sys
import threading

import pytest

from paraph import Limits, Plugin
from paraph.engine.errors import ExecutionFailed, InvalidScheme
from paraph.engine.plugins import ProcessView
from paraph.plugin_specs import load_plugin
from tests.conftest import ROOT
from tests.engine.approvals import DONE, begin, calls, command, review, scheme
from tests.engine.approvals import database_url as database_url

ASKING = review(command(when={"condition": "Ask", "argument": "{{ parameters.x }}"}))
ACTING = scheme({"Review": [command()], "Done": DONE | {"actions": ["Do"]}})
NAMING = review(command(allow="Team"), actors={"Team": {"rule": "Team"}})


def having(kind, name, function):
    plugin = Plugin()
    getattr(plugin, kind)(name)(function)
    return [plugin]


async def from_a_coroutine(*_):
    return {"bob", "dev"}


async def from_an_async_generator(*_):
    yield "bob"
    yield "dev"


async def awaits_something_cancelled(*_):
    future = asyncio.Future()
    future.cancel()
    await future


class Text(str):
    pass


async def test_a_plugin_is_told_of_the_process_and_of_who_acts(sandbox):
    seen = []
    plugins = having("condition", "Ask", lambda *arguments: seen.append(arguments) or True)
    box, process = await begin(sandbox, ASKING, {"x": [1]}, plugins=plugins)
    await box.timeline(process)
    await box.execute("mona", process, "Approve", comment="Fine")
    about = process.id, "default", "doc", {"x": [1]}, "Review", "alice"
    assert seen == [
        (ProcessView(*about, None, None, is_prediction=True), [1]),
        (ProcessView(*about, "mona", "mona", is_prediction=False, comment="Fine"), [1]),
    ]


@pytest.mark.parametrize(
    "function",
    [
        lambda *_: ("bob", "dev", "bob"),
        lambda *_: map(str.lower, ["BOB", "DEV"]),
        lambda *_: from_a_coroutine(),
        from_a_coroutine,
        from_an_async_generator,
    ],
)
async def test_a_rule_may_be_sync_or_async_and_give_any_collection(sandbox, function):
    box, process = await begin(sandbox, NAMING, plugins=having("identities", "Team", function))
    assert await box.approvers(process) == ["bob", "dev"]


async def test_only_an_action_changes_parameters(sandbox):
    def meddle(process, argument):
        process.parameters["x"].append("through the process")
        argument.append("through the argument")
        return True

    box, process = await begin(
        sandbox, ASKING, {"x": []}, plugins=having("condition", "Ask", meddle)
    )
    assert (await box.execute("mona", process, "Approve")).parameters == {"x": []}


@pytest.mark.parametrize(
    "function",
    [
        lambda *_: {}["secret"],
        lambda *_: next(iter([])),
        lambda *_: sys.exit("secret"),
        lambda *_: map(int, ["secret"]),
        awaits_something_cancelled,
    ],
)
async def test_however_a_plugin_fails_only_its_call_does_and_its_text_stays_private(
    sandbox, function
):
    box, process = await begin(sandbox, ACTING, plugins=having("action", "Do", function))
    with pytest.raises(ExecutionFailed) as failure:
        await box.execute("mona", process, "Approve")
    assert str(failure.value) == "The action 'Do' failed."
    assert failure.value.detail
    assert await box.process(process) == process


@pytest.mark.parametrize("answer", [None, "False", 1])
async def test_a_condition_or_a_check_must_give_a_boolean(sandbox, answer):
    plugins = having("condition", "Ask", lambda *_: answer) + having(
        "check", "Team", lambda *_: answer
    )
    for source in ASKING, NAMING:
        box, process = await begin(sandbox, source, plugins=plugins)
        with pytest.raises(ExecutionFailed, match="must return True or False"):
            await (await calls(box, "mona", "auditor")).execute(process.id, "Approve")


@pytest.mark.parametrize("value", [{1, 2}, float("nan"), Text("x"), {1: 2}])
async def test_an_action_must_leave_json(sandbox, value):
    plugins = having("action", "Do", lambda process, _: process.parameters.update(x=value))
    box, process = await begin(sandbox, ACTING, plugins=plugins)
    with pytest.raises(ExecutionFailed, match="set a wrong value"):
        await box.execute("mona", process, "Approve")


async def test_a_slow_function_delays_only_its_own_process(sandbox):
    released = threading.Event()
    plugins = having("condition", "Ask", lambda _, is_slow: not is_slow or released.wait())
    box, slow = await begin(sandbox, ASKING, {"x": True}, plugins=plugins)
    held = asyncio.ensure_future(box.execute("mona", slow, "Approve"))
    try:
        quick = await box.execute("mona", await box.start("alice", "doc", x=False), "Approve")
        assert (quick.state, held.done()) == ("Done", False)
    finally:
        released.set()
    assert (await held).state == "Done"


async def test_a_function_that_hangs_times_out(sandbox):
    plugins = having("action", "Do", lambda *_: asyncio.Event().wait())
    box, process = await begin(sandbox, ACTING, plugins=plugins, limits=Limits(plugin_seconds=0.05))
    with pytest.raises(ExecutionFailed, match=r"took over 0\.05 seconds"):
        await box.execute("mona", process, "Approve")


async def test_a_caller_who_gives_up_is_not_a_failure_and_frees_the_process(sandbox):
    entered = asyncio.Event()

    async def hang_once(*_):
        if not entered.is_set():
            entered.set()
            await asyncio.Future()

    box, process = await begin(sandbox, ACTING, plugins=having("action", "Do", hang_once))
    call = asyncio.ensure_future(box.execute("mona", process, "Approve"))
    await entered.wait()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert (await box.execute("mona", process, "Approve")).state == "Done"


async def test_a_name_that_no_plugin_supplies_refuses_the_scheme_or_else_the_call(sandbox):
    box, process = await begin(
        sandbox, NAMING, plugins=having("identities", "Team", lambda *_: "bob")
    )
    bare = await sandbox(clock=box.clock)
    with pytest.raises(InvalidScheme, match="Team"):
        await (await bare.admin()).schemes.deploy(NAMING)
    with pytest.raises(ExecutionFailed, match="supplies the rule 'Team'"):
        await bare.execute("bob", process, "Approve")


def test_a_function_needs_a_name_of_its_own():
    (plugin,) = having("action", "Do", print)
    with pytest.raises(ValueError, match="already has the action 'Do'"):
        plugin.action("Do")(print)
    with pytest.raises(TypeError, match="Give the action a name"):
        plugin.action(print)


async def test_the_example_in_the_manual_runs(sandbox, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "reference" / "plugins.md").read_text()
    code, source = re.findall(r"^```(?:python|yaml)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    (tmp_path / "ledger.py").write_text(code)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    box = await sandbox(source, plugins=[load_plugin(f"{tmp_path}/ledger.py:plugin")])

    async def approve(*lines):
        process = await box.start("alice", "invoice", centre="it", lines=list(lines))
        assert await box.approvers(process) == ["bob"]
        return await box.execute("bob", process, "Approve")

    booked = await approve(300, 400)
    assert (booked.state, booked.parameters["total"]) == ("Booked", 700)
    assert list(sys.modules["ledger"].BOOKINGS.values()) == [700]
    assert (await approve(4000, 4000)).state == "OverBudget"
