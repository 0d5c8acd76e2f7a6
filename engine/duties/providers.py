"""The providers that an agent's `model` can name, and the key that each request carries."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from paraph.engine.directory.file import DirectoryFile
from paraph.engine.errors import SetupError, did_you_mean

if TYPE_CHECKING:
    from pydantic_ai.models import Model

NO_KEY = "none"  # a local server needs none, but the clients insist on one


class Endpoint(NamedTuple):
    provider: str
    model: str
    base_url: str | None
    key: str

    def connect(self) -> "Model":
        """It blocks: the first import takes a second or two."""
        import pydantic_ai

        # The banner would write to the server's log, and start a daily check for updates.
        pydantic_ai.BANNER_ENABLED = False
        return PROVIDERS[self.provider](self)


def _openai(endpoint: Endpoint) -> "Model":
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    # The queue does the retrying.
    client = AsyncOpenAI(base_url=endpoint.base_url, api_key=endpoint.key, max_retries=0)
    return OpenAIChatModel(endpoint.model, provider=OpenAIProvider(openai_client=client))


def _anthropic(endpoint: Endpoint) -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(base_url=endpoint.base_url, api_key=endpoint.key, max_retries=0)
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))


PROVIDERS: dict[str, Callable[[Endpoint], "Model"]] = {"openai": _openai, "anthropic": _anthropic}


def endpoint_of(
    agent_id: str, model: str, base_url: str | None, api_key_env: str | None
) -> Endpoint:
    """A provider's own key goes to another `base_url` only if `api_key_env` names it."""

    def fault(message: str) -> SetupError:
        return SetupError(f"The agent '{agent_id}' {message}")

    provider, _, name = model.partition(":")
    if provider not in PROVIDERS or not name.strip():
        hint = "" if provider in PROVIDERS else did_you_mean(provider, PROVIDERS)
        raise fault(
            f"has the model '{model}'. Write anthropic:NAME, or openai:NAME for OpenAI and for "
            f"any server with its API.{hint}"
        )
    if not (find_spec("pydantic_ai") and find_spec(provider)):
        raise fault("has a model, which needs Paraph's extra `agents`. Install it.")
    if base_url and not base_url.startswith(("http://", "https://")):
        raise fault("needs a `base_url` that starts with http:// or https://.")
    variable = api_key_env or (None if base_url else f"{provider.upper()}_API_KEY")
    key = os.environ.get(variable, "").strip() if variable else NO_KEY
    if not key:
        # The value is not quoted: it may be the key itself, put there by mistake.
        where = "the variable that its `api_key_env` names" if api_key_env else variable
        raise fault(f"has no key. Set {where}.")
    return Endpoint(provider, name.strip(), base_url or None, key)


def check_agents(file: DirectoryFile) -> None:
    """So that the operator hears of a fault at start, and not through an escalated task."""
    for agent_id, entry in file.identities.items():
        if entry["model"] and entry["active"]:
            endpoint_of(agent_id, entry["model"], entry["base_url"], entry["api_key_env"])
