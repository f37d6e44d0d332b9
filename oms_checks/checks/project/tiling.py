"""A planned command for making vector tiles is the one that a reviewer expects."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator

from oms_checks.checks.registry import check
from oms_checks.checks.shared import PathArgs, value_at_key
from oms_checks.core.files import read_json
from oms_checks.core.findings import Code, Json, Outcome, Place, passed
from oms_checks.core.text import listing
from oms_checks.project.folder import Project

_FILTER = "--feature-filter"
_SWITCHES = {"--verbatim", "--drop-densest-as-needed", "--as-needed-per-tile", "--fast"}
_SHARED = f"--minimum-zoom --maximum-zoom --layer --output {_FILTER} --drop-densest-as-needed"
_OPTIONS = {
    "tippecanoe": _SHARED,
    "manby": f"{_SHARED} --as-needed-per-tile --fast",
    "tylertoo": "--min-zoom --max-zoom --layer-name --verbatim",
}


def _parts(command: Any) -> Json:
    """Its tool, its files in order, and each option. Raises ValueError if it is no such command."""
    if not (isinstance(command, list) and command and all(isinstance(x, str) for x in command)):
        raise ValueError("it is not a list of words")
    words = iter(command)
    if (tool := next(words)) not in _OPTIONS:
        raise ValueError(f"its tool is not one of {listing(_OPTIONS)}")
    parts: Json = {"the tool": tool, "the files": []}
    for word in words:
        option, equals, value = word.partition("=")
        if not word.startswith("-"):
            parts["the files"].append(word)
        elif option in parts or option not in _OPTIONS[tool].split():
            raise ValueError(f"{option} is repeated, or is not an option that we know for {tool}")
        elif option in _SWITCHES:
            if equals:
                raise ValueError(f"{option} takes no value")
            parts[option] = True
        else:
            value = value if equals else next(words, "")
            if not value or (value.startswith("-") and not equals):
                raise ValueError(f"{option} has no value")
            parts[option] = json.loads(value) if option == _FILTER else value
    return parts


def _is_a_command(command: list[str]) -> list[str]:
    _parts(command)
    return command


class CommandArgs(PathArgs):
    field: str
    expected: Annotated[list[str], AfterValidator(_is_a_command)]


NOT_JSON = Code.failure("json_invalid", "The plan is not JSON.")
INVALID = Code.failure("tiler_command_invalid", "It is not a command of a known tiler.")
MISMATCH = Code.failure("tiler_command_mismatch", "Its tool, files or options differ.")


@check(
    "tiling.command_matches",
    applies=None,
    planned="by name, with the expected command",
    codes=[NOT_JSON, INVALID, MISMATCH],
    manifest=False,
)
def command_matches(project: Project, args: CommandArgs) -> Outcome:
    """The command at the dotted `field` of a JSON file has the expected tool, files and options.

    Options may come in any order, and as `--name=value`. A feature filter is compared as JSON.

    Limits: the command is not run. We know the long options of tippecanoe, manby and tylertoo for
    zooms, layer names, the output, filters and thinning; any other option fails.
    """
    where = [Place(args.path, key=args.field)]
    try:
        command = read_json(project.file(args.path))
    except ValueError as error:
        message = f"{args.path} is not valid JSON: {error}"
        return NOT_JSON.found(message, fix="write the plan as JSON", where=args.where)
    try:
        planned = _parts(value_at_key(command, args.field.split(".")))
    except (ValueError, RecursionError) as error:
        fix = "write one command as a list of words, with each long option once"
        return INVALID.found(f"{args.field} is no tiler's command: {error}", fix=fix, where=where)
    expected = _parts(args.expected)
    different = [x for x in expected | planned if expected.get(x, ...) != planned.get(x, ...)]
    if different:
        message = f"{args.field} differs from the expected command in {listing(different)}"
        return MISMATCH.found(message, fix="plan the expected command", where=where)
    return passed(f"{args.field} is the expected {expected['the tool']} command")
