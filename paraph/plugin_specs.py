"""Finds the Plugin that `module:attribute` or `file.py:attribute` names."""

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from paraph.engine.errors import InvalidInput, did_you_mean
from paraph.engine.plugins import Plugin


def load_plugin(spec: str) -> Plugin:
    def refusal(message: str) -> InvalidInput:
        return InvalidInput.at(f"--plugin {spec}", message)

    source, _, attribute = spec.rpartition(":")
    if not source or not attribute.isidentifier():
        raise refusal("Write it as module:attribute or file.py:attribute.")
    if source.endswith(".py") and not Path(source).is_file():
        raise refusal(f"There is no file {source}.")
    try:
        module = _import(source)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [each for each in frames if each.name == "<module>"]
        place = f" at {theirs[-1].filename}:{theirs[-1].lineno}" if theirs else ""
        text = " ".join(str(error).split())
        raise refusal(f"Importing it failed{place}: {type(error).__name__}: {text}") from None
    plugin = getattr(module, attribute, None)
    if not isinstance(plugin, Plugin):
        names = [name for name, value in vars(module).items() if isinstance(value, Plugin)]
        hint = did_you_mean(attribute, names)
        raise refusal(f"{source} has no paraph.Plugin named '{attribute}'.{hint}")
    return plugin


def _import(source: str) -> ModuleType:
    # As with `python file.py` and `python -m module`, a plugin can import its neighbours.
    if not source.endswith(".py"):
        sys.path.append(str(Path.cwd()))
        return importlib.import_module(source)
    path = Path(source).resolve()
    sys.path.append(str(path.parent))
    # A file may be named like a module that is loaded already, such as `email.py`.
    loaded = sys.modules.get(path.stem)
    if loaded and getattr(loaded, "__file__", None) == str(path):
        return loaded
    found = None if "." in path.stem or loaded else importlib.util.find_spec(path.stem)
    name = path.stem if found and found.origin == str(path) else f"paraph_plugin_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
