"""One Chromium for the whole run. Its tests and their fixtures share the session's event loop."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from paraph.testing import ManualClock, Sandbox
from tests.conftest import DIRECTORY, ORDER, PURCHASE, REFUND, RELEASE
from tests.needs import need
from tests.servers import PATIENCE, serving

in_browser = pytest.mark.asyncio(loop_scope="session")
fixture = pytest_asyncio.fixture(loop_scope="session")

# These report what a test did on purpose, such as stopping the server.
NETWORK_NOISE = ("Failed to load resource", "WebSocket connection to")
UNWANTED_FEATURES = (
    # Each window would load the address bar's pop-ups, which takes longer than most tests do.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    # This list replaces Playwright's, in which these keep the browser off the network.
    "AimEnabled,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch"
)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "Chromium")
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(
            executable_path=chromium, args=[f"--disable-features={UNWANTED_FEATURES}"]
        )


@fixture
async def box(browser, sqlite_url):
    """The sample schemes, on a clock that is two days behind the browser's."""
    clock = ManualClock(datetime.now(UTC) - timedelta(days=2))
    schemes = PURCHASE, RELEASE, REFUND, ORDER
    async with Sandbox(schemes, DIRECTORY, database_url=sqlite_url, clock=clock) as box:
        yield box


@fixture
async def server(box):
    async with serving(box.engine) as server:
        yield server


@fixture
async def profile(browser):
    """A browser profile, in which any script error or breach of the CSP fails the test."""
    faults = []

    def on_message(message):
        if message.type == "error" and not message.text.startswith(NETWORK_NOISE):
            faults.append(message.text)

    async with await browser.new_context(locale="en-GB", timezone_id="Europe/Zurich") as context:
        context.on("console", on_message)
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        yield context
    assert faults == []


@fixture
async def window(server, profile):
    """Opens the console as someone. All windows share one profile, as a person's would."""

    async def open_as(who, route="", *roles):
        if profile.pages:
            # A second tab would put the first in the background, where it draws once a second.
            async with profile.expect_page() as opened:
                await profile.pages[0].evaluate("open('about:blank', '', 'popup,noopener')")
            page = await opened.value
        else:
            page = await profile.new_page()
        credentials = json.dumps({"token": server.token(who, *roles)})
        await page.add_init_script(f"sessionStorage['paraph.credentials:/'] = '{credentials}'")
        await page.goto(f"{server.url}/#/{route}")
        return page

    return open_as


async def press(scope, name):
    await scope.get_by_role("button", name=name, exact=True).click()


def titles(page):
    return page.locator(".row .title")


def timeline(page):
    return page.get_by_role("list", name="Timeline")
