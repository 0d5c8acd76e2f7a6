"""An OIDC provider's signing keys, kept current without ever blocking the event loop."""

import asyncio
import logging
from typing import Any

import httpx
import jwt

from paraph.engine.clock import SECOND, Clock
from paraph.engine.errors import Unavailable

logger = logging.getLogger(__name__)

KEYS_LAST = 300 * SECOND  # a withdrawn key stops working within this time
FETCH_PAUSE = 10 * SECOND  # however many tokens name an unknown key
FETCH_SECONDS = 5


class Provider:
    def __init__(self, issuer: str, jwks_url: str | None, clock: Clock) -> None:
        self.issuer = issuer
        self.current_until = 0
        self._jwks_url = jwks_url
        self._clock = clock
        self._discovered: dict[str, Any] | None = None
        self._keys: list[dict[str, Any]] = []
        self._next_fetch = self._next_discovery = 0
        self._failing = False
        self._lock, self._discovering = asyncio.Lock(), asyncio.Lock()

    async def key(self, key_id: object, algorithm: str) -> jwt.PyJWK:
        if not self._find(key_id) or self._clock.now() >= self.current_until:
            await self._refresh(wait=not self._find(key_id))
        if found := self._find(key_id):
            return jwt.PyJWK(found, found.get("alg", algorithm))
        if self._failing:
            raise Unavailable("The sign-in provider's keys cannot be fetched. Try again shortly.")
        raise jwt.InvalidTokenError("It is signed with a key that the provider does not publish")

    async def addresses(self) -> list[str]:
        """Where a browser that signs in makes requests. Keys at a given URL never wait for this."""
        async with self._discovering:
            if self._discovered is None and self._clock.now() >= self._next_discovery:
                try:
                    async with asyncio.timeout(FETCH_SECONDS):
                        await self._discover()
                except Exception as error:
                    logger.warning("Could not read the addresses of %s: %r", self.issuer, error)
                    self._next_discovery = self._clock.now() + FETCH_PAUSE
        endpoint = (self._discovered or {}).get("token_endpoint")
        return [self.issuer, endpoint] if isinstance(endpoint, str) else [self.issuer]

    def _find(self, key_id: object) -> dict[str, Any] | None:
        if key_id is None and len(self._keys) == 1:
            return self._keys[0]
        return next((key for key in self._keys if key.get("kid") == key_id), None)

    async def _refresh(self, *, wait: bool) -> None:
        if self._lock.locked() and not wait:
            return
        async with self._lock:
            if self._clock.now() < self._next_fetch:
                return
            try:
                async with asyncio.timeout(FETCH_SECONDS):
                    self._keys = await self._fetch()
            except Exception as error:  # whatever the provider answered, the known keys still serve
                self._failing = True
                logger.warning("Could not fetch the keys of %s: %r", self.issuer, error)
            else:
                self._failing = False
                self.current_until = self._clock.now() + KEYS_LAST
            self._next_fetch = self._clock.now() + FETCH_PAUSE
            self.current_until = max(self.current_until, self._next_fetch)

    async def _fetch(self) -> list[dict[str, Any]]:
        url = self._jwks_url or (await self._discover())["jwks_uri"]
        return [key for key in (await _get(url))["keys"] if key.get("use", "sig") == "sig"]

    async def _discover(self) -> dict[str, Any]:
        self._discovered = await _get(self.issuer.rstrip("/") + "/.well-known/openid-configuration")
        return self._discovered


async def _get(url: str) -> dict[str, Any]:
    # Making a client reads the certificate store from disk.
    async with await asyncio.to_thread(httpx.AsyncClient) as client:
        return dict((await client.get(url)).raise_for_status().json())
