"""The secret that signs Paraph's own tokens, and the making of them."""

import logging
import os
import secrets
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import jwt
from pydantic import SecretStr

from paraph.engine.errors import InvalidInput
from paraph.settings import Settings, strong_secret

logger = logging.getLogger(__name__)


def signing_secret(settings: Settings) -> str | None:
    """None where only an OIDC provider's tokens count."""
    if settings.jwt_secret:
        return settings.jwt_secret.get_secret_value()
    return None if settings.oidc_issuer else _kept_secret(settings.secret_file)


def secret_key(secret: str) -> jwt.Key:
    return jwt.Key.from_secret(secret, "HS256")


def issue_token(
    secret: str,
    identity_id: str,
    *,
    roles: Iterable[str] = (),
    tenant: str = "default",
    seconds: float = 3600,
    audience: str | None = None,
) -> str:
    expires = int(time.time() + seconds)
    claims = {"sub": identity_id, "exp": expires, "tenant": tenant, "roles": sorted(roles)}
    return jwt.encode(claims | ({"aud": audience} if audience else {}), secret_key(secret))


def _kept_secret(path: Path) -> str:
    try:
        if not path.exists():
            _make_secret(path)
        if os.name == "posix" and path.stat().st_mode & 0o077:
            raise ValueError(f"Others can read or change the secret. Run: chmod 600 {path}")
        return strong_secret(SecretStr(path.read_text().strip())).get_secret_value()
    except OSError as error:
        remedy = "Set PARAPH_SECRET_FILE or PARAPH_JWT_SECRET."
        raise InvalidInput.at(str(path), f"{error.strerror}. {remedy}") from None
    except ValueError as error:
        raise InvalidInput.at(str(path), str(error)) from None


def _make_secret(path: Path) -> None:
    # The draft is private from the start, and linking it is atomic and never overwrites: of
    # processes that start together, one wins and all read its whole secret.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".secret") as draft:
        draft.write(secrets.token_hex(32) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
            logger.warning("Made a new secret for tokens in %s.", path.resolve())
