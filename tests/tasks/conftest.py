import pytest

from tests.servers import serving_app
from tests.tasks.provider import Provider


@pytest.fixture
async def provider(monkeypatch):
    """Each provider's own address leads here too, so no test can reach a real one."""
    provider = Provider()
    async with serving_app(provider) as server:
        provider.urls = {"openai": f"{server.url}/v1", "anthropic": server.url}
        for name, url in provider.urls.items():
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", url)
            monkeypatch.setenv(f"{name.upper()}_API_KEY", f"key-for-{name}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield provider
