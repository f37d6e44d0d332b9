"""All that a program may rely on, a line each. `python -m tests.released.surface` prints it."""

import dataclasses
import inspect

import click

import oms_assets
from oms_checks import api, schemas
from oms_checks.checks.registry import all_checks
from oms_checks.cli import oms
from oms_checks.verify.failures import COMMON


def _parameters(name, function):
    yield name
    for number, item in enumerate(inspect.signature(function).parameters.values()):
        default = "required" if item.default is item.empty else repr(item.default)
        place = "keyword" if item.kind is item.KEYWORD_ONLY else number
        yield f"{name} {item.name} {place} {default}"


def _dagster():
    for name in oms_assets.__all__:
        label, value = f"dagster {name}", getattr(oms_assets, name)
        yield from _parameters(label, value) if inspect.isfunction(value) else [label]
        for part in vars(value).get("__annotations__", ()):
            if part[0] != "_":
                yield f"{label} field {part}"
        for part, member in vars(value).items():
            if part.startswith("get_"):
                yield from _parameters(f"{label}.{part}", member)


def _python():
    yield from _dagster()
    for name in api.__all__:
        label, value = f"python {name}", getattr(api, name)
        yield from _parameters(label, value) if inspect.isfunction(value) else [label]
        if dataclasses.is_dataclass(value):
            yield from _parameters(f"{label}()", value)
        for part, member in vars(value).items() if inspect.isclass(value) else ():
            if part[0] != "_":
                title = f"{label}.{part}"
                yield from _parameters(title, member) if inspect.isfunction(member) else [title]


def _commands(command, path):
    yield path
    for number, item in enumerate(x for x in command.params if isinstance(x, click.Argument)):
        yield f"{path} <{number}> {'required' if item.required else 'optional'}"
    for item in (x for x in command.params if isinstance(x, click.Option)):
        for flag in (*item.opts, *filter(None, [item.envvar and f"${item.envvar}"])):
            yield f"{path} {flag}" + " VALUE" * (not item.is_flag) + " required" * item.required
        yield from (f"{path} {item.opts[0]}={x}" for x in getattr(item.type, "choices", ()))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{path} {name}")


def _checks():
    for item in api.list_checks():
        yield f"check {item.name} {item.dimension}"
        needs = (
            x.name + " required" * x.required for x in item.parameters if x.name != "project_dir"
        )
        yield from (f"check {item.name} argument {text}" for text in needs)
    codes = (*COMMON, *(code for check in all_checks().values() for code in check.all_codes))
    yield from (f"code {code.name} {code.status}" for code in codes)


def lines():
    return sorted(
        {*_python(), *_commands(oms, "oms"), *_checks(), *(f"schema {x}" for x in schemas.ids())}
    )


if __name__ == "__main__":
    print(*lines(), sep="\n")
