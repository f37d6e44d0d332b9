"""Bring a study's report up to date: its JSON and HTML files, and MLflow if that is configured."""

import os
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import BenchReport
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import shorten
from oms_checks.evaluation.bench import arms, reporting
from oms_checks.evaluation.bench.study import Study
from oms_checks.render.evaluation.bench.page import render_page

REPORT, PAGE = "report.json", "report.html"


def refresh(study: Study) -> BenchReport:
    arms.frozen_design(study.ledger.read())
    with study.ledger.locked() as entries:
        report = reporting.from_ledger(entries)
        write_atomically(study.root / REPORT, json_bytes(report))
        write_atomically(study.root / PAGE, render_page(report))
        track(
            report, study.root.name, entries[0]["sha256"], [study.root / REPORT, study.root / PAGE]
        )
    return report


def track(report: BenchReport, name: str, key: str, files: list[Path]) -> None:
    """One MLflow run for each `key`, whose metrics get a step for each state of the ledger."""
    if not (uri := os.environ.get("MLFLOW_TRACKING_URI")):
        return
    if not find_spec("mlflow"):
        raise OmsError(
            "MLFLOW_TRACKING_URI is set without MLflow", fix="install oms-verify[mlflow]"
        )
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    try:
        _log(uri, report, name, key, files)
    except Exception as error:  # MLflow raises its stores' own errors too
        cause = shorten(Redactor().text(" ".join(str(error).split())), 200)
        fix = "check MLFLOW_TRACKING_URI, then run `oms bench report` again"
        raise OmsError(
            f"the report is written, but MLflow did not take it: {cause}", fix=fix
        ) from None


def _log(uri: str, report: BenchReport, name: str, key: str, files: list[Path]) -> None:
    from mlflow import MlflowClient

    client, title = MlflowClient(uri), os.environ.get("MLFLOW_EXPERIMENT_NAME") or "oms-bench"
    if known := client.get_experiment_by_name(title):
        experiment = known.experiment_id
    else:  # beside a local database, and not in whichever folder is current
        database = Path(uri.removeprefix("sqlite:///")).resolve()
        beside = (
            database.with_name("mlartifacts").as_uri() if uri.startswith("sqlite:///") else None
        )
        experiment = client.create_experiment(title, beside)
    label = f"{name} (synthetic)" if report["synthetic"] else name
    earlier = client.search_runs([experiment], f"tags.oms_study = '{key}'")
    run = (earlier[0] if earlier else client.create_run(experiment, run_name=label)).info.run_id
    provenance = report["provenance"]
    ledger: Json = dict(provenance.get("ledger", {}))
    tags = {"oms_study": key, "synthetic": report["synthetic"]}
    tags |= {"provenance_known": provenance["known"], "ledger_head": ledger.get("head")}
    for tag, value in tags.items():
        client.set_tag(run, tag, str(value).lower())
    for metric, number in _metrics(report):
        step = ledger.get("lines", 0)
        client.log_metric(run, re.sub(r"[^\w./-]", "_", metric, flags=re.ASCII), number, step=step)
    for path in files:
        client.log_artifact(run, str(path))
    client.set_terminated(run)


def _metrics(report: BenchReport) -> Iterator[tuple[str, float]]:
    """What is unknown is left out, and so are the verdicts of a judge."""
    found: Json = {"excluded": len(report["excluded"])}
    for name, arm in report["arms"].items():
        found[f"arm/{name}"] = {key: arm[key] for key in ("rate", "scored", "interval", "pass_k")}
        found[f"arm/{name}"]["cost_usd"] = arm["cost"]["mean_usd"] if arm["cost"] else None
    for item in report["comparisons"]:
        found[f"effect/{item['arm']}"] = {k: item[k] for k in ("effect", "interval", "sign_flip_p")}
    for name, value in arms.flatten(found).items():
        if isinstance(value, list):
            yield from zip((f"{name}_low", f"{name}_high"), value, strict=True)
        elif value is not None:
            yield name, value
