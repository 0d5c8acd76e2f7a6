"""Who is calling: from a bearer token, unless the host has its own sign-in."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import jwt
from starlette.requests import HTTPConnection

from paraph.cache import Cache
from paraph.engine.access import Caller
from paraph.engine.clock import Clock
from paraph.engine.errors import Unauthenticated
from paraph.server.provider import Provider
from paraph.settings import Settings
from paraph.tokens import secret_key, signing_secret

PROVIDER_ALGORITHMS = [
    f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)
]
PROVIDER_ALGORITHMS.append("EdDSA")
CLOCK_SKEW_SECONDS = 60  # for a token made by a clock ahead of ours; expiry is exact
CACHE_BYTES = 16 * 1024 * 1024
ENTRY_BYTES = 700


class SignIn(NamedTuple):
    """A caller until `expires`, in seconds since 1970. Their subscriptions end then."""

    caller: Caller
    expires: float = math.inf


Authenticate = Callable[[HTTPConnection], Awaitable[Caller | SignIn | None]]


def expired() -> Unauthenticated:
    return Unauthenticated("The sign-in has expired. Get a new token.")


class Tokens:
    """The built-in `authenticate`. The clock is for the provider's keys; expiry is real time."""

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self._settings = settings
        secret = signing_secret(settings)
        self._secret = secret_key(secret) if secret else None
        self._clock = clock or Clock()
        issuer = settings.oidc_issuer
        self.provider = Provider(issuer, settings.oidc_jwks_url, self._clock) if issuer else None
        # Each with the moment when it must be verified again, as its key may be withdrawn.
        self._verified: Cache[str, tuple[SignIn, float]] = Cache(CACHE_BYTES)

    async def __call__(self, connection: HTTPConnection) -> SignIn:
        header = ""
        for name, value in connection.scope["headers"]:
            if name == b"authorization":
                header = value.decode("latin-1")
        known = self._verified.get(header)
        if known is None or self._clock.now() >= known[1]:
            known = self._verified.put(
                header, await self._verify(header), ENTRY_BYTES + len(header)
            )
        return known[0]

    async def _verify(self, header: str) -> tuple[SignIn, float]:
        kind, _, token = header.strip().partition(" ")
        if kind.lower() != "bearer" or not (token := token.strip()):
            raise Unauthenticated("Send a token, as `Authorization: Bearer <token>`.")
        settings = self._settings
        try:
            signed = jwt.get_unverified_header(token)
            algorithm = signed.get("alg")
            if self._secret and algorithm == "HS256":
                claims = _decode(token, self._secret, algorithm, settings.jwt_audience)
                return _sign_in(claims, "sub", "tenant", "roles"), math.inf
            if self.provider and algorithm in PROVIDER_ALGORITHMS:
                key = await self.provider.key(signed.get("kid"), algorithm)
                claims = _decode(
                    token, key, algorithm, settings.oidc_audience, settings.oidc_issuer
                )
                names = (
                    settings.oidc_subject_claim,
                    settings.oidc_tenant_claim,
                    settings.oidc_roles_claim,
                )
                return _sign_in(claims, *names), self.provider.current_until
            raise jwt.InvalidTokenError("This server does not accept its signing algorithm")
        except jwt.ExpiredSignatureError:
            raise expired() from None
        except jwt.PyJWTError as error:
            raise Unauthenticated(f"The token is refused. {str(error).rstrip('.')}.") from None


def _decode(
    token: str,
    key: jwt.Key | jwt.PyJWK,
    algorithm: str,
    audience: str | None,
    issuer: str | None = None,
) -> dict[str, Any]:
    return jwt.decode(
        token,
        key,
        [algorithm],
        options={"require": ["exp"], "enforce_minimum_key_length": True},
        audience=audience,
        issuer=issuer,
        leeway=CLOCK_SKEW_SECONDS,
    )


def _sign_in(claims: dict[str, Any], subject: str, tenant: str, roles: str) -> SignIn:
    identity_id = _claim(claims, subject)
    tenant_id = _claim(claims, tenant)
    # Where the operator names a claim, a token without it must not fall into the default tenant.
    if tenant_id is None and tenant == "tenant":
        tenant_id = "default"
    for name, value in (subject, identity_id), (tenant, tenant_id):
        if not (isinstance(value, str) and value and "\0" not in value):
            raise jwt.InvalidTokenError(f"Its claim '{name}' must be text")
    held = _claim(claims, roles) or []
    held = held.split() if isinstance(held, str) else held
    if not (isinstance(held, list) and all(isinstance(role, str) for role in held)):
        raise jwt.InvalidTokenError(f"Its claim '{roles}' must be a list of names")
    return SignIn(Caller(identity_id, tenant_id, frozenset(held)), float(claims["exp"]))


def _claim(claims: Any, path: str) -> Any:
    """Dots lead into nested claims, but a name may hold dots itself, as a URL does."""
    if not isinstance(claims, dict):
        return None
    if path in claims:
        return claims[path]
    inner = (
        _claim(value, path.removeprefix(f"{name}."))
        for name, value in claims.items()
        if path.startswith(f"{name}.")
    )
    return next((found for found in inner if found is not None), None)


async def signed_in(authenticate: Authenticate, connection: HTTPConnection) -> SignIn:
    found = await authenticate(connection)
    if found is None:
        raise Unauthenticated("Sign in first.")
    sign_in = found if isinstance(found, SignIn) else SignIn(found)
    if sign_in.expires <= time.time():
        raise expired()
    return sign_in
