"""Programs from the npm packages that a folder's package.json declares."""

import asyncio
import shutil
from pathlib import Path

from tests.conftest import ROOT
from tests.needs import need

HERE = Path(__file__).parent


def packages(folder=HERE):
    need(shutil.which("node"), "Node.js")
    found = folder / "node_modules"
    need(found.is_dir(), f"What `npm install` adds in {folder.relative_to(ROOT)}")
    return found


async def run(program, *arguments, folder=HERE):
    """The output of a program that must succeed."""
    installed = packages(folder) / ".bin" / program
    process = await asyncio.create_subprocess_exec(
        installed if installed.exists() else program,
        *arguments,
        cwd=folder,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    out, err = await process.communicate()
    assert process.returncode == 0, (out + err).decode()
    return out.decode()
