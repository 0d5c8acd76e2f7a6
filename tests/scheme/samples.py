from pathlib import Path
from textwrap import dedent

import pytest

from paraph.engine.errors import InvalidScheme
from paraph.engine.scheme.load import load_scheme, scheme_files

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "paraph" / "demo"
EXAMPLES = scheme_files(DEMO / "schemes")
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)


class Names:
    """A scope over plain values."""

    max_steps = 100_000

    def __init__(self, **values):
        self.values = values

    def lookup(self, name):
        return self.values[name]

    def call(self, function, identity_or_group):
        return {"asked": [function, identity_or_group]}


def load(text, **options):
    source = dedent(text).lstrip("\n") if isinstance(text, str) else text
    return load_scheme(source, fallback_name="sample", **options)


def problems(text, **options):
    with pytest.raises(InvalidScheme) as refusal:
        load(text, **options)
    return refusal.value.problems
