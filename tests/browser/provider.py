"""A small OIDC provider that signs everyone in as Mona, and insists on PKCE."""

import hashlib
import secrets
import time
from base64 import urlsafe_b64encode
from urllib.parse import parse_qsl, urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.applications import Starlette
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse, RedirectResponse
from starlette.routing import Route

CLIENT = "console"


class Provider:
    def __init__(self):
        self.grants = []
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._codes, self._refresh_tokens = {}, {}
        routes = [
            Route("/.well-known/openid-configuration", self.discovery),
            Route("/keys", self.keys),
            Route("/authorize", self.authorize),
            Route("/token", self.token, methods=["POST"]),
        ]
        self.app = CORSMiddleware(Starlette(routes=routes), allow_origins=["*"])

    async def discovery(self, request):
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
        paths["jwks_uri"] = "keys"
        return JSONResponse({name: f"{request.base_url}{path}" for name, path in paths.items()})

    async def keys(self, request):
        key = jwt.algorithms.ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        return JSONResponse({"keys": [key]})

    async def authorize(self, request):
        asked, code = request.query_params, secrets.token_hex()
        assert (asked["client_id"], asked["code_challenge_method"]) == (CLIENT, "S256")
        self._codes[code] = asked
        answer = urlencode({"code": code, "state": asked["state"]})
        return RedirectResponse(f"{asked['redirect_uri']}?{answer}")

    async def token(self, request):
        form = dict(parse_qsl((await request.body()).decode()))
        self.grants.append(form["grant_type"])
        if form["grant_type"] == "refresh_token":
            asked, seconds = self._refresh_tokens.pop(form["refresh_token"]), 3600
        else:
            # The first token is about to expire, so the client must renew it.
            asked, seconds = self._codes.pop(form["code"]), 20
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert urlsafe_b64encode(digest).rstrip(b"=").decode() == asked["code_challenge"]
            assert form["redirect_uri"] == asked["redirect_uri"]
        issuer = str(request.base_url).rstrip("/")
        claims = {"iss": issuer, "aud": asked["audience"], "sub": "mona"}
        claims["exp"] = int(time.time()) + seconds
        token = jwt.encode(claims, jwt.Key.load(self._key, "ES256"))
        refresh_token = secrets.token_hex()
        self._refresh_tokens[refresh_token] = asked
        return JSONResponse(
            {"access_token": token, "expires_in": seconds, "refresh_token": refresh_token}
        )
