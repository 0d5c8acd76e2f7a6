"""The demo's processes, taken to different stages through the engine's ordinary calls."""

from typing import Any

from paraph.demo.agent import AGENT
from paraph.engine.access import Caller
from paraph.engine.calls.session import Session
from paraph.engine.engine import Engine
from paraph.engine.records import TaskStatus


class Stage:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def as_(self, identity_id: str) -> Session:
        return await self._engine.session(Caller(identity_id))

    async def start(self, who: str, scheme: str, id: str, **parameters: Any) -> None:
        await (await self.as_(who)).processes.start(scheme, parameters, id=id)

    async def command(self, who: str, id: str, command: str, comment: str | None = None) -> None:
        await (await self.as_(who)).processes.execute(id, command, comment=comment)

    async def answer(
        self, who: str, id: str, confidence: float | None = None, **response: Any
    ) -> None:
        tasks = (await self.as_(who)).tasks
        pending = (await tasks.of_process(id, status=TaskStatus.PENDING)).nodes
        theirs = next(task for task in pending if task.assignee == who)
        await tasks.complete(theirs.id, response, confidence=confidence)


async def seed(engine: Engine) -> None:
    for story in _purchases, _orders, _releases, _refunds:
        await story(Stage(engine))


async def _purchases(stage: Stage) -> None:
    await stage.start("alice", "purchase", "PO-101", item="Conference ticket", amount=650)
    await stage.command("mona", "PO-101", "Approve", "Enjoy it.")

    await stage.start("bob", "purchase", "PO-102", item="Espresso machine", amount=4200)
    await stage.command("mona", "PO-102", "Approve")
    await stage.command("dev", "PO-102", "Reject", "The one we have still works.")

    await stage.start("alice", "purchase", "PO-103", item="Standing desk", amount=1400)
    await stage.command("mona", "PO-103", "Return", "Our usual supplier has one for 900.")

    await stage.start("carol", "purchase", "PO-104", item="Trade fair stand", amount=12500)
    await stage.command("mona", "PO-104", "Approve", "It is in this year's plan.")

    await stage.start("bob", "purchase", "PO-105", item="Test phones", amount=2300)
    await stage.start("alice", "purchase", "PO-106", item="Headset", amount=120)


async def _orders(stage: Stage) -> None:
    def lines(**amounts: int) -> list[dict[str, Any]]:
        return [{"centre": centre, "amount": amount} for centre, amount in amounts.items()]

    await stage.start("alice", "order", "OR-201", supplier="Paper Mill", lines=lines(sales=300))
    await stage.answer("carol", "OR-201", action="approve")
    await stage.answer("mona", "OR-201", action="approve")

    await stage.start("alice", "order", "OR-202", supplier="Cable Works", lines=lines(it=5200))
    await stage.answer("bob", "OR-202", action="approve", comment="For the new office.")

    both = lines(it=1800, sales=950)
    await stage.start("alice", "order", "OR-203", supplier="Screen Depot", lines=both)


async def _releases(stage: Stage) -> None:
    await stage.start("alice", "release", "RE-301", tag="v2.3.0")
    await stage.answer("bob", "RE-301", action="approve")
    await stage.answer("carol", "RE-301", action="approve")

    await stage.start("bob", "release", "RE-302", tag="v2.4.0")
    await stage.answer("carol", "RE-302", action="approve", comment="All checks pass.")

    await stage.start("carol", "release", "RE-303", tag="v3.0.0-beta")


async def _refunds(stage: Stage) -> None:
    await stage.start("carol", "refund", "RF-401", customer="Corner Bakery", amount=35)
    await stage.answer(AGENT, "RF-401", 0.97, action="approve", comment="It was charged twice.")

    await stage.start("carol", "refund", "RF-402", customer="Harbour Hotel", amount=880)
    await stage.answer(AGENT, "RF-402", 0.55, action="approve", comment="There is no receipt.")

    await stage.start("bob", "refund", "RF-403", customer="Hillside Garage", amount=140)
