"""GraphiQL, with the files that it takes from a CDN served from npm packages."""

import asyncio
import re

from playwright.async_api import expect

from paraph.server.pages import SampleIdentity
from paraph.tokens import issue_token
from tests.browser.conftest import in_browser
from tests.browser.node import packages
from tests.servers import PATIENCE, SECRET, serving

pytestmark = in_browser


async def test_a_subscription_runs_in_graphiql(box, profile):
    installed = packages()

    async def from_packages(route):
        # The page's integrity hashes check that these are the very files that the CDN has.
        name, file = re.match(r"https://unpkg\.com/(.+?)@[\d.]+/(.+)", route.request.url).groups()
        headers = {"Access-Control-Allow-Origin": "*"}
        await route.fulfill(path=installed / name / file, headers=headers)

    await profile.route("https://unpkg.com/**", from_packages)
    samples = [SampleIdentity("mona", "Mona", [], issue_token(SECRET, "mona"))]
    async with serving(box.engine, samples=samples) as server:
        page = await profile.new_page()
        await page.goto(f"{server.url}/graphql")
        await page.get_by_role("tab", name="WatchInbox").click()
        # GraphiQL parses its editor 100 ms after a change, and a page's timers fire in order.
        await expect(page.get_by_label("Query Editor")).to_contain_text("subscription")
        await page.evaluate("new Promise((done) => setTimeout(done, 150))")
        await page.get_by_role("button", name="Execute query").click()
        async with asyncio.timeout(PATIENCE):
            while not box.engine.node.feed.subscribers:
                await page.wait_for_timeout(20)

        await box.start("alice", "purchase", item="Laptop", amount=1800)
        await expect(page.get_by_label("Result Window")).to_contain_text("Laptop for 1800 EUR")
