"""The clients of the fault run. They retry as the API asks, and note all that they were told."""

import asyncio
from collections import Counter, defaultdict
from itertools import count

import httpx
from websockets.exceptions import WebSocketException

from tests.servers import Refusal

SCHEMES = {
    # The same command by the same person at each stage, so that a repeat would approve another.
    "stages": """
        name: stages
        starters: anyone
        activities:
          One: { transitions: [{ command: Approve, allow: /users/mona, to: Two }] }
          Two: { transitions: [{ command: Approve, allow: /users/mona, to: Three }] }
          Three: { transitions: [{ command: Approve, allow: /groups/directors, to: Book }] }
          Book: { job: { run: Book, attempts: 100 }, transitions: [{ to: Booked }] }
          Booked: { final: true }
    """,
    "lapse": """
        name: lapse
        starters: anyone
        activities:
          Open:
            transitions:
              - { command: Approve, allow: /groups/directors, to: Lapsed }
              - { after: 1s, to: Lapsed }
          Lapsed: { final: true }
    """,
    "hang": """
        name: hang
        starters: anyone
        activities:
          Open:
            transitions: [{ command: Go, allow: starter, if: { condition: Hangs }, to: End }]
          End: { final: true }
    """,
}
START = "mutation($input: StartProcessInput!) { startProcess(input: $input) { process { id } } }"
EXECUTE = """mutation($input: ExecuteCommandInput!) {
  executeCommand(input: $input) { process { id } }
}"""
COMPLETE = "mutation($input: CompleteTaskInput!) { completeTask(input: $input) { resumed } }"
SAVE = "mutation($input: [IdentityInput!]!) { saveIdentities(input: $input) { id } }"
TASKS = "query($id: ID!) { process(id: $id) { tasks { nodes { id assignee { id } } } } }"
PROCESS_EVENTS = "subscription($after: String) { event: processEvents(after: $after) { %s } }"
INBOX_EVENTS = "subscription($after: String) { event: inboxChanged(after: $after) { %s } }"
LOST = httpx.TransportError, OSError, WebSocketException, EOFError
LATE = "CONFLICT", "COMMAND_NOT_AVAILABLE", "TASK_NOT_PENDING"


class Load:
    """Each call goes to a node picked at random, which may be dead."""

    def __init__(self, servers, chance):
        self.servers, self.chance = servers, chance
        self.started = {}  # each process's scheme
        self.decisions = defaultdict(Counter)  # for each process, by whom and what
        self.events = defaultdict(list)
        self.tally = Counter()
        self.is_ending = False
        self._keys = map(str, count())

    def client(self, who):
        roles = ["admin"] if who == "admin" else []
        return self.chance.choice(self.servers).client(who, *roles)

    async def call(self, who, query, **variables):
        while True:
            try:
                data = await self.client(who).query(query, **variables)
                self.tally["acknowledged"] += query.startswith("mutation")
                return data
            except Refusal as refusal:
                if refusal.code != "UNAVAILABLE":
                    raise
                self.tally["unavailable"] += 1
            except LOST:
                self.tally["unanswered"] += 1
            await asyncio.sleep(0.1)

    async def mutate(self, who, query, **fields):
        """One in ten is first sent by a client that hangs up on it."""
        fields["idempotencyKey"] = next(self._keys)
        if self.chance.random() < 0.1:
            attempt = asyncio.create_task(self.client(who).post(query, input=fields))
            await asyncio.wait([attempt], timeout=self.chance.uniform(0.001, 0.01))
            self.tally["hang-ups"] += attempt.cancel()
            await asyncio.gather(attempt, return_exceptions=True)
        return await self.call(who, query, input=fields)

    async def start(self, scheme, **parameters):
        """With no id of its own, so that a start applied twice would make a second process."""
        data = await self.mutate("alice", START, scheme=scheme, parameters=parameters)
        process = data["startProcess"]["process"]["id"]
        self.started[process] = scheme
        return process

    async def decide(self, who, process, trigger, query, may_lose=False, **fields):
        try:
            await self.mutate(who, query, **fields)
        except Refusal as refusal:
            if not (may_lose and refusal.code in LATE):
                raise
        else:
            self.decisions[process][who, trigger] += 1

    async def stages(self):
        process = await self.start("stages")
        approve = {"processId": process, "command": "Approve"}
        for _ in range(2):
            await self.decide("mona", process, "Approve", EXECUTE, **approve)
        race = (
            self.decide(w, process, "Approve", EXECUTE, True, **approve) for w in ("dana", "dev")
        )
        await asyncio.gather(*race)

    async def release(self):
        process = await self.start("release", tag="v1")
        tasks = (await self.call("alice", TASKS, id=process))["process"]["tasks"]["nodes"]
        votes = (
            self.decide(
                task["assignee"]["id"],
                *(process, "approve", COMPLETE, True),
                taskId=task["id"],
                response={"action": "approve"},
            )
            for task in tasks
            if task["assignee"]["id"] != "temp"
        )
        await asyncio.gather(*votes)

    async def lapse(self):
        await self.start("lapse")

    async def leave_open(self):
        await self.start("release", tag="waits")

    async def change_groups(self):
        groups = self.chance.choice([[], ["reviewers"], ["directors"], ["reviewers", "directors"]])
        await self.call("admin", SAVE, input=[{"id": "temp", "groups": groups}])

    async def work(self, pause):
        stories = self.stages, self.release, self.lapse, self.change_groups, self.leave_open
        while not self.is_ending:
            await self.chance.choices(stories, [16, 12, 12, 1, 1])[0]()
            await asyncio.sleep(pause)

    async def follow(self, who, cursor):
        """`admin` follows all processes over SSE, and anyone else their inbox over WebSocket."""
        seen = self.events[who]
        while True:
            after, client = seen[-1]["cursor"] if seen else cursor, self.client(who)
            try:
                if who == "admin":
                    query = PROCESS_EVENTS % "cursor kind processId"
                    async with client.sse(query, after=after) as events:
                        await _note(events, seen)
                else:
                    query = INBOX_EVENTS % "cursor kind itemId"
                    async with client.websocket(close_timeout=1) as socket:
                        await _note(await socket.subscribe(query, after=after), seen)
            except Refusal as refusal:
                if refusal.code != "UNAVAILABLE":
                    raise
            except LOST:
                pass
            self.tally["resubscriptions"] += 1
            await asyncio.sleep(0.1)


async def _note(events, seen):
    async for data in events:
        seen.append(data["event"])
