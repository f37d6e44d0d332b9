"""Read the values of declared parameters from a command line and an environment."""

import argparse
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from oms_checks.core.errors import OmsError
from oms_checks.manifest.processing import Parameter
from oms_checks.manifest.rules import parameter_problems
from oms_checks.project.folder import Project


def bound_values(
    project: Project, argv: list[str], environment: Mapping[str, str]
) -> dict[str, Any]:
    """Each parameter's value. Arguments that bind no parameter are left to the pipeline."""
    if problems := parameter_problems(project.manifest):
        raise OmsError(f"{problems[0].place}: {problems[0].text}", fix="correct the parameter")
    parameters = project.document.runtime.implementation.parameters
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    arguments = [item.binding.argument for item in parameters if item.binding.argument]
    for argument in arguments:
        parser.add_argument(argument, dest=argument)
    given = vars(parser.parse_known_args(_attached(argv, arguments))[0])
    values = {}
    for item in parameters:
        variable = environment.get(item.binding.environment or "")
        text = given.get(item.binding.argument or "", variable)
        values[str(item.id)] = item.canonical if text is None else parse_value(item, text)
    return values


def binding(project: Project, values: Mapping[str, Any]) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables that give parameters these values."""
    argv, environment = [], {}
    for item in project.document.runtime.implementation.parameters:
        if item.id in values:
            value = values[str(item.id)]
            text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
            if item.binding.argument:
                argv += [item.binding.argument, text]
            else:
                environment[str(item.binding.environment)] = text
    return argv, environment


def _attached(argv: list[str], arguments: list[str]) -> list[str]:
    """`--area -74,40,-73,41` as one word, or argparse would take the value for an option."""
    words: list[str] = []
    for word in argv:
        if words and words[-1] in arguments:
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def parse_value(parameter: Parameter, text: str) -> Any:
    if parameter.type == "string":
        return text
    for kind in (int, float) if parameter.type == "number" else (int,):
        with suppress(ValueError):
            if math.isfinite(value := kind(text)):
                return value
    fix = f"give a value of type {parameter.type}"
    raise OmsError(f"parameter {parameter.id} cannot be {text!r}", fix=fix)
