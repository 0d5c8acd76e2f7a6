"""Random schemes, driven at random. After every call, all that is stored must be right.

For a longer run: `MACHINE_RUNS=500 MACHINE_SEED=7 pytest tests/model/test_state_machine.py`.
"""

import asyncio
import json
import logging
import os
import shutil
from itertools import count
from random import Random

from hypothesis import Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from paraph.engine.clock import DAY
from paraph.engine.errors import ParaphError
from paraph.engine.limits import Limits
from paraph.engine.plugins import Plugin
from paraph.testing import Sandbox
from tests.invariants import discrepancies, dump
from tests.model.effects import EFFECTS, effects_of
from tests.model.generator import GROUPS, PEOPLE, random_scheme
from tests.model.oracle import Oracle, Person
from tests.servers import PATIENCE

plugin = Plugin()


@plugin.job("Book")
async def book(job):
    if job.argument % 3 == 0:
        raise RuntimeError("closed")


class Driver:
    """Each `do_` method makes one call, and most often one that has a chance of succeeding."""

    def __init__(self, box, scheme, effects):
        self.box, self.schemes, self.effects = box, {1: scheme}, effects
        bosses = dict(zip(PEOPLE, [*PEOPLE[1:], None], strict=True))
        self.people = {
            who: Person(bosses[who], [GROUPS[place % 2]], 25 * place)
            for place, who in enumerate(PEOPLE)
        }
        self.ids, self.steps = [], {}

    async def begin(self):
        self.admin = await self.box.admin()
        await self.admin.schemes.deploy(json.dumps(self.schemes[1]))
        await self.admin.directory.save([self.entry(who) for who in PEOPLE])

    def entry(self, who):
        person = self.people[who]
        fields = {"manager": person.manager, "groups": person.groups, "active": person.active}
        return {"id": who, "attributes": {"limit": person.limit}, **fields}

    async def act(self, action, random):
        self.random, self.pick = random, random.choice
        running = [each for each in self.steps.values() if each.process.status in RUNNING]
        if not running:
            action = "start"
        if action in ("claim", "reassign"):
            running = [each for each in running if any(each.state.open_rounds())] or running
        self.step = self.pick(running * 9 + list(self.steps.values()) or [None])
        self.id = self.step and self.step.process.id
        places, stored = self.places(), await dump(self.box.engine)
        try:
            await getattr(self, f"do_{action}")()
        except ParaphError as error:
            note(f"{action} on {self.id} was refused: {error}")
            assert error.code not in ("INTERNAL", "UNAVAILABLE", "INVALID_SCHEME")
            assert await dump(self.box.engine) == stored, "a refused call changed something"
            return
        await self.box.engine.settle()
        stepper = self.box.engine.node.stepper
        before, self.steps = self.steps, {id: await stepper.open("default", id) for id in self.ids}
        for id in before.keys() & self.steps.keys():
            self.effects.update(effects_of(action, before[id], self.steps[id]))
        note(f"{action} on {self.id}: {self.places()}")
        assert action in MOVING or self.places() == places, f"{action} moved a process"
        await self.check()

    def places(self):
        return {
            id: (step.process.status.value, [branch.activity for branch in step.state.branches])
            for id, step in self.steps.items()
        }

    async def check(self):
        assert await discrepancies(self.box.engine) == []
        for step in self.steps.values():
            stored = {
                (item.identity, item.task_id or frozenset(c.name for c in item.available_commands))
                for item in step.state.items
            }
            assert (
                stored == Oracle(self.schemes[step.deployment.version], self.people, step).inbox()
            )
            if step.process.status == "idled":
                assert all(branch.wait for branch in step.state.branches), "a branch is lost"
        if self.id in self.steps:
            await self.admin.worklists.history(self.id)
            why = await self.admin.worklists.explain(self.id, self.pick(PEOPLE))
            assert why.reasons
            assert "refreshInbox" not in " ".join(why.reasons)

    async def offer(self, tasks):
        """Someone's inbox item, and a session that is usually theirs."""
        items = [item for item in self.step.state.items if bool(item.task_id) == tasks]
        items += [item for item in items if item.on_behalf_of] * 4
        item = self.pick(items) if items else None
        who = item.identity if item and self.random.random() < 0.85 else self.pick(PEOPLE)
        return item, await self.box.session(who)

    async def task(self):
        item, session = await self.offer(tasks=True)
        stored = (await self.admin.tasks.of_process(self.id)).nodes
        task_id = item.task_id if item else self.pick([*(task.id for task in stored), "none"])
        return task_id, self.pick([session] * 5 + [self.admin]).tasks

    def parameters(self):
        signers = self.random.sample(PEOPLE, self.pick([0, 1, 2, 2, 3]))
        return {"amount": self.random.randrange(100), "signers": signers, "note": self.pick("abc")}

    async def do_start(self):
        session, id = await self.box.session(self.pick(PEOPLE)), f"P{self.box.clock.now()}"
        parameters = self.parameters()
        await session.processes.preview("random", parameters)
        await session.processes.start("random", parameters, id=id)
        self.ids.append(id)
        if len(self.ids) > 3:
            await self.admin.admin.delete_process(self.ids.pop(0))

    async def do_decide(self):
        has_tasks = self.pick([bool(item.task_id) for item in self.step.state.items] or [False])
        await (self.do_vote() if has_tasks else self.do_command())

    async def do_command(self):
        item, session = await self.offer(tasks=False)
        command = item and self.pick(item.available_commands)
        name = command.name if command else self.pick(["Approve", "Return", "Reopen"])
        inputs = {"amount": self.random.randrange(100)} if name == "Amend" else {}
        options = {"wait_id": command.wait_id, "on_behalf_of": command.on_behalf_of} if item else {}
        await session.processes.execute(self.id, name, inputs, **options)

    async def do_vote(self):
        task_id, tasks = await self.task()
        await tasks.complete(task_id, {"action": self.pick(["approve"] * 8 + ["reject", "typo"])})

    async def do_claim(self):
        task_id, tasks = await self.task()
        await self.pick([tasks.claim, tasks.claim, tasks.release])(task_id)

    async def do_reassign(self):
        task_id, tasks = await self.task()
        await tasks.reassign(task_id, self.pick(PEOPLE))

    async def do_ask(self):
        _, session = await self.offer(tasks=False)
        due = self.pick([None, 100_000])
        await session.tasks.create(self.pick(PEOPLE), "?", process_id=self.id, due_in_seconds=due)

    async def do_wait(self):
        await self.box.advance(self.pick(["7h", "25h", "49h"]))

    async def do_substitute(self):
        who, other = self.random.sample(PEOPLE, 2)
        start = self.box.clock.now() + self.pick([0, 0, DAY // 2])
        end = start + self.pick([DAY, 9 * DAY])
        await self.admin.directory.set_substitute(
            other, identity_id=who, starts_at=start, ends_at=end
        )
        self.people[who].substitution = other, start, end

    async def do_directory(self):
        place = self.random.randrange(len(PEOPLE))
        changes = {
            "groups": self.random.sample(GROUPS, self.pick([0, 1, 1, 2])),
            "manager": self.pick([*PEOPLE[place + 1 :], None]),
            "limit": self.random.randrange(120),
            "active": not self.people[PEOPLE[place]].active or self.random.random() < 0.4,
        }
        setattr(self.people[PEOPLE[place]], *self.pick(list(changes.items())))
        await self.admin.directory.save([self.entry(PEOPLE[place])])

    async def do_edit(self):
        name, value = self.pick(list(self.parameters().items()))
        process = await self.admin.processes.set_parameters(self.id, {name: value})
        after = await self.box.engine.node.stepper.open("default", self.id)
        is_real = name != "note" and self.step.process.parameters[name] != value
        old, new = ({wait.id for _, wait in each.state.waits()} for each in (self.step, after))
        if process.status == "idled":
            assert old.isdisjoint(new) if is_real else old == new

    async def do_set_state(self):
        state = self.pick(["S0", "S1", "S1", "S2", "S3", "Done", "Rejected"])
        await self.admin.processes.set_state(self.id, state, prevent_execution=self.pick([0, 0, 1]))

    async def do_cancel(self):
        await (await self.box.session(self.step.process.started_by)).processes.cancel(self.id)

    async def do_retry(self):
        failed = [id for id, step in self.steps.items() if step.process.status == "failed"]
        self.id = self.pick(failed or [self.id])
        await self.admin.processes.retry(self.id)

    async def do_deploy(self):
        """A new version: the first one again, or another scheme altogether."""
        other = random_scheme(self.random.random())
        if self.random.random() < 0.7:
            other = self.schemes[1] | {"description": str(len(self.schemes))}
        self.schemes[(await self.admin.schemes.deploy(json.dumps(other))).version] = other
        await self.box.engine.settle()
        await self.admin.admin.migrate("random", dry_run=self.pick([True, False]))


RUNNING = "idled", "failed"
MOVING = ["decide"] * 10 + ["start", "wait", "wait", "edit", "edit", "set_state", "retry"]
MOVING += ["command", "vote", "cancel", "deploy"]
STILL = ["claim", "ask"] + ["reassign", "substitute"] * 2 + ["directory"] * 3


def test_all_that_is_stored_stays_right_whatever_is_done(blank_sqlite_file, tmp_path, caplog):
    files = (shutil.copy(blank_sqlite_file, tmp_path / f"{number}.db") for number in count())
    effects, first_seed = set(), int(os.environ.get("MACHINE_SEED", 0))

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
            limits = Limits(retention_days=10_000, automatic_steps=60)
            box = Sandbox(database_url=f"sqlite:///{next(files)}", plugins=[plugin], limits=limits)
            self.box = self.runner.run(box.__aenter__())

        @initialize(chance=st.integers())
        def deploy(self, chance):
            self.driver = Driver(self.box, random_scheme(chance), effects)
            self.random = Random(chance)
            note(json.dumps(self.driver.schemes[1]))
            self.runner.run(self.driver.begin())

        @rule(chance=st.integers())
        def act(self, chance):
            random = Random(self.random.getrandbits(64) ^ chance)
            act = self.driver.act(random.choice(MOVING + STILL), random)
            self.runner.run(asyncio.wait_for(act, PATIENCE))
            assert not [each for each in caplog.records if each.levelno >= logging.ERROR]

        def teardown(self):
            with self.runner:
                self.runner.run(self.box.__aexit__())

    runs = int(os.environ.get("MACHINE_RUNS", 10))
    chosen = settings(max_examples=runs, stateful_step_count=50, phases=[Phase.generate])
    for batch in range(5):
        run_state_machine_as_test(seed(first_seed + batch)(Machine), settings=chosen)
        if not (missed := set(EFFECTS) - effects):
            break
    assert not missed, "no run came to these"
