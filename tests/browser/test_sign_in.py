"""The ways into the console."""

from playwright.async_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from paraph import Caller, Settings, create_app
from paraph.server.pages import SampleIdentity
from paraph.tokens import issue_token
from tests.browser.conftest import in_browser, press, titles
from tests.browser.provider import CLIENT, Provider
from tests.servers import SECRET, serving, serving_app

pytestmark = in_browser


async def test_oidc_with_pkce_returns_to_the_link_and_renews_its_token(box, profile):
    process = await box.start("alice", "purchase", item="Laptop", amount=1800)
    provider, page = Provider(), await profile.new_page()
    async with serving_app(provider.app) as issuer:
        oidc = {"oidc_issuer": issuer.url, "oidc_audience": "paraph", "oidc_client_id": CLIENT}
        async with serving(box.engine, jwt_secret=None, **oidc) as server:
            await page.goto(f"{server.url}/?code=planted&state=unknown")
            await expect(page.get_by_text("did not begin in this window")).to_be_visible()

            link = f"{server.url}/#/process/{process.id}"
            await page.goto(link)
            await press(page, "Continue with single sign-on")
            await expect(page.get_by_role("button", name="Approve")).to_be_visible()
            assert page.url == link
    assert provider.grants == ["authorization_code", "refresh_token"]


async def test_a_refused_token_is_explained_and_the_demo_switches_people(box, profile):
    samples = [SampleIdentity(id, id, [], issue_token(SECRET, id)) for id in ("alice", "bob")]
    async with serving(box.engine, samples=samples) as server:
        page = await profile.new_page()
        await page.goto(server.url)
        await page.get_by_text("Use a token instead").click()
        await page.get_by_label("Token").fill(f"Bearer {server.token('mona', seconds=-5)} ")
        await press(page, "Sign in")
        await expect(page.get_by_role("alert")).to_contain_text("expired")

        await press(page, "alice")
        await press(page, "Account: Alice")
        await press(page, "bob")
        await press(page, "Account: Bob")
        await press(page, "Sign out")
        await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


async def test_on_a_phone_under_a_prefix_with_the_hosts_own_cookie(box, profile):
    async def authenticate(connection):
        return Caller("mona") if connection.cookies.get("session") == "hers" else None

    paraph = create_app(box.engine, Settings(), authenticate=authenticate)
    async with serving_app(Starlette(routes=[Mount("/approvals", paraph)])) as host:
        await profile.add_cookies([{"name": "session", "value": "hers", "url": host.url}])
        page = await profile.new_page()
        await page.set_viewport_size({"width": 360, "height": 700})
        await page.goto(f"{host.url}/approvals")
        await expect(page.get_by_text("All clear")).to_be_visible()

        await box.start("alice", "purchase", item="W" * 200, amount=1)
        await page.get_by_role("link", name="WWW").click()
        await expect(page.get_by_role("button", name="Approve")).to_be_visible()
        await expect(titles(page)).to_be_hidden()
        assert await page.locator(".pane").evaluate("pane => pane.scrollWidth") <= 360
