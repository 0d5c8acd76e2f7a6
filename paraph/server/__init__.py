"""HTTP, WebSocket and SSE around an engine."""
