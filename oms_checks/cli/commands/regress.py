"""`oms regress`, `oms promote` and `oms mutate`."""

import shlex
from pathlib import Path

import click

from oms_checks.cli.destinations import write
from oms_checks.cli.output import (
    FILE,
    FOLDER,
    PATH,
    json_option,
    output_form,
    output_option,
    print_json,
    print_text,
    project_argument,
    python_option,
    show,
)
from oms_checks.cli.progress import showing_progress
from oms_checks.core.files import json_bytes
from oms_checks.core.records.regression import HardenedCase, Hardening, Promotion
from oms_checks.core.text import SLUG, plural, printable
from oms_checks.evaluation.regression import mutants, promotion, scenario, suite
from oms_checks.metamorphic import counterexample
from oms_checks.project.folder import Project
from oms_checks.render.evaluation import regression as render
from oms_checks.render.evaluation.mutants import as_text
from oms_checks.render.tables import aligned

SCENARIOS = "sources/scenarios"


@click.command()
@click.argument("scenarios", type=PATH, default=SCENARIOS, envvar="OMS_SCENARIOS")
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="A case, a file or folder of cases, a score or a pinned check. Repeatable.",
)
@click.option(
    "--mode",
    "modes",
    multiple=True,
    type=click.Choice(["fixture", "visual", "agent"]),
    help="Repeatable. By default fixture and visual; visual needs QGIS and Chromium.",
)
@click.option("--arm", type=FILE, help="For mode agent: the record of the arm. It has no default.")
@click.option("--delivered", type=PATH, help="For mode agent: the folder of that arm's projects.")
@click.option(
    "--jobs", type=click.IntRange(1, 64), help="Processes. By default one a core, up to 4."
)
@click.option("--list", "listed", is_flag=True, help="Name the selected cases, and run nothing.")
@click.option("--strict", is_flag=True, help="Exit 1 also if a case could not be tested.")
@json_option
@click.option("--format", "form", type=click.Choice(["text", "json", "markdown"]))
@output_option
@click.option(
    "--summary",
    type=FILE,
    envvar="GITHUB_STEP_SUMMARY",
    help="Also add the Markdown to this file. Also read from GITHUB_STEP_SUMMARY.",
)
def regress(
    scenarios: Path,
    only: tuple[str, ...],
    modes: tuple[str, ...],
    arm: Path | None,
    delivered: Path | None,
    jobs: int | None,
    listed: bool,
    strict: bool,
    as_json: bool,
    form: str | None,
    output: Path | None,
    summary: Path | None,
) -> int:
    """Replay regression scenarios against the engine, and score them.

    SCENARIOS is a folder or one file; by default sources/scenarios, or OMS_SCENARIOS. Their
    projects' code is run, in copies.

    Exit code: 0 if every hard probe holds, 1 if one does not or a case is invalid, 2 if no case is
    selected or none could be tested.
    """
    form = output_form(as_json, form)
    chosen = tuple(map(scenario.Mode, modes)) or suite.DEFAULT_MODES
    if listed:
        cases = scenario.select(scenario.discover(scenarios), chosen, only, delivered)
        rows = [[x.name, x.score, x.pin.check if x.pin else None] for x in cases]
        print_text("\n".join(aligned([["CASE", "SCORE", "PINNED CHECK"], *rows])))
        return 0
    with showing_progress():
        record = suite.regress(
            scenarios, chosen, only, arm_file=arm, delivered=delivered, jobs=jobs
        )
    if form == "json":
        print_json(record)
    else:
        print_text(render.as_markdown(record) if form == "markdown" else render.as_text(record))
    if output:
        write(output, json_bytes(record))
    if summary:
        summary.parent.mkdir(parents=True, exist_ok=True)
        with summary.open("a", encoding="utf-8") as stream:
            stream.write(render.as_markdown(record) + "\n")
    return {"passed": 0, "warning": int(strict), "failed": 1}.get(record["status"], 2)


@click.command()
@project_argument
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="An output, a source, a defect or one mutant. Repeatable.",
)
@click.option("--rerun", is_flag=True, help="Also verify each survivor with a clean rerun.")
@python_option
@json_option
def mutate(
    project: str, only: tuple[str, ...], rerun: bool, python: str | None, as_json: bool
) -> None:
    """Ask whether a project's green report would have noticed if it were wrong.

    In copies, it drops, duplicates, shifts and relabels features, scales measures, swaps axes and
    tampers with sources, and verifies each. It lists what was caught, and what would catch the
    rest. The project is not changed, and its code runs only with --rerun.

    Exit code: 0 whatever survives, 2 if the project fails as it is.
    """
    with showing_progress():
        record = mutants.mutate(Project(project), only, rerun=rerun, python=python)
    show(record, as_text(record, project), as_json)


@click.command()
@click.argument("wrong", type=PATH)
@click.argument("healthy", type=PATH, required=False)
@click.option("--name", help="The case's name. By default that of WRONG's folder.")
@click.option(
    "--into",
    type=FOLDER,
    default=f"{SCENARIOS}/promoted",
    show_default=True,
    help="Where to make its folder.",
)
@click.option(
    "--why", default="Promoted from a real failure.", help="What is wrong, in a sentence."
)
@click.option("--project", type=PATH, help="A counterexample's project, if it has moved.")
@click.option(
    "--budget",
    type=click.FloatRange(0, 10**9),
    default=300,
    metavar="SECONDS",
    help="Time allowed for cutting the data down. Default 300.",
)
@click.option("--harden", is_flag=True, help="WRONG is a scenario: make its passing probes hard.")
@python_option
@json_option
def promote(
    wrong: Path,
    healthy: Path | None,
    name: str | None,
    into: Path,
    why: str,
    project: Path | None,
    budget: float,
    harden: bool,
    python: str | None,
    as_json: bool,
) -> int:
    """Turn a real failure into a regression scenario, with little data and no secrets.

    WRONG is a wrong project and HEALTHY its healthy twin. Or WRONG is a counterexample from
    `oms verify --shrink`, and HEALTHY, the mended project, is optional. Both pipelines are run
    many times, in copies. The scenario starts as a soft probe.
    """
    if harden:
        with showing_progress():
            done = promotion.harden(wrong)
        hardening = Hardening(schema=promotion.SCHEMA, probe="hard", hardened=done)
        show(hardening, "\n".join(map(_hardened, done)), as_json)
        return 0
    is_found = wrong.name == counterexample.RECORD or (wrong / counterexample.RECORD).is_file()
    opened = Project((project or counterexample.project_of(wrong)) if is_found else wrong)
    if not (is_found or healthy):
        raise click.UsageError("Give the healthy twin too: oms promote WRONG HEALTHY")
    label = name or (wrong if wrong.is_dir() else wrong.parent).resolve().name
    if not SLUG.fullmatch(label):
        raise click.UsageError(
            f"{label!r} is no name for a case; give --name in letters, digits and -"
        )
    twin = Project(healthy) if healthy else None
    request = promotion.PromotionRequest(
        opened, twin, wrong if is_found else None, into / label, why or label, budget, python
    )
    with showing_progress():
        record = promotion.promote(request)
    show(record, "\n".join(map(printable, _promoted(record))), as_json)
    return 0


def _hardened(item: HardenedCase) -> str:
    pin = ": {check} [{code}]".format(**item["expect"]) if item["expect"] else ""
    return printable(f"{item['case']} is now a hard probe{pin}")


def _promoted(record: Promotion) -> list[str]:
    path = shlex.quote(record["scenario"])
    lines = [f"Wrote {path}, a soft probe."]
    lines += (f"  {x['path']}: {x['now']:,} of {plural(x['was'], 'row')}" for x in record["layers"])
    lines += (f"  {name}: kept whole" for name in record["kept_whole"])
    if not record["finished"]:
        lines.append("Time ran out, so it could be smaller; allow more with --budget.")
    lines.append("Read the folder before you commit it: it holds real rows, under their licence.")
    if caught := record["caught_by"]:
        return [*lines, f"{caught[0]['check']} catches it. Next: oms promote --harden {path}"]
    return [*lines, f"No check catches it yet. Next: oms regress {path}"]
