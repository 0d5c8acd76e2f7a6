"""How long a person waits: for a command of the CLI, and for the console's first inbox."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Awaitable, Callable
from functools import partial

from playwright.async_api import async_playwright

from benchmarks.bench import Bench, paraph, serving
from benchmarks.client import SECRET
from benchmarks.features import ORDER
from benchmarks.measure import expect, interleaved, milliseconds, row, table

ITEM = ".rows a"


async def _command(*arguments: object) -> None:
    process = await asyncio.create_subprocess_exec(
        *[sys.executable, "-m", "paraph", *map(str, arguments)],
        env=os.environ | {"PARAPH_JWT_SECRET": SECRET},
        stdout=asyncio.subprocess.DEVNULL,
    )
    expect(await process.wait(), 0)


async def _first_answer(url: str) -> float:
    server = paraph(url)
    spent = await milliseconds(server.__aenter__())
    await server.__aexit__(None, None, None)
    return spent


async def run(bench: Bench) -> None:
    table("Start-up, in ms", "What", "Time")
    url = await bench.empty_store("SQLite")
    waits: dict[str, Callable[[], Awaitable[float]]] = {
        "paraph --help": lambda: milliseconds(_command("--help")),
        "paraph token": lambda: milliseconds(_command("token", "alice")),
        "paraph check": lambda: milliseconds(_command("check", ORDER)),
        "paraph serve, to its first answer": partial(_first_answer, url),
    }
    for name, sample in (await interleaved(waits, bench.rounds)).items():
        row(name, sample)

    demo = serving(sys.executable, "-m", "paraph", "demo", "--port")
    async with demo as server, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        address = f"http://127.0.0.1:{server.api.port}/"
        config = await (await playwright.request.new_context()).get(f"{address}console/config.json")
        (mona,) = (
            who for who in (await config.json())["demo"]["identities"] if who["id"] == "mona"
        )
        sign_in = f"sessionStorage['paraph.credentials:/'] = JSON.stringify({json.dumps(mona)})"

        async def first_paint() -> float:
            async with await browser.new_context() as context:
                await context.add_init_script(sign_in)
                page = await context.new_page()
                await page.goto(address, wait_until="commit")
                await page.locator(ITEM).first.wait_for()
                return float(await page.evaluate("performance.now()"))

        name = "The console, to its first inbox item, with an empty cache"
        row(name, (await interleaved({name: first_paint}, bench.rounds))[name])
        await browser.close()
