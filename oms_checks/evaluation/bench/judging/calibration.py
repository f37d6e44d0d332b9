"""Hold a judge's verdicts against blinded human labels. Until then they are unpublishable."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

from oms_checks.core.digests import file_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import Agreement, Calibration, Judgement, LedgerLine
from oms_checks.evaluation.bench import sheets
from oms_checks.evaluation.bench.ledger import of_kind
from oms_checks.evaluation.bench.statistics import kappa
from oms_checks.evaluation.bench.study import Study

SCHEMA: Final = "oms-calibration/v1"
LEAST_LABELS, LEAST_OF_EACH, LEAST_KAPPA = 10, 3, 0.6


def _verdicts(study: Study) -> dict[str, Judgement]:
    """Those of the judge that was asked last, by item."""
    found = [x for x in of_kind(study.ledger.read(), "judgement") if x["verdict"] != "not_testable"]
    if not found:
        raise OmsError("the study has no verdicts", fix="run `oms bench judge` first")
    return {entry["item"]: entry for entry in found if entry["judge"] == found[-1]["judge"]}


def sheet(study: Study) -> bytes:
    """What the judge saw, without its verdict, the arm or the outcome. Ids are digests, so their
    order says nothing. A question that was asked twice is listed once."""
    columns: Final = ("item", "fact", "source_of_truth", "artifact")
    distinct = {x["prompt_sha256"]: x for _, x in sorted(_verdicts(study).items())}
    rows = [
        [*(entry[name] for name in columns), entry["picture"] or "", ""]
        for entry in sorted(distinct.values(), key=lambda entry: entry["item"])
    ]
    return sheets.csv_bytes([[*columns, "picture", "label"], *rows])


def calibrate(study: Study, labels: Path, by: str) -> Calibration:
    verdicts, pairs = _verdicts(study), {}
    for line, row in sheets.rows(labels, ("item", "label")):
        if not (entry := verdicts.get(row["item"])) or entry["prompt_sha256"] in pairs:
            message = f"{labels}, line {line}: {row['item']!r} is repeated, or is not an item"
            raise OmsError(message, fix="fill in the sheet that --sheet writes")
        if (label := sheets.yes_or_no(labels, line, row, "label")) is not None:
            pairs[entry["prompt_sha256"]] = entry["verdict"] == "yes", label
    first = next(iter(verdicts.values()))
    result: Agreement = {
        "judge": first["judge"],
        "model": first["model"],
        "synthetic": first["synthetic"],
        **agreement(list(pairs.values())),
        "by": by,
        "labels_sha256": file_digest(labels),
    }
    study.ledger.append("calibration", result)
    return {"schema": SCHEMA, **result}


def calibrate_file(path: Path) -> Calibration:
    """Verdicts from elsewhere, beside their labels. Nothing becomes publishable by this."""
    rows = (
        [sheets.yes_or_no(path, line, row, name) for name in ("verdict", "label")]
        for line, row in sheets.rows(path, ("verdict", "label"))
    )
    pairs = [
        (verdict, label) for verdict, label in rows if verdict is not None and label is not None
    ]
    return {"schema": SCHEMA, **agreement(pairs)}


def agreement(pairs: Sequence[tuple[bool, bool]]) -> Agreement:
    """Each pair is the judge's answer and the person's."""
    agreed, yes = kappa(pairs), sum(label for _, label in pairs)
    faults = []
    if len(pairs) < LEAST_LABELS or min(yes, len(pairs) - yes) < LEAST_OF_EACH:
        faults.append(f"it needs {LEAST_LABELS} labels, with {LEAST_OF_EACH} of yes and of no")
    if pairs and len({verdict for verdict, _ in pairs}) == 1:
        faults.append(f"the judge always says {'yes' if pairs[0][0] else 'no'}")
    if agreed is not None and agreed < LEAST_KAPPA:
        faults.append(f"kappa is {agreed:.4f}, under {LEAST_KAPPA}")
    return {
        "labels": len(pairs),
        "kappa": agreed,
        "false_yes": sum(verdict and not label for verdict, label in pairs),
        "false_no": sum(label and not verdict for verdict, label in pairs),
        "accepted": not faults,
        "faults": faults,
    }


def calibration_status(entries: list[LedgerLine], judge: str) -> Json:
    found = [entry for entry in of_kind(entries, "calibration") if entry["judge"] == judge]
    if not found:
        return {"publishable": False, "kappa": None, "faults": ["not calibrated"]}
    last = found[-1]
    return {"publishable": last["accepted"], "kappa": last["kappa"], "faults": last["faults"]}
