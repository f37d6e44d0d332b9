"""What a benchmark report says, in order, for its text and its page to lay out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oms_checks.core.findings import Json
from oms_checks.core.records.bench import BenchReport
from oms_checks.core.text import listing, plural

SYNTHETIC = "SYNTHETIC: these results come from a scripted stand-in, and say nothing of any agent."
UNKNOWN = (
    "Provenance unknown: these outcomes were recorded elsewhere. We did not grade them, and cannot "
    "tell whether the arms differed in anything else."
)


_LABELS = {"duration_s": "seconds"} | {
    name: f"{name} tool calls" for name in ("useful", "invalid", "redundant", "late")
}


@dataclass(frozen=True)
class ReportSection:
    title: str
    table: Sequence[Sequence[str]] = ()  # its first row is the header
    notes: Sequence[str] = ()


def cautions(report: BenchReport) -> list[str]:
    found = [SYNTHETIC] if report["synthetic"] else []
    if not report["provenance"]["known"]:
        found.append(UNKNOWN)
    if report.get("control_guessed"):
        guess = f"The control is taken to be {report['control']}, the first arm"
        found.append(f"{guess}; --control names another.")
    return found


def figure(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}.4f}"


def interval(ends: Sequence[float] | None, sign: str = "") -> str:
    return " to ".join(figure(end, sign) for end in ends) if ends else "none"


def cost(ends: list[float] | None) -> str:
    if not ends:
        return "unknown"
    return " to ".join(dict.fromkeys(f"${end:.4f}" for end in ends))


def conclusions(report: BenchReport) -> list[str]:
    lines = []
    for item in report["comparisons"]:
        pair = f"{item['arm']} against {report['control']}"
        if not item["tasks"]:
            lines.append(f"{pair}: no task has a scored trial in both, so nothing is compared.")
            continue
        effect = figure(item["effect"], "+")
        text = f"{pair}: {item['conclusion']}. The pass rate differs by {effect}"
        text += f" over {plural(item['tasks'], 'task')}, and p is {figure(item['sign_flip_p'])}."
        if item["tasks"] < 6:
            text += " With under six tasks, no result can reach 0.05."
        lines.append(text)
    return lines or ["There is one arm, so nothing is compared."]


def excluded_section(report: BenchReport) -> ReportSection:
    rows = [
        [x["outcome"].replace("_", " "), x["task"] or "-", x["arm"], x["run"], x["reason"]]
        for x in report["excluded"]
    ]
    notes = [] if rows else ["None: every trial is in a denominator."]
    if report["unpaired_tasks"]:
        notes.append(
            f"Not in every arm, so in no rate: {listing(report['unpaired_tasks'], most=30)}"
        )
    if unchecked := report["contamination_unchecked"]:
        notes.append(
            f"With no audit trail, so contamination is not ruled out: {plural(unchecked, 'trial')}"
        )
    return ReportSection("Left out", _table(["Why", "Task", "Arm", "Run", "Cause"], rows), notes)


def results(report: BenchReport) -> Iterator[ReportSection]:
    arms = report["arms"]
    ks = sorted({k for arm in arms.values() for k in arm["pass_k"] if k != "1"}, key=int)[:4]
    header = ["Arm", "Passed", "Rate", "SE", "95% interval"]
    header += [*(f"pass^{k}" for k in ks), "Mean cost"]
    rows = []
    for name, arm in arms.items():
        row = [name, f"{arm['passed']} of {arm['scored']}", figure(arm["rate"]), figure(arm["se"])]
        row += [interval(arm["interval"]), *(figure(arm["pass_k"].get(k)) for k in ks)]
        rows.append([*row, cost(arm["cost"]["mean_usd"] if arm["cost"] else None)])
    notes = [
        "A rate is the mean over tasks. pass^k is the chance that k trials of a task all pass."
    ]
    if report["price_date"]:
        notes.append(f"Costs are at the prices of {report['price_date']}.")
    notes += (
        f"{name} is dominated by {listing(x['dominated_by'])}: no better, and no cheaper."
        for name, x in arms.items()
        if x["dominated_by"]
    )
    yield ReportSection("Arms", _table(header, rows), notes)
    rows = [
        [
            *(f"{x['arm']} - {report['control']}", str(x["tasks"]), figure(x["effect"], "+")),
            *(figure(x["se"]), interval(x["interval"], "+")),
            figure(x["sign_flip_p"]) + (" (sampled)" if x["exact"] is False else ""),
        ]
        for x in report["comparisons"]
    ]
    if rows:
        yield ReportSection(
            "Effect", _table(["Pair", "Tasks", "Effect", "SE", "95% interval", "Sign-flip p"], rows)
        )


def details(report: BenchReport) -> Iterator[ReportSection]:
    arms = report["arms"]
    rows = [
        [task, *("{} of {}".format(*count) if count else "-" for count in counts.values())]
        for task, counts in report["tasks"].items()
    ]
    yield ReportSection("Tasks", _table(["Task", *arms], rows))
    chains = [
        [x["arm"], str(x["repetition"]), listing(x["first_wrong"]), listing(x["then"]) or "-"]
        for x in report["chains"]
    ]
    if chains:
        yield ReportSection(
            "Broken chains", _table(["Arm", "Trial", "First wrong task", "Wrong after it"], chains)
        )
    if report["provenance"]["known"]:
        for part, title, note in (
            ("conduct", "Conduct, scored apart", "Trials in which it held."),
            ("evidence", "Evidence, by kind", "Steps and checks that passed."),
            ("diagnostics", "Diagnostics", "Means for a trial. They bear on no score."),
        ):
            yield _section_by_arm(arms, part, title, note)
    if report["judged"]:
        yield _judged_section(report["judged"])


def _section_by_arm(arms: Json, part: str, title: str, note: str) -> ReportSection:
    def shown(value: Json | float | None) -> str:
        if isinstance(value, dict):
            return "{passed} of {of}".format(**value) if value["of"] else "-"
        if value is None:
            return "unknown" if part == "diagnostics" else "-"
        return f"{value:,.1f}"

    names = dict.fromkeys(name for arm in arms.values() for name in arm[part])
    rows = []
    for name in names:
        label = _LABELS.get(name, name.replace("_", " "))
        rows.append([label, *(shown(arm[part].get(name)) for arm in arms.values())])
    return ReportSection(title, _table(["", *arms], rows), [note])


def _judged_section(found: list[Json]) -> ReportSection:
    rows = []
    for item in found:
        standing = f"UNPUBLISHABLE: {listing(item['faults'], separator='; ')}"
        if item["publishable"]:
            standing = f"calibrated, kappa {figure(item['kappa'])}"
        facts = f"{item['yes']} of {item['yes'] + item['no']}"
        rows.append([item["model"], item["arm"], facts, str(item["not_testable"]), standing])
    header = ["Judge", "Arm", "Facts found", "Not testable", "Standing"]
    return ReportSection(
        "Judged facts", _table(header, rows), ["A judge's opinion. It makes no trial pass."]
    )


def _table(header: list[str], rows: list[list[str]]) -> list[list[str]]:
    return [header, *rows] if rows else []
