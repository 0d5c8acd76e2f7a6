"""Some tests need a program beside Python. They skip without it, except in CI."""

import os

import pytest


def need(found, what):
    if found:
        return
    if os.environ.get("PARAPH_TEST_NO_SKIP"):
        pytest.fail(f"{what} is not installed, and this run allows no skip")
    pytest.skip(f"{what} is not installed")
