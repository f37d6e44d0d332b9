"""An `oms-mutants/v1` record as text: a list, with no grade."""

import shlex
from collections.abc import Iterator

import yaml

from oms_checks.core.records.regression import Advice, Finding, MutantRecord, MutantsReport
from oms_checks.core.text import listing, printable
from oms_checks.render.tables import aligned

_LIMIT = (
    "A rerun catches a file that was changed after its run. If the pipeline itself makes the "
    "mistake, the rerun repeats it. A spot check sees only the feature that it names."
)


def as_text(record: MutantsReport, shown_path: str) -> str:
    def having(*outcomes: str) -> list[MutantRecord]:
        return [item for item in record["mutants"] if item["outcome"] in outcomes]

    lines = []
    if caught := having("caught"):
        rows = [[item["mutant"], _checks(item["caught_by"])] for item in caught]
        lines += ["CAUGHT", *(f"  {line}" for line in aligned(rows)), ""]
    for item in having("survived"):
        lines += [f"SURVIVED {item['mutant']}", f"  in {item['file']}, {item['what']}"]
        lines += [*(x for advice in item["advice"] for x in _advice(advice, shown_path)), ""]
    for item in having("not_tried", "not_applicable"):
        lines.append(f"Not tried: {item['mutant']}: {item['what']}")
    if record["left_alone"]:
        lines.append(
            f"Not mutated, since we read no layer in them: {listing(record['left_alone'])}"
        )
    if record["already"]:
        lines.append(f"Not counted, since they were there before: {_checks(record['already'])}")
    advised = {advice["kind"] for item in record["mutants"] for advice in item["advice"]}
    if record["rerun"] or "rerun" in advised:
        lines.append(_LIMIT)
    lines.append("These are a few simple defects. That they are caught does not make it right.")
    return "\n".join(map(printable, lines))


def _checks(findings: list[Finding]) -> str:
    return listing(dict.fromkeys(f"{x['check']} [{x['code']}]" for x in findings), most=2)


def _advice(advice: Advice, shown_path: str) -> Iterator[str]:
    command = advice.get("command", "").replace(" .", f" {shlex.quote(shown_path)}", 1)
    ending = f": {command}" if command and "at" not in advice else ""
    yield f"  catch it with {advice['text']}{ending}"
    if "at" in advice:
        entry = [advice["entry"]] if advice["kind"] == "expectation" else advice["entry"]
        text = yaml.safe_dump(entry, sort_keys=False, default_flow_style=None, width=200)
        yield f"    under {advice['at']}:"
        yield from (f"      {line}" for line in text.splitlines())
        if command:
            yield f"    fill in each TODO, then: {command}"
