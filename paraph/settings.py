"""The operator's settings: see docs/reference/settings.md."""

import dataclasses
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    DirectoryPath,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from paraph.engine.errors import InvalidInput, Problem, did_you_mean
from paraph.engine.limits import Limits

PREFIX = "PARAPH_"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
SECRET_BYTES = 32  # RFC 7518 asks for a key as long as the hash


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _provider_url(url: str) -> str:
    parts = urlsplit(url)
    local = parts.scheme == "http" and parts.hostname in LOOPBACK
    if not (local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("Give an https:// address. Plain http:// is for loopback only.")
    return url


def _origin(origin: str) -> str:
    from strawberry.http.websocket_origin import normalize_allowed_origins  # slow to import

    try:
        (normal,) = normalize_allowed_origins([origin])
    except ValueError:
        raise ValueError(f"'{origin}' is not an origin such as https://app.example.com.") from None
    return normal


def strong_secret(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value()
    if len(text.encode()) < SECRET_BYTES or len(set(text)) < 8:
        raise ValueError(
            f"The secret could be guessed. Use {SECRET_BYTES} or more random characters,"
            " as from `openssl rand -hex 32`."
        )
    return secret


def _rule_order(text: str) -> str:
    places = _split(text.lower())
    if sorted(places) != ["global", "local", "plugin"]:
        raise ValueError("List local, global and plugin, in the order of the search.")
    return ",".join(places)


class WebhookSetting(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str
    secret: str = Field(repr=False)
    events: tuple[str, ...] = ("inbox", "process")
    tenant: str | None = None


CommaSeparated = BeforeValidator(_split)
ProviderUrl = Annotated[str, AfterValidator(_provider_url)]


class Settings(BaseSettings):
    """Arguments win over `PARAPH_*` variables, and those over the defaults."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        hide_input_in_errors=True,
        frozen=True,
    )

    db: str = Field("sqlite:///paraph.db", repr=False)
    schemes: DirectoryPath | None = None
    directory: FilePath | None = None
    plugin: Annotated[list[str], NoDecode, CommaSeparated] = []
    rules: FilePath | None = None
    rule_order: Annotated[str, AfterValidator(_rule_order)] = "local,global,plugin"
    wake_up_url: str | None = Field(None, repr=False)
    poll_seconds: Annotated[float, Field(gt=0)] = 1
    webhooks: list[WebhookSetting] = []
    limits: Limits = Limits()

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    workers: Annotated[int, Field(ge=1)] = 1
    origins: Annotated[list[Annotated[str, AfterValidator(_origin)]], NoDecode, CommaSeparated] = []
    shutdown_seconds: Annotated[int, Field(ge=0)] = 20
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda text: text.lower())
    ] = "info"

    jwt_secret: Annotated[SecretStr, AfterValidator(strong_secret)] | None = None
    jwt_audience: str | None = None
    secret_file: Path = Path("paraph.secret")

    oidc_issuer: ProviderUrl | None = None
    oidc_audience: str | None = None
    oidc_jwks_url: ProviderUrl | None = None
    oidc_subject_claim: str = "sub"
    oidc_tenant_claim: str = "tenant"
    oidc_roles_claim: str = "roles"
    oidc_client_id: str | None = None
    oidc_scope: str = "openid profile"

    @field_validator("limits")
    @classmethod
    def _limits_are_positive(cls, limits: Limits) -> Limits:
        for name, value in dataclasses.asdict(limits).items():
            if not value > 0:
                raise ValueError(f"{variable('limits', name)} must be above 0.")
        return limits

    @model_validator(mode="after")
    def _provider_is_whole(self) -> Self:
        wanted = any(name.startswith("oidc_") for name in self.model_fields_set)
        if wanted and not (self.oidc_issuer and self.oidc_audience):
            raise ValueError("OIDC needs both PARAPH_OIDC_ISSUER and PARAPH_OIDC_AUDIENCE.")
        return self


def variable(*path: object) -> str:
    return PREFIX + "_".join(map(str, path)).upper()


def variables() -> list[str]:
    plain = [variable(name) for name in Settings.model_fields if name != "limits"]
    return plain + [variable("limits", field.name) for field in dataclasses.fields(Limits)]


def read_settings(kind: type[Settings] = Settings, /, **flags: Any) -> Settings:
    """The settings from the flags that were given and from the environment."""
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    try:
        return kind(**given)
    except SettingsError as error:
        field = str(error).split('"')[1]
        raise InvalidInput.at(variable(field), f"It is not JSON: {error.__cause__}.") from None
    except ValidationError as error:
        problems = []
        for fault in error.errors():
            path, message = fault["loc"], fault["msg"].removeprefix("Value error, ")
            if fault["type"].startswith("path_not"):
                message = _wrong_path(Path(fault["input"]), fault["type"] == "path_not_file")
            if fault["type"] == "unexpected_keyword_argument":
                message = f"There is no such limit.{did_you_mean(variable(*path), variables())}"
            name = f"--{path[0]}" if path and path[0] in given else variable(*path[:1])
            if len(path) > 1:
                name = (
                    variable(*path)
                    if path[0] == "limits"
                    else ".".join(map(str, [name, *path[1:]]))
                )
            problems.append(Problem(name if path else "", message))
        raise InvalidInput(problems) from None


def _wrong_path(path: Path, wants_file: bool) -> str:
    if wants_file and path.is_dir():
        return f"{path} is a folder. Give a file."
    if not wants_file and path.is_file():
        return f"{path} is a file. Give the folder that holds it."
    return f"There is no {'file' if wants_file else 'folder'} {path}."


def misspelt_variables() -> list[str]:
    """Warnings only: orchestrators and tests set variables with our prefix too."""
    known = [name.removeprefix(PREFIX) for name in variables()]
    unknown = [name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX)]
    hints = {name: did_you_mean(name, known) for name in unknown if name not in known}
    return [
        f"{PREFIX}{name} is not a setting." + hint.replace(" '", f" '{PREFIX}")
        for name, hint in hints.items()
        if hint and not name.startswith("TEST_")
    ]
