"""`oms suggest`."""

import textwrap
from dataclasses import asdict
from itertools import groupby

import click
import yaml

from oms_checks.authoring import suggest as engine
from oms_checks.cli.output import json_option, project_argument, show
from oms_checks.core.findings import Json
from oms_checks.core.records.authoring import Suggestions
from oms_checks.core.text import printable
from oms_checks.project.folder import Project


@click.command()
@project_argument
@json_option
def suggest(project: str, as_json: bool) -> None:
    """Propose metamorphic relations and expectations for a project.

    It prints YAML to choose from, with the reason for each entry and the case in which it must not
    be declared. It runs nothing, changes nothing, and never fills in an expected value.
    """
    opened = Project(project)
    found = opened.redactor.document([asdict(item) for item in engine.suggest(opened)])
    nothing = "# Nothing to suggest: no output can be read, or all that suits is declared."
    text = "\n".join(_lines(found)) if found else nothing
    show(Suggestions(schema=engine.SCHEMA, suggestions=found), text, as_json)


def _lines(found: list[Json]) -> list[str]:
    lines = ["# Copy what suits into project.yaml, and replace each TODO.", "validation:"]
    for section, items in groupby(found, lambda item: item["section"]):
        lines.append(f"  {section}:")
        for item in items:
            for note in (f"Why: {item['reason']}", f"Not for: {item['counterexample']}"):
                lines += (f"    # {line}" for line in textwrap.wrap(printable(note), 94))
            text = yaml.safe_dump(
                [item["entry"]], sort_keys=False, default_flow_style=None, width=200
            )
            lines.append(textwrap.indent(text, "    "))
    return lines
