"""Plugin jobs: those that an activity waits for, and those that nothing waits for."""

import asyncio
from itertools import pairwise

import pytest

from paraph import Plugin
from paraph.engine.clock import SECOND
from paraph.engine.errors import ExecutionFailed
from paraph.engine.store.queue import Kind
from paraph.testing import Sandbox
from tests.conftest import DIRECTORY
from tests.tasks.kit import Gate, output, past, scheme, started


class Erp(Plugin):
    """Its job `Book` does as each of the steps says in turn, and then books."""

    def __init__(self, *steps):
        super().__init__()
        self.calls, self.steps = [], list(steps)
        self.job("Book")(self.book)

    async def book(self, job):
        self.calls.append(job)
        step = self.steps.pop(0) if self.steps else {"voucher": 7}
        if isinstance(step, Exception):
            raise step
        return await step() if callable(step) else step


DOWN = ConnectionError("password=hunter2")
WITHDRAW = {"command": "Withdraw", "allow": "starter", "to": "Withdrawn"}


def awaiting(on_error=None, **job):
    book = {"job": {"run": "Book"} | job, "transitions": [WITHDRAW, {"to": "Booked"}]}
    activities = {
        "Book": book | ({"on_error": on_error} if on_error else {}),
        "Booked": {"final": True, "actions": [{"set": {"output": "{{ steps.Book }}"}}]},
    }
    if on_error:
        activities[on_error] = {"final": True, "actions": [{"set": {"output": "{{ error }}"}}]}
    return scheme(activities)


def forgetting(**job):
    return scheme({"Ask": {"actions": [{"run": "Book"} | job], "transitions": [WITHDRAW]}})


async def start_only(box):
    return await (await box.session("dev")).processes.start("ask")


async def test_an_activity_waits_for_its_job_which_runs_after_the_commit(sandbox):
    async def look():
        return {"stored": (await (await box.admin()).worklists.processes()).nodes[0].state}

    erp = Erp(look)
    box = await sandbox(awaiting(argument={"total": "{{ amount }}"}), plugins=[erp])
    process = await box.start("dev", "ask", amount=12)
    assert (process.state, await output(box, process)) == ("Booked", {"stored": "Book"})
    (job,) = erp.calls
    assert (job.name, job.argument, job.attempt) == ("Book", {"total": 12}, 1)
    assert (job.process.id, job.process.parameters) == (process.id, {"amount": 12})


async def test_a_job_of_a_step_that_fails_never_runs(sandbox):
    erp = Erp()
    broken = {"actions": [{"run": "Book"}, {"set": {"x": "{{ amount * 2 }}"}}], "final": True}
    box = await sandbox(scheme({"Ask": broken}), plugins=[erp])
    with pytest.raises(ExecutionFailed):
        await box.start("dev", "ask", amount=None)
    await box.advance("1h")
    assert erp.calls == []


@pytest.mark.parametrize("kind", [awaiting, forgetting])
async def test_a_failing_job_is_retried_with_back_off_and_a_stable_key(sandbox, kind):
    times = []

    async def fail():
        times.append(box.clock.now())
        raise DOWN

    erp = Erp(fail, fail, fail, fail)
    box = await sandbox(kind(backoff="10s"), plugins=[erp])
    process = await box.start("dev", "ask")
    await box.advance("1d")
    assert [(later - first) // SECOND for first, later in pairwise(times)] == [10, 20, 40]
    assert [job.attempt for job in erp.calls] == [1, 2, 3, 4, 5]
    assert (await box.process(process)).error is None

    await box.start("dev", "ask")
    *retried, other = (job.key for job in erp.calls)
    assert (len(set(retried)), other in retried) == (1, False)


async def test_after_its_last_attempt_a_job_takes_the_error_transition(sandbox):
    erp = Erp(DOWN, DOWN)
    box, process = await started(sandbox, awaiting("Repair", attempts=2), plugins=[erp])
    await box.advance("1h")
    assert await output(box, process) == {"step_id": "Book", "message": "The job 'Book' failed."}
    assert (len(erp.calls), await past(box, process)) == (2, [("move", "Error", None, None)])


async def test_a_job_that_fails_does_not_inherit_the_result_of_an_earlier_visit(sandbox):
    book = {
        "job": {"run": "Book", "attempts": 1},
        "on_error": "End",
        "transitions": [{"to": "Book"}],
    }
    end = {"final": True, "actions": [{"set": {"output": "{{ steps.Book }}"}}]}
    erp = Erp({"voucher": 7}, DOWN)
    _, process = await started(sandbox, scheme({"Book": book, "End": end}), plugins=[erp])
    assert (process.state, process.parameters.get("output")) == ("End", None)


async def test_with_no_error_transition_the_process_fails_until_an_admin_retries(sandbox):
    erp = Erp(DOWN)
    box, process = await started(sandbox, awaiting(attempts=1), plugins=[erp])
    assert (process.status, "hunter2" in process.error) == ("failed", True)
    as_starter = await (await box.session("dev")).worklists.process(process.id)
    assert (as_starter.error, as_starter.error_detail) == ("The job 'Book' failed.", None)

    await (await box.admin()).processes.retry(process.id)
    process = await box.process(process)
    assert (process.state, process.error) == ("Booked", None)
    assert erp.calls[0].key == erp.calls[1].key


async def test_a_job_that_nothing_waits_for_fails_in_sight_and_leaves_the_process_be(sandbox):
    erp = Erp(DOWN)
    box, process = await started(sandbox, forgetting(attempts=1), plugins=[erp])
    assert (process.status, process.error[:22]) == ("idled", "The job 'Book' failed.")
    await box.execute("dev", process, "Withdraw")
    await (await box.admin()).processes.retry(process.id)
    assert (await box.process(process)).error is None
    assert erp.calls[0].key == erp.calls[1].key


async def test_a_result_that_is_not_json_or_comes_too_slowly_is_a_failure(sandbox):
    erp = Erp({"at": object()}, float("nan"), "\x00", asyncio.Event().wait)
    box = await sandbox(awaiting(attempts=1, timeout=0.05), plugins=[erp])
    for cause in ["did not return JSON"] * 3 + ["took over 0.05 seconds"]:
        process = await box.start("dev", "ask")
        assert (process.status, cause in process.error) == ("failed", True)


@pytest.mark.parametrize("ending", ["cancel", "command"])
async def test_a_late_result_is_ignored(sandbox, ending):
    gate = Gate()
    box = await sandbox(awaiting(), plugins=[Erp(gate.wait)])
    process, processes = await start_only(box), (await box.session("dev")).processes
    await gate.reached()
    if ending == "cancel":
        ended = await processes.cancel(process.id)
    else:
        ended = await processes.execute(process.id, "Withdraw")
    gate.open()
    assert await box.process(process) == ended


async def test_a_late_result_is_not_taken_for_that_of_the_next_visit(sandbox):
    first, second = Gate(), Gate()

    async def answer(gate, result):
        await gate.wait()
        return result

    erp = Erp(lambda: answer(first, "old"), lambda: answer(second, "new"))
    box = await sandbox(awaiting(), plugins=[erp])
    process = await start_only(box)
    await first.reached()
    await (await box.admin()).processes.set_state(process.id, "Book")
    await second.reached()
    first.open()
    second.open()
    assert await output(box, process) == "new"
    assert erp.calls[0].key != erp.calls[1].key


@pytest.mark.parametrize("kind", [awaiting, forgetting])
async def test_cancelling_drops_jobs_that_have_not_begun(sandbox, kind):
    erp = Erp(DOWN)
    box, process = await started(sandbox, kind(), plugins=[erp])
    await (await box.session("dev")).processes.cancel(process.id)
    await box.advance("1d")
    assert len(erp.calls) == 1


async def test_a_hanging_job_holds_up_no_other_and_no_command_on_its_own_process(sandbox):
    gate = Gate()
    box = await sandbox(awaiting(), plugins=[Erp(gate.wait)])
    stuck = await start_only(box)
    await gate.reached()
    versions = (await box.admin()).events.process_changed((await start_only(box)).id)
    async with asyncio.timeout(30):
        while (await anext(versions)).state != "Booked":
            pass
        withdrawn = await (await box.session("dev")).processes.execute(stuck.id, "Withdraw")
    assert withdrawn.state == "Withdrawn"
    await versions.aclose()


async def test_a_job_cut_off_by_a_restart_runs_again_with_its_key(sandbox, database_url):
    gate = Gate()
    erp = Erp(gate.wait)
    async with Sandbox([awaiting()], DIRECTORY, database_url=database_url, plugins=[erp]) as first:
        process = await start_only(first)
        await gate.reached()
    box = await sandbox(plugins=[erp], clock=first.clock)
    assert await output(box, process) == {"voucher": 7}
    assert erp.calls[0].key == erp.calls[1].key


async def test_two_nodes_run_each_job_once(sandbox):
    erp = Erp()
    box = await sandbox(awaiting(), plugins=[erp])
    other = await sandbox(plugins=[erp], clock=box.clock)
    duty = box.engine.node.scheduler.duties.pop(Kind.JOB)
    processes = [await start_only(box) for _ in range(8)]
    box.engine.node.scheduler.duties[Kind.JOB] = duty
    await asyncio.gather(box.engine.settle(), other.engine.settle())
    assert sorted(job.process.id for job in erp.calls) == sorted(each.id for each in processes)
