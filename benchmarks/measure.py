"""Timing in interleaved rounds, and printing medians, spread and ratios."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

Operation = Callable[[int], Awaitable[object]]  # given the number of the client that calls


@dataclass(frozen=True)
class Sample:
    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        low, high = min(self.values), max(self.values)
        return f"{figure(self.median)} ({figure(low)} to {figure(high)})"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def expect(actual: object, wanted: object) -> None:
    """Every reply is checked: a quick wrong answer is no result."""
    if actual != wanted:
        raise AssertionError(f"Expected {wanted!r}, but got {actual!r}.")


async def rate(operation: Operation, clients: int, seconds: float) -> float:
    """Operations a second, each client starting its next when its last is answered."""
    start = time.perf_counter()

    async def client(number: int) -> int:
        done = 0
        while time.perf_counter() < start + seconds:
            await operation(number)
            done += 1
        return done

    counts = await asyncio.gather(*map(client, range(clients)))
    return sum(counts) / (time.perf_counter() - start)


async def milliseconds(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    await work
    return (time.perf_counter() - start) * 1_000


async def interleaved(
    contenders: Mapping[str, Callable[[], Awaitable[float]]], rounds: int
) -> dict[str, Sample]:
    """One round to warm up, then each in turn, so that a noisy moment hits all alike."""
    values: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, run in contenders.items():
            values[name].append(await run())
    return {name: Sample(found[1:]) for name, found in values.items()}


def table(title: str, *headings: str) -> None:
    print(f"\n## {title}\n")
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: object) -> None:
    shown = (figure(cell) if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def times(ratio: float) -> str:
    return f"{figure(ratio)}\N{MULTIPLICATION SIGN}"
