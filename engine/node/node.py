"""One server's shared parts, wired together."""

from paraph.engine.clock import Clock
from paraph.engine.limits import Limits
from paraph.engine.node.feed import Feed
from paraph.engine.node.scheduler import Scheduler
from paraph.engine.node.stepper import Stepper
from paraph.engine.node.tenants import Tenants
from paraph.engine.node.wakeups import WakeUps
from paraph.engine.plugins import Extensions
from paraph.engine.store.database import Database
from paraph.engine.store.writer import Commit, Writer


class Node:
    def __init__(
        self,
        database: Database,
        extensions: Extensions,
        limits: Limits,
        clock: Clock,
        wake_up_url: str,
        poll_seconds: float,
    ) -> None:
        self.database = database
        self.extensions = extensions
        self.limits = limits
        self.clock = clock
        self.writer = Writer(database, clock, limits.pending_writes, self._committed)
        self.tenants = Tenants(database)
        self.stepper = Stepper(database, self.writer, self.tenants, extensions, limits, clock)
        self.feed = Feed(database, poll_seconds)
        self.wake_ups = WakeUps(wake_up_url, self.feed.hint)
        self.scheduler = Scheduler(database, self.writer, clock)
        self.commits = self.events = 0

    def _committed(self, commit: Commit) -> None:
        self.commits += 1
        self.events += len(commit.events)
        self.scheduler.expect(commit.work_due_at)
        if commit.events:
            self.feed.committed(commit)
            self.wake_ups.announce(commit.head)
