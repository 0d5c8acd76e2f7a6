"""Keys that need no database to make, and the public ids that are built from them."""

import random
import re
import time

PART_ID = re.compile(r"([0-7][0-9a-f]{15})-([0-9]{1,9})")

_latest = 0


def new_key() -> int:
    """A 63-bit key that rises with time, so that new rows land at the end of each index.

    The low bits keep nodes apart. Should two still meet, the writer's guard refuses the second.
    """
    global _latest
    _latest = max(_latest + 1, time.time_ns() // 1_000)
    return _latest << 10 | random.getrandbits(10)


def part_id(process_key: int, number: int) -> str:
    """The id of a wait, task, inbox item or job. It leads back to its process with no look-up."""
    return f"{process_key.to_bytes(8).hex()}-{number}"


def split_part_id(text: str) -> tuple[int, int] | None:
    match = PART_ID.fullmatch(text)
    return (int(match[1], 16), int(match[2])) if match else None
