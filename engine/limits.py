"""How much one call may ask for. Each limit is a setting: see docs/reference/settings.md."""

from dataclasses import dataclass

KIB = 1024


@dataclass(frozen=True)
class Limits:
    request_bytes: int = 1024 * KIB
    parameter_bytes: int = 256 * KIB
    parameter_depth: int = 32
    id_length: int = 255
    text_length: int = 10_000
    scheme_size: int = 10_000
    expression_length: int = 4_000
    expression_depth: int = 32
    expression_steps: int = 100_000
    page_size: int = 200
    query_depth: int = 15
    query_nodes: int = 50_000
    automatic_steps: int = 1_000
    wait_identities: int = 10_000
    subscriptions: int = 100
    pending_writes: int = 10_000
    plugin_seconds: float = 10
    model_seconds: float = 60
    retention_days: float = 7
