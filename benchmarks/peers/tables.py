"""The peers' own tables, filled with the same processes and inbox rows as Paraph's store."""

from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, insert
from sqlalchemy.dialects.postgresql import ARRAY, TEXT
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from benchmarks.seeding import AT_ONCE, population

STATES = "ManagerReview", "DirectorReview", "Approved"
COMMANDS = ["Approve", "Reject"]


class Base(DeclarativeBase):
    pass


class Process(Base):
    __tablename__ = "process"
    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]
    state: Mapped[str]
    status: Mapped[str]
    department: Mapped[str]
    saved: Mapped[str | None] = mapped_column(deferred=True)


class Item(Base):
    __tablename__ = "item"
    id: Mapped[int] = mapped_column(primary_key=True)
    process_id: Mapped[int] = mapped_column(ForeignKey("process.id"), index=True)
    identity: Mapped[str]
    title: Mapped[str]
    priority: Mapped[int]
    added_at: Mapped[datetime]
    due_at: Mapped[datetime | None]
    commands: Mapped[list[str]] = mapped_column(JSON().with_variant(ARRAY(TEXT), "postgresql"))
    process: Mapped[Process] = relationship()


URGENCY = Item.priority.desc(), Item.due_at.asc(), Item.added_at.desc(), Item.id.asc()
Index("item_urgency", Item.identity, *URGENCY)


def item_fields(identity: str, title: str, added_at: datetime) -> dict[str, Any]:
    return {
        "identity": identity,
        "title": title,
        "priority": 3,
        "added_at": added_at,
        "commands": COMMANDS,
    }


async def fill(database: AsyncEngine, size: int) -> None:
    async with database.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
        people = enumerate(population(size), 1)
        while batch := list(islice(people, AT_ONCE)):
            processes, items = [], []
            for key, (expense, approvals) in batch:
                title, unit = f"{expense.item} for {expense.amount} EUR", expense.department
                status = "FINALIZED" if approvals == 2 else "IDLED"
                shown = {"title": title, "state": STATES[approvals], "status": status}
                processes.append({"id": key, "department": unit} | shown)
                added_at = datetime(2020, 1, 1) + timedelta(seconds=key / 10)
                for who in ([expense.manager], [f"{unit}-a", f"{unit}-b"], [])[approvals]:
                    items.append({"process_id": key} | item_fields(who, title, added_at))
            await connection.execute(insert(Process), processes)
            await connection.execute(insert(Item), items)
    await database.dispose()
