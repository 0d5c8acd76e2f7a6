"""Reading: the inbox and outbox, and where a process stands."""

from collections.abc import Collection

from paraph.engine.access import ADMIN, AUDITOR, Caller
from paraph.engine.calls.base import Calls
from paraph.engine.filters import HistoryFilter, InboxFilter, InboxOrder, ProcessFilter, TimeOrder
from paraph.engine.records import (
    Classifier,
    Command,
    Count,
    Explanation,
    HistoryItem,
    InboxItem,
    OutboxItem,
    Process,
    Transition,
    Wait,
)
from paraph.engine.runtime import commands, standing, visibility
from paraph.engine.runtime.explanation import Explainer
from paraph.engine.runtime.prediction import Prediction
from paraph.engine.runtime.step import Step
from paraph.engine.store.paging import Page, Window, page_of


class Worklists(Calls):
    """Where a method takes `process`, give its id or a record that the engine gave this caller."""

    async def inbox(
        self,
        identity_id: str | None = None,
        *,
        filter: InboxFilter | None = None,
        order_by: InboxOrder = InboxOrder.URGENCY,
        first: int = 20,
        after: str | None = None,
        offset: int | None = None,
    ) -> Page[InboxItem]:
        window = self._window(first, after, offset)
        page = await self._lists.inbox(self._subject(identity_id), filter, order_by, window)
        await self._show_items(page.nodes)
        return page

    async def inbox_counts(self, identity_id: str | None = None) -> list[Count]:
        return await self._lists.inbox_counts(self._subject(identity_id))

    async def outbox(
        self,
        identity_id: str | None = None,
        *,
        filter: HistoryFilter | None = None,
        order_by: TimeOrder = TimeOrder.NEWEST,
        first: int = 20,
        after: str | None = None,
        offset: int | None = None,
    ) -> Page[OutboxItem]:
        window = self._window(first, after, offset)
        page = await self._lists.outbox(self._subject(identity_id), filter, order_by, window)
        await self._show(item.process for item in page.nodes)
        return page

    async def history(
        self,
        process: str | Process | None = None,
        identity_id: str | None = None,
        *,
        filter: HistoryFilter | None = None,
        order_by: TimeOrder | None = None,
        first: int = 50,
        after: str | None = None,
        offset: int | None = None,
    ) -> Page[HistoryItem]:
        """A process's timeline with its predicted stages, or else one identity's decisions."""
        window = self._window(first, after, offset)
        if process is None:
            order = order_by or TimeOrder.NEWEST
            page = await self._lists.decisions(self._subject(identity_id), filter, order, window)
            await self._show(row.process for row in page.nodes)
            return page
        step, order = await self._open(process), order_by or TimeOrder.OLDEST
        self._shown(step.process)
        if identity_id is None and filter in (None, HistoryFilter()):
            return await self._timeline(step, order, window)
        decider = None if identity_id is None else self._subject(identity_id)
        return await self._lists.filtered_timeline(
            step.process, decider, filter or HistoryFilter(), order, window
        )

    async def _timeline(self, step: Step, order: TimeOrder, window: Window) -> Page[HistoryItem]:
        process, stored = step.change.before, step.state.history_rows
        predicted = (await Prediction(step).run()).rows if step.scheme.history.enabled else []
        for sort, row in enumerate(predicted, stored + 1):
            row.sort, row.process = sort, self._shown(process)
        # Sort numbers have no gaps, so the page is known before any row is read.
        sign = 1 if order is TimeOrder.OLDEST else -1
        sorts = range(1, stored + len(predicted) + 1)[::sign]
        page = page_of(f"timeline {order}", [(sign * sort, sort) for sort in sorts], window, int)
        rows = {row.sort: row for row in predicted}
        if page.nodes and min(page.nodes) <= stored:
            last = min(max(page.nodes), stored)
            read = await self._lists.timeline(self._shown(process), min(page.nodes), last)
            rows |= {row.sort: row for row in read}
        return page.showing([rows[sort] for sort in page.nodes if sort in rows])

    async def process(self, process_id: str) -> Process | None:
        step = await self._visible(process_id)
        return self._shown(step.process) if step else None

    async def processes(
        self, filter: ProcessFilter | None = None, *, first: int = 20, after: str | None = None
    ) -> Page[Process]:
        """Newest first."""
        window = self._window(first, after)
        page = await self._lists.processes(self._participant, filter or ProcessFilter(), window)
        await self._show(page.nodes)
        return page

    async def process_counts(self, filter: ProcessFilter | None = None) -> list[Count]:
        return await self._lists.process_counts(self._participant, filter or ProcessFilter())

    @property
    def _participant(self) -> str | None:
        return None if self._caller.has(AUDITOR) else self._caller.identity_id

    async def process_inbox(
        self, process: str | Process, *, first: int = 20, after: str | None = None
    ) -> Page[InboxItem]:
        page = await self._lists.items_of(await self._key(process), self._window(first, after))
        await self._show_items(page.nodes)
        return page

    async def transitions(
        self, process: str | Process, *, first: int = 50, after: str | None = None
    ) -> Page[Transition]:
        return await self._lists.transitions(await self._key(process), self._window(first, after))

    async def current_approvers(
        self, process: str | Process, command: str | None = None
    ) -> list[str]:
        return standing.current_approvers(await self._open(process), command)

    async def waits(self, process: str | Process) -> list[Wait]:
        return standing.open_waits(await self._open(process))

    async def actors(
        self,
        process: str | Process,
        classifiers: Collection[Classifier] | None = None,
        command: str | None = None,
    ) -> list[str]:
        return await standing.live_actors(await self._open(process), classifiers, command)

    async def available_commands(
        self, process: str | Process, identity_id: str | None = None, check_conditions: bool = True
    ) -> list[Command]:
        subject, step = self._subject(identity_id), await self._open(process)
        if not await self._subject_sees(step, subject):
            return []
        return await commands.available(step, subject, check_conditions)

    async def explain(self, process: str | Process, identity_id: str | None = None) -> Explanation:
        subject, step = self._subject(identity_id), await self._open(process)
        why = await Explainer(step, subject, await self._subject_sees(step, subject)).run()
        is_admin = subject == self._caller.identity_id and self._caller.has(ADMIN)
        if is_admin and not why.can_act and step.state.items:
            why.reasons.append("As an admin, you can still decide for others, unless restricted.")
        return why

    async def _subject_sees(self, step: Step, subject: str) -> bool:
        is_me = subject == self._caller.identity_id
        return is_me or await visibility.sees(step, Caller(subject, self._caller.tenant))
