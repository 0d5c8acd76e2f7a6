"""Alembic migrations. `opening` runs them when the engine starts."""
