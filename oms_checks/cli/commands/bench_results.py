"""`oms bench report`, `audit`, `judge`, `calibrate` and `reviews`."""

from collections import Counter
from pathlib import Path

import click

from oms_checks.cli.destinations import write
from oms_checks.cli.output import (
    FILE,
    PATH,
    json_option,
    output_option,
    print_lines,
    print_text,
    show,
)
from oms_checks.cli.progress import showing_progress
from oms_checks.core.digests import file_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, write_atomically
from oms_checks.core.text import is_present, listing
from oms_checks.evaluation.bench import outcomes, publishing, reporting
from oms_checks.evaluation.bench.audit import audit_study
from oms_checks.evaluation.bench.costs import Prices
from oms_checks.evaluation.bench.judging import calibration
from oms_checks.evaluation.bench.judging.judge import judge_trials
from oms_checks.evaluation.bench.reviews import compare_rounds
from oms_checks.evaluation.bench.study import STUDY_FILE, Study
from oms_checks.evaluation.bench.tasks import TaskSet
from oms_checks.manifest.typed import read_model
from oms_checks.render.evaluation.bench.page import render_page
from oms_checks.render.evaluation.bench.text import (
    audit_text,
    calibration_text,
    report_text,
    reviews_text,
)

TASKS = "sources/tasks"
study_argument = click.argument("study", type=PATH, default=".")


@click.command()
@click.argument("source", metavar="[STUDY | FILE.csv]", type=PATH, default=".")
@click.option(
    "--control", metavar="ARM", help="For a CSV file. By default plain, or its first arm."
)
@click.option(
    "--prices", type=FILE, help="Cost the runs at these prices, and leave the study's report."
)
@click.option("--html", type=FILE, help="Also write the page to this file.")
@output_option
@json_option
def report(
    source: Path,
    control: str | None,
    prices: Path | None,
    html: Path | None,
    output: Path | None,
    as_json: bool,
) -> int:
    """Compare the arms, paired by task. A study also gets report.json and report.html.

    FILE.csv has trial outcomes from elsewhere, in the columns task, arm and passed.

    Exit code: 1 if nothing could be paired.
    """
    is_study = source.is_dir() or source.name == STUDY_FILE
    if control if is_study else prices:
        raise click.UsageError("--control is for a CSV file, and --prices for a study.")
    if any(path and path.resolve() == source.resolve() for path in (html, output)):
        raise OmsError(f"{source} would be overwritten", fix="name another file")
    if not is_study:
        record = outcomes.report_of(source, control)
    elif prices:
        rates = read_model(prices, Prices, "prices", "benchmarks")
        record = reporting.from_ledger(Study.at(source).ledger.read(), rates)
    else:
        record = publishing.refresh(Study.at(source))
    for path, make in ((html, render_page), (output, json_bytes)):
        if path:
            write(path, make(record))
    if not is_study:
        publishing.track(
            record, source.name, file_digest(source), list(filter(None, [html, output]))
        )
    show(record, report_text(record), as_json)
    return int(not (record["paired_tasks"] or any(x["tasks"] for x in record["comparisons"])))


@click.command()
@study_argument
@click.option("--regrade", is_flag=True, help="Also grade each run again.")
@json_option
def audit(study: Path, regrade: bool, as_json: bool) -> int:
    """Recompute the report from the ledger, and check its hashes. Exit code: 1 on any change."""
    with showing_progress():
        record = audit_study(Study.at(study), regrade=regrade)
    show(record, audit_text(record), as_json)
    return int(not record["sound"])


@click.command()
@study_argument
@click.option("--retry", is_flag=True, help="Also ask again where there was no verdict.")
def judge(study: Path, retry: bool) -> None:
    """Ask the study's judge about each mandatory fact. This sends artifacts to its endpoint."""
    opened = Study.at(study)
    with showing_progress():
        counts = Counter(entry["verdict"] for entry in judge_trials(opened, retry=retry))
    record = publishing.refresh(opened)
    said = listing(f"{number} {verdict}" for verdict, number in sorted(counts.items())) or "none"
    title = "New verdicts on synthetic runs" if record["synthetic"] else "New verdicts"
    print_text(f"{title}: {said}.")
    if not all(item["publishable"] for item in record["judged"]):
        print_lines(f"They are unpublishable. Next: oms bench calibrate {study} --sheet FILE.csv")


@click.command()
@click.argument("source", metavar="[STUDY | FILE.csv]", type=PATH, default=".")
@click.option("--sheet", type=FILE, help="Write the blinded questions here, for a person to label.")
@click.option("--labels", type=FILE, help="That sheet, with its column `label` filled in.")
@click.option("--by", metavar="WHO", help="The person who labelled it.")
@json_option
def calibrate(
    source: Path, sheet: Path | None, labels: Path | None, by: str | None, as_json: bool
) -> int:
    """Compare a judge's verdicts with blinded human labels.

    FILE.csv has verdicts from elsewhere, in the columns verdict and label.

    Exit code: 1 if the judge is rejected.
    """
    if not (source.is_dir() or source.name == STUDY_FILE):
        record = calibration.calibrate_file(source)
    elif sheet and not labels:
        if sheet.exists():
            raise OmsError(f"{sheet} exists, and may hold labels", fix="name another file")
        write_atomically(sheet, calibration.sheet(Study.at(source)))
        print_lines(f"Wrote {sheet}. Have a person put yes or no in its column `label`.")
        return 0
    elif labels and by and is_present(by) and not sheet:
        record = calibration.calibrate(Study.at(source), labels, by)
        publishing.refresh(Study.at(source))
    else:
        raise click.UsageError("Give --sheet FILE; or --labels FILE and --by WHO.")
    show(record, calibration_text(record), as_json)
    return int(not record["accepted"])


@click.command()
@click.argument("rounds", nargs=-1, required=True, type=PATH)
@click.option("--tasks", "folder", type=PATH, help="Refuse ids that this task set lacks.")
@json_option
def reviews(rounds: tuple[Path, ...], folder: Path | None, as_json: bool) -> None:
    """Check, tally and compare review rounds: their files, or a folder of them."""
    record = compare_rounds(rounds, TaskSet.read(folder).tasks if folder else None)
    show(record, reviews_text(record), as_json)


COMMANDS = (report, audit, judge, calibrate, reviews)
