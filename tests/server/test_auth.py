"""Bearer tokens: Paraph's own, and an OIDC provider's."""

import asyncio
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from paraph.engine.clock import SECOND, Clock
from paraph.engine.errors import InvalidInput
from paraph.server import auth
from paraph.server.auth import Tokens
from paraph.server.provider import FETCH_PAUSE, KEYS_LAST
from paraph.settings import Settings, read_settings
from paraph.tokens import secret_key, signing_secret
from tests.server.conftest import VIEWER
from tests.servers import SECRET, refused, serving, serving_app

SIGNING_KEY = secret_key(SECRET)
KEYS = {
    "old": ("RS256", rsa.generate_private_key(65537, 2048)),
    "new": ("ES256", ec.generate_private_key(ec.SECP256R1())),
}


def claims(**changes):
    whole = {"sub": "alice", "exp": time.time() + 600} | changes
    return {name: value for name, value in whole.items() if value is not None}


async def viewer(server, token):
    return (await server.client(token=token).query(VIEWER))["viewer"]


class MovableClock(Clock):
    moment = SECOND

    def now(self):
        return self.moment


class Provider:
    """A stand-in for Keycloak or Entra, on loopback."""

    def __init__(self):
        self.url = None
        self.published = ["old"]
        self.fetches = 0
        self.asked, self.answering = asyncio.Event(), asyncio.Event()
        self.answering.set()
        self.clock = MovableClock()

    async def discovery(self, request):
        endpoint = "https://tokens.example.com/token"
        return JSONResponse({"jwks_uri": f"{self.url}/keys", "token_endpoint": endpoint})

    async def keys(self, request):
        self.fetches += 1
        self.asked.set()
        await self.answering.wait()
        if self.published is None:
            return JSONResponse({}, 500)
        return JSONResponse({"keys": [self._public(name) for name in self.published]})

    def _public(self, name):
        algorithm, key = KEYS[name]
        return jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), True) | {"kid": name}

    def token(self, key="old", kid=None, **changes):
        algorithm, private = KEYS[key]
        body = claims(**{"iss": self.url, "aud": "paraph"} | changes)
        return jwt.encode(body, jwt.Key.load(private, algorithm), headers={"kid": kid or key})

    def serving(self, engine, **others):
        settings = Settings(oidc_issuer=self.url, oidc_audience="paraph", **others)
        return serving(engine, authenticate=Tokens(settings, self.clock))


@pytest.fixture
async def provider():
    provider = Provider()
    routes = [
        Route("/.well-known/openid-configuration", provider.discovery),
        Route("/keys", provider.keys),
    ]
    async with serving_app(Starlette(routes=routes)) as server:
        provider.url = server.url
        yield provider


async def test_a_token_names_the_identity_tenant_and_roles(server):
    token = jwt.encode(claims(sub="Ünal, Ö/1", tenant="acme", roles=["admin", "chef"]), SIGNING_KEY)
    assert await viewer(server, token) == {
        "identity": {"id": "Ünal, Ö/1"},
        "tenant": "acme",
        "roles": ["admin"],
    }
    assert (await viewer(server, jwt.encode(claims(), SIGNING_KEY)))["tenant"] == "default"


async def test_a_faulty_token_is_refused_with_the_reason(server):
    for reason, token in [
        ("Send a token", None),
        ("refused", "not.a.token"),
        ("Signature", jwt.encode(claims(), secret_key(SECRET[::-1]))),
        ("algorithm", jwt.encode(claims(), None, "none")),
        ("algorithm", jwt.encode(claims(), jwt.Key.load(KEYS["old"][1], "RS256"))),
        ("expired", jwt.encode(claims(exp=time.time() - 1), SIGNING_KEY)),
        ("expired", jwt.encode(claims(exp=1), SIGNING_KEY)),
        ("not yet valid", jwt.encode(claims(nbf=time.time() + 500), SIGNING_KEY)),
        ("exp", jwt.encode(claims(exp=None), SIGNING_KEY)),
        ("sub", jwt.encode(claims(sub=None), SIGNING_KEY)),
        ("sub", jwt.encode(claims(sub=""), SIGNING_KEY)),
        ("tenant", jwt.encode(claims(tenant=""), SIGNING_KEY)),
        ("tenant", jwt.encode(claims(tenant=7), SIGNING_KEY)),
        ("roles", jwt.encode(claims(roles={"admin": False}), SIGNING_KEY)),
        ("audience", jwt.encode(claims(aud="another-service"), SIGNING_KEY)),
    ]:
        with refused("UNAUTHENTICATED", reason):
            await viewer(server, token)


async def test_a_token_is_verified_once_and_still_expires(server, monkeypatch):
    token = server.token("alice", seconds=100)
    await viewer(server, token)
    monkeypatch.delattr(jwt, "decode")
    await viewer(server, token)
    monkeypatch.setattr(auth, "time", type("Later", (), {"time": lambda: time.time() + 101}))
    with refused("UNAUTHENTICATED", "expired"):
        await viewer(server, token)


@pytest.mark.parametrize("secret", ["changeme", "a" * 64, "secret" * 10])
def test_a_weak_secret_is_refused_without_being_repeated(secret):
    with pytest.raises(InvalidInput, match="could be guessed") as caught:
        read_settings(jwt_secret=secret)
    assert secret not in str(caught.value)


def test_servers_that_start_together_make_one_private_secret(tmp_path):
    settings = Settings(secret_file=tmp_path / "paraph.secret")
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(signing_secret, [settings] * 16))) == 1
    assert list(tmp_path.iterdir()) == [settings.secret_file]
    assert stat.S_IMODE(settings.secret_file.stat().st_mode) == 0o600
    assert signing_secret(Settings(secret_file=tmp_path / "other")) != signing_secret(settings)

    settings.secret_file.chmod(0o644)
    with pytest.raises(InvalidInput, match="chmod 600"):
        signing_secret(settings)


async def test_a_providers_token_must_have_its_issuer_audience_and_key(engine, provider):
    provider.published = ["old", "new"]
    async with provider.serving(engine) as server:
        assert (await viewer(server, provider.token()))["identity"] == {"id": "alice"}
        for reason, token in [
            ("issuer", provider.token(iss=provider.url + "/other")),
            ("iss", provider.token(iss=None)),
            ("Audience", provider.token(aud="another-service")),
            ("aud", provider.token(aud=None)),
            ("refused", provider.token("new", kid="old")),
            ("refused", provider.token("old", kid="new")),
            ("algorithm", jwt.encode(claims(iss=provider.url, aud="paraph"), SIGNING_KEY)),
        ]:
            with refused("UNAUTHENTICATED", reason):
                await viewer(server, token)


async def test_claims_can_be_those_of_keycloak_or_entra(engine, provider):
    async with provider.serving(
        engine,
        oidc_subject_claim="oid",
        oidc_tenant_claim="https://example.com/org",
        oidc_roles_claim="resource_access.paraph.web.roles",
    ) as server:
        own = {"oid": "u-1", "resource_access": {"paraph.web": {"roles": ["auditor"]}}}
        token = provider.token(roles=["admin"], **own, **{"https://example.com/org": "acme"})
        assert await viewer(server, token) == {
            "identity": {"id": "u-1"},
            "tenant": "acme",
            "roles": ["auditor"],
        }
        with refused("UNAUTHENTICATED", "example.com/org"):
            await viewer(server, provider.token(**own))


async def test_keys_rotate_without_a_restart(engine, provider):
    async with provider.serving(engine) as server:
        old = provider.token("old")
        await viewer(server, old)
        provider.published = ["old", "new"]
        provider.clock.moment += FETCH_PAUSE
        await viewer(server, provider.token("new"))

        provider.published = ["new"]
        provider.clock.moment += KEYS_LAST
        with refused("UNAUTHENTICATED", "does not publish"):
            await viewer(server, old)


async def test_unknown_keys_cause_one_fetch_and_hold_up_nobody_else(engine, provider):
    async with provider.serving(engine) as server:
        await viewer(server, provider.token())
        provider.clock.moment += FETCH_PAUSE
        provider.answering.clear()
        provider.asked.clear()
        strangers = asyncio.gather(
            *[server.client(token=provider.token(kid=f"k{n}")).post(VIEWER) for n in range(10)]
        )
        await provider.asked.wait()
        assert await viewer(server, provider.token(sub="bob"))
        provider.answering.set()
        assert {a["errors"][0]["extensions"]["code"] for a in await strangers} == {
            "UNAUTHENTICATED"
        }
        assert provider.fetches == 2


async def test_while_the_provider_is_down_known_keys_serve_and_others_are_unavailable(
    engine, provider
):
    async with provider.serving(engine) as server:
        await viewer(server, provider.token())
        provider.published = None
        provider.clock.moment += KEYS_LAST
        assert await viewer(server, provider.token(sub="bob"))
        with refused("UNAVAILABLE"):
            await viewer(server, provider.token("new"))


async def test_keys_at_a_given_address_need_no_discovery(engine, provider):
    issuer = f"{provider.url}/elsewhere"
    oidc = {"oidc_issuer": issuer, "oidc_audience": "paraph", "oidc_client_id": "console"}
    async with serving(engine, oidc_jwks_url=f"{provider.url}/keys", **oidc) as server:
        policy = (await server.get("/")).headers["content-security-policy"]
        assert policy.endswith(f"connect-src 'self' {provider.url}")
        assert await viewer(server, provider.token(iss=issuer))


@pytest.mark.parametrize("keys_are_given", [False, True])
async def test_the_console_may_connect_to_the_provider(engine, provider, keys_are_given):
    oidc = {"oidc_issuer": provider.url, "oidc_audience": "paraph", "oidc_client_id": "console"}
    oidc |= {"oidc_jwks_url": f"{provider.url}/keys"} if keys_are_given else {}
    async with serving(engine, **oidc) as server:
        policy = (await server.get("/")).headers["content-security-policy"]
        assert policy.endswith(f"connect-src 'self' {provider.url} https://tokens.example.com")
        assert (await server.get("/console/config.json")).json()["oidc"] == {
            "issuer": provider.url,
            "clientId": "console",
            "scope": "openid profile",
            "audience": "paraph",
        }
