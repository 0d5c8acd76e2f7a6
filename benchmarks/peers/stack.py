"""SpiffWorkflow with an inbox table, behind Strawberry and SQLAlchemy's async ORM.

It has Strawberry's caches on, an index for the page, and one writer at a time. It checks a
token's signature once, and keeps no history and no events.
"""

import asyncio
import sys
from datetime import datetime
from functools import cache
from typing import Any

import jwt
import strawberry
import uvicorn
from sqlalchemy import delete, event, func, select
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine
from sqlalchemy.orm import joinedload, undefer
from strawberry.asgi import GraphQL
from strawberry.extensions import ParserCache, ValidationCache
from strawberry.scalars import JSON

from benchmarks import company
from benchmarks.client import SECRET
from benchmarks.peers import spiff, tables

sessions = async_sessionmaker(expire_on_commit=False)
writing = asyncio.Lock()
PEOPLE = company.directory().identities


@cache
def _subject(header: str) -> str:
    return str(jwt.decode(header.removeprefix("Bearer "), jwt.Key.from_secret(SECRET))["sub"])


def caller(info: strawberry.Info) -> str:
    return _subject(info.context["request"].headers["authorization"])


@strawberry.type
class Process:
    id: strawberry.ID
    title: str
    state: str
    status: str


@strawberry.type
class Command:
    name: str


@strawberry.type
class InboxItem:
    id: strawberry.ID
    title: str
    priority: int
    added_at: datetime
    due_at: datetime | None
    process: Process

    @strawberry.field
    def available_commands(self: Any) -> list[Command]:
        return [Command(name=name) for name in self.commands]


@strawberry.type
class Inbox:
    total_count: int
    nodes: list[InboxItem]


@strawberry.type
class Payload:
    process: Process


@strawberry.input
class StartInput:
    scheme: str
    parameters: JSON | None = None


@strawberry.input
class CommandInput:
    process_id: strawberry.ID
    command: str


@strawberry.type
class Query:
    @strawberry.field
    async def inbox(self, info: strawberry.Info, first: int) -> Inbox:
        mine = tables.Item.identity == caller(info)
        rows = select(tables.Item).options(joinedload(tables.Item.process)).where(mine)
        async with sessions() as session:
            nodes: Any = (await session.scalars(rows.order_by(*tables.URGENCY).limit(first))).all()
            total = await session.scalar(select(func.count()).where(mine))
        return Inbox(total_count=total or 0, nodes=nodes)


def offer(session: AsyncSession, process: tables.Process, *people: str) -> None:
    for who in people:
        fields = tables.item_fields(who, process.title, datetime.now())
        session.add(tables.Item(process=process, **fields))


@strawberry.type
class Mutation:
    @strawberry.mutation
    async def start_process(self, info: strawberry.Info, input: StartInput) -> Payload:
        given: Any = input.parameters
        saved, state = spiff.start(given)
        title = f"{given['item']} for {given['amount']} EUR"
        process: Any = tables.Process(
            title=title, state=state, status="IDLED", department=given["department"], saved=saved
        )
        async with writing, sessions.begin() as session:
            offer(session, process, PEOPLE[caller(info)]["manager"])
        return Payload(process=process)

    @strawberry.mutation
    async def execute_command(self, info: strawberry.Info, input: CommandInput) -> Payload:
        key = int(input.process_id)
        async with writing, sessions.begin() as session:
            ended = delete(tables.Item).where(tables.Item.process_id == key)
            if caller(info) not in await session.scalars(ended.returning(tables.Item.identity)):
                raise PermissionError("It is not in your inbox.")
            process: Any = await session.get(
                tables.Process, key, options=[undefer(tables.Process.saved)]
            )
            process.saved, process.state = spiff.execute(process.saved, input.command)
            if process.state == "DirectorReview":
                offer(session, process, f"{process.department}-a", f"{process.department}-b")
            else:
                process.status = "FINALIZED"
        return Payload(process=process)


def main(url: str, port: str) -> None:
    database = create_async_engine(url, pool_size=32)

    @event.listens_for(database.sync_engine, "connect")
    def tune(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")

    sessions.configure(bind=database)
    schema = strawberry.Schema(Query, Mutation, extensions=[ParserCache, ValidationCache])
    uvicorn.run(GraphQL(schema), port=int(port), log_level="warning", lifespan="off")


if __name__ == "__main__":
    main(*sys.argv[1:])
