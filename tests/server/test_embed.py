"""The examples of docs/how-to/embed.md, run as they are printed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus

import paraph
from paraph.demo.server import DIRECTORY, SCHEMES
from paraph.server import api
from tests.server.conftest import START, VIEWER, WATCH, cursor_of
from tests.servers import Client, refused, serving_app

PAGE = (Path(__file__).parents[2] / "docs/how-to/embed.md").read_text("utf-8")
MOUNTING, CALLING, PRINTED = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(SCHEMES, tmp_path / "schemes")
    shutil.copy(DIRECTORY, tmp_path)
    monkeypatch.chdir(tmp_path)


async def test_a_host_mounts_paraph_behind_its_own_cookies(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "RECHECK_SECONDS", 0.01)
    host = {}
    exec(MOUNTING, host)
    host["sessions"] |= {"a1": "alice", "m1": "mona"}
    async with serving_app(host["app"], lifespan="on") as server:
        server.url += "/approvals"
        alice, mona = (Client(server, {"Cookie": f"session={key}"}) for key in ("a1", "m1"))
        with refused("UNAUTHENTICATED"):
            await server.client("alice").query(VIEWER)

        after = await cursor_of(mona)
        async with (
            mona.websocket(additional_headers=mona.headers) as socket,
            mona.sse(WATCH, after=after) as stream,
        ):
            await alice.query(START)
            feeds = stream, await socket.subscribe(WATCH, after=after)
            for events in feeds:
                assert (await events.next())["inboxChanged"]["kind"] == "ADDED"
            del host["sessions"]["m1"]
            with refused("UNAUTHENTICATED"):
                await socket.query(VIEWER)
            for events in feeds:
                with refused("UNAUTHENTICATED"):
                    await events.next()

        with pytest.raises(InvalidStatus, match="403"):
            await alice.connect(additional_headers=alice.headers, origin="https://example.org")
        page = await server.get("", follow_redirects=True)
        script = page.url.join(re.search(r'src="([^"]+)"', page.text)[1])
        assert script.path.startswith("/approvals/console/")
        assert (await server.http.get(script)).status_code == 200
    assert not list(tmp_path.glob("*.secret"))


def test_a_hosts_sign_in_is_never_opened_to_every_origin(make_engine):
    with pytest.raises(paraph.InvalidInput, match="List the origins"):
        paraph.create_app(make_engine(), paraph.Settings(origins="*"), authenticate=print)


def test_the_engine_runs_from_python_without_loading_the_server():
    loaded = "import sys; assert not {'starlette', 'strawberry', 'uvicorn'} & {*sys.modules}"
    done = subprocess.run([sys.executable, "-c", CALLING + loaded], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (PRINTED, "")


def test_every_public_name_can_be_imported():
    assert [getattr(paraph, name).__name__ for name in paraph.__all__] == paraph.__all__
