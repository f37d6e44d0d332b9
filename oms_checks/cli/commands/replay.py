"""`oms replay`."""

from pathlib import Path

import click

from oms_checks.cli.output import PATH, json_option, paint, project_argument, python_option, show
from oms_checks.cli.progress import showing_progress
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.fields import drop_empty
from oms_checks.core.records.runs import CounterexampleReplay
from oms_checks.core.text import printable
from oms_checks.metamorphic import counterexample as engine
from oms_checks.metamorphic.settings import RelationSettings
from oms_checks.project.folder import Project
from oms_checks.render.text import finding_lines, label


@click.command()
@click.argument("counterexample", type=PATH)
@project_argument
@python_option
@json_option
def replay(counterexample: Path, project: str, python: str | None, as_json: bool) -> int:
    """Run a project's pipeline on a counterexample that `oms verify --shrink` saved.

    Exit code: 1 if the relation is still broken on those features, 0 if it holds, 2 if it cannot
    be told.
    """
    opened = Project(project)
    with showing_progress():
        outcome = engine.replay(opened, counterexample, RelationSettings(python))
    fields: CounterexampleReplay = {
        "schema": "oms-replay/v1",
        "status": outcome.status,
        "code": outcome.code,
        "message": outcome.message,
        "fix": outcome.fix or "",
        "data": dict(outcome.data),
    }
    record = opened.redactor.document(jsonable(drop_empty(fields, "fix")))
    name = printable(f" metamorphic.{outcome.data['relation_id']}, on the counterexample's rows")
    lines = map(printable, finding_lines(record, project))
    show(record, "\n".join([paint(label(outcome.status), outcome.status) + name, *lines]), as_json)
    return int(bool(outcome.code))
