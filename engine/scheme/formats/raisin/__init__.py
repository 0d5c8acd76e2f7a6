"""Reads RaisinDB flows."""

from paraph.engine.scheme.formats.raisin.flow import is_flow, read_flow

__all__ = ["is_flow", "read_flow"]
