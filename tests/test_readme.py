"""The README and the links between the pages."""

import re

from tests.conftest import ROOT
from tests.servers import running

README = (ROOT / "README.md").read_text()


async def test_the_first_screen_takes_a_purchase_through_two_approvals(tmp_path):
    flow = re.search(r"```graphql\n(.*?)```", README, re.DOTALL)[1]
    (watcher, subscription), *mutations = re.findall(r"# (\w+).*\n(.+)", flow)
    async with running("demo", cwd=tmp_path) as demo, demo.client(watcher).websocket() as socket:
        events = await socket.subscribe(subscription)
        # A socket's operations start in order, so the subscription is live once this is answered.
        await socket.query("{ inbox { totalCount } }")

        async def next_mutation():
            who, mutation = mutations.pop(0)
            (payload,) = (await demo.client(who).query(mutation)).values()
            return payload["process"]

        assert await next_mutation() == {"state": "ManagerReview"}
        assert await next_mutation() == {"state": "DirectorReview"}
        commands = [{"name": "Approve"}, {"name": "Reject"}]
        item = {"title": "Laptop for 1800 EUR", "availableCommands": commands}
        assert await events.next() == {"inboxChanged": {"kind": "ADDED", "item": item}}
        assert await next_mutation() == {"state": "Approved", "status": "FINALIZED"}
        assert await events.next() == {"inboxChanged": {"kind": "REMOVED", "item": None}}
        assert mutations == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_docs_leads_somewhere():
    docs = [page for page in (ROOT / "docs").rglob("*.md") if "node_modules" not in page.parts]
    broken, linked = [], set()
    for page in [ROOT / "README.md", *docs]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / path).resolve() if path else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in docs if page.resolve() not in linked] == []
