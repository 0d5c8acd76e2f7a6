"""Ending a background task for certain."""

import asyncio
from typing import Any


async def stop(task: asyncio.Task[Any]) -> None:
    # A driver may swallow a cancellation, or raise its own error instead, so once is not enough.
    while task.cancel():
        await asyncio.wait([task], timeout=1)
