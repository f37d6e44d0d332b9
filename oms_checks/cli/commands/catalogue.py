"""The check API as commands: `oms checks`, `check` and `api-info`."""

import json
from typing import Any

import click

from oms_checks.cli.commands.explain import complete_name
from oms_checks.cli.output import json_option, paint, print_error, show, show_error
from oms_checks.core.compatibility import CHECK_API_VERSION, CHECK_RESULT_SCHEMA
from oms_checks.core.records.catalogue import CheckMisuse
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import printable
from oms_checks.render.audits import result_lines
from oms_checks.render.tables import aligned
from oms_checks.verify import catalogue
from oms_checks.verify.by_name import run_check
from oms_checks.verify.catalogue import CheckAPIError


@click.command()
@json_option
def checks(as_json: bool) -> None:
    """List the checks that `oms check` can run, with their arguments."""
    record = catalogue.catalogue()
    table = []
    for item in record["checks"]:
        named = (p for p in item["parameters"] if p["name"] != "project_dir")
        arguments = " ".join(p["name"] if p["required"] else f"[{p['name']}]" for p in named)
        table.append([item["name"], arguments])
    lines = [*aligned(table), "", "`oms explain NAME` says what a check establishes."]
    show(record, "\n".join(lines), as_json)


@click.command()
@click.argument("name", shell_complete=complete_name)
@click.argument("workspace", default=".")
@click.option(
    "--arg", "pairs", multiple=True, metavar="KEY=VALUE", help="JSON, or else text. Repeatable."
)
@json_option
def check(name: str, workspace: str, pairs: tuple[str, ...], as_json: bool) -> int:
    """Run one check by name, on the project in WORKSPACE.

    Exit code: 1 if it failed; 2 for an unknown name or argument; else 0, also if it could not run.
    """
    try:
        if bad := [pair for pair in pairs if not pair.partition("=")[0] or "=" not in pair]:
            raise CheckAPIError(f"--arg {bad[0]!r} is not of the form KEY=VALUE")
        args = {key: _value(text) for key, text in (pair.split("=", 1) for pair in pairs)}
        record = run_check(name, workspace, args)
    except CheckAPIError as error:
        said = Redactor().text(str(error))
        misuse = CheckMisuse(
            schema=CHECK_RESULT_SCHEMA, status="not_testable", code="consumer_error", error=said
        )
        show_error(misuse, said, as_json)
        return 2
    fix = record["data"].get("fix")
    lines = result_lines(record["status"], name, record["code"], record["detail"], fix, paint)
    show(record, "\n".join(lines), as_json)
    return int(record["status"] == "failed")


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


@click.command("api-info")
@click.option(
    "--require-api", metavar="ID", help=f"The check API that you need, such as {CHECK_API_VERSION}."
)
@click.option("--min-version", metavar="X.Y.Z", help="The oldest openmapstack that will do.")
@click.option(
    "--require-check", multiple=True, metavar="NAME", help="A check that you need. Repeatable."
)
@json_option
def api_info(
    require_api: str | None, min_version: str | None, require_check: tuple[str, ...], as_json: bool
) -> int:
    """Say which API and which openmapstack version we provide.

    Exit code: 1 if a stated need is not met, 2 if the version is malformed.
    """
    record = catalogue.api_info()
    if require_api or min_version or require_check:
        try:
            record["negotiation"] = catalogue.negotiate(
                required_api=require_api or CHECK_API_VERSION,
                min_package_version=min_version,
                required_checks=require_check,
            )
        except CheckAPIError as error:
            print_error(str(error))
            return 2
    problems = record.get("negotiation", {}).get("problems", [])
    said = "{package} {own_version} matches openmapstack {matches[version]}: "
    said += "{check_api_version}, {checks} checks"
    lines = [said.format(**record), *(printable(f"Incompatible: {text}") for text in problems)]
    show(record, "\n".join(lines), as_json)
    return int(bool(problems))
