"""Which values a caller may give at the start, with a command, and in an edit."""

from collections.abc import Collection, Iterator
from typing import Any

from paraph.engine.deployment import Deployment
from paraph.engine.errors import InvalidInput, Problem, did_you_mean
from paraph.engine.scheme.model import RESERVED_NAMES


def start_problems(deployment: Deployment, given: dict[str, Any]) -> list[Problem]:
    return [*edit_problems(deployment, given), *_missing(deployment.required, given)]


def edit_problems(deployment: Deployment, given: dict[str, Any]) -> list[Problem]:
    accepted = given if deployment.scheme.takes_any_parameter else deployment.declared
    return list(_problems(deployment, given, accepted, f"The scheme '{deployment.name}'"))


def command_inputs(deployment: Deployment, command: str, given: dict[str, Any]) -> dict[str, Any]:
    """The inputs with their defaults. Others are refused: an approver cannot change the amount."""
    inputs = deployment.command(command).inputs
    if not inputs and not given:
        return given
    values = {name: each.default for name, each in inputs.items() if each.default is not None}
    values |= given
    required = [name for name, each in inputs.items() if each.required]
    present = [name for name, value in values.items() if value is not None]
    refuse(
        [
            *_problems(deployment, values, inputs, f"The command '{command}'"),
            *_missing(required, present),
        ]
    )
    return values


def refuse(problems: list[Problem]) -> None:
    if problems:
        raise InvalidInput(problems[:100])


def value_problems(deployment: Deployment, name: str, value: Any) -> list[Problem]:
    path = f"parameters.{name}"
    if name in RESERVED_NAMES:
        return [Problem(path, f"'{name}' is one of the engine's own names. Use another.")]
    validator = deployment.validators.get(name)
    # A parameter that starts as null can be set back to it, whatever its type.
    if validator is None or (value is None and deployment.defaults.get(name, ...) is None):
        return []
    return validator.problems(value, path)


def _problems(
    deployment: Deployment, given: dict[str, Any], accepted: Collection[str], taker: str
) -> Iterator[Problem]:
    for name, value in given.items():
        if name in accepted or name in RESERVED_NAMES:
            yield from value_problems(deployment, name, value)
        else:
            hint = did_you_mean(name, accepted) or f" It takes: {', '.join(accepted) or 'nothing'}."
            yield Problem(f"parameters.{name}", f"{taker} does not take '{name}'.{hint}")


def _missing(required: list[str], given: Collection[str]) -> list[Problem]:
    return [
        Problem(f"parameters.{name}", "This is required.") for name in required if name not in given
    ]
