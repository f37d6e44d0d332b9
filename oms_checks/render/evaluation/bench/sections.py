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
    guess = (
        f"The control is taken to be {report['control']}, the first arm; --control names another."
    )
    found = [SYNTHETIC] * report["synthetic"] + [UNKNOWN] * (not report["provenance"]["known"])
    return found + [guess] * report.get("control_guessed", False)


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
        said = (
            f"{pair}: {item['conclusion']}. The pass rate differs by {figure(item['effect'], '+')}"
        )
        said += f" over {plural(item['tasks'], 'task')}, and p is {figure(item['sign_flip_p'])}."
        lines.append(
            said + " With under six tasks, no result can reach 0.05." * (item["tasks"] < 6)
        )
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
    header = [
        "Arm",
        "Passed",
        "Rate",
        "SE",
        "95% interval",
        *(f"pass^{k}" for k in ks),
        "Mean cost",
    ]
    rows = [
        [
            *(name, f"{x['passed']} of {x['scored']}", figure(x["rate"]), figure(x["se"])),
            *(
                interval(x["interval"]),
                *(figure(x["pass_k"].get(k)) for k in ks),
                cost(x["cost"]["mean_usd"] if x["cost"] else None),
            ),
        ]
        for name, x in arms.items()
    ]
    notes = [
        "A rate is the mean over tasks. pass^k is the chance that k trials of a task all pass."
    ]
    notes += [f"Costs are at the prices of {report['price_date']}."] * bool(report["price_date"])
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
            figure(x["sign_flip_p"]) + " (sampled)" * (x["exact"] is False),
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
        yield _by_arm(arms, "conduct", "Conduct, scored apart", "Trials in which it held.")
        yield _by_arm(arms, "evidence", "Evidence, by kind", "Steps and checks that passed.")
        yield _by_arm(
            arms, "diagnostics", "Diagnostics", "Means for a trial. They bear on no score."
        )
    if report["judged"]:
        yield _judged(report["judged"])


def _by_arm(arms: Json, part: str, title: str, note: str) -> ReportSection:
    def shown(value: Json | float | None) -> str:
        if isinstance(value, dict):
            return "{passed} of {of}".format(**value) if value["of"] else "-"
        return (
            "unknown"
            if value is None and part == "diagnostics"
            else "-"
            if value is None
            else f"{value:,.1f}"
        )

    names = dict.fromkeys(name for arm in arms.values() for name in arm[part])
    rows = [
        [
            _LABELS.get(name, name.replace("_", " ")),
            *(shown(x[part].get(name)) for x in arms.values()),
        ]
        for name in names
    ]
    return ReportSection(title, _table(["", *arms], rows), [note])


def _judged(found: list[Json]) -> ReportSection:
    rows = [
        [
            *(x["model"], x["arm"], f"{x['yes']} of {x['yes'] + x['no']}", str(x["not_testable"])),
            f"calibrated, kappa {figure(x['kappa'])}"
            if x["publishable"]
            else f"UNPUBLISHABLE: {listing(x['faults'], separator='; ')}",
        ]
        for x in found
    ]
    header = ["Judge", "Arm", "Facts found", "Not testable", "Standing"]
    return ReportSection(
        "Judged facts", _table(header, rows), ["A judge's opinion. It makes no trial pass."]
    )


def _table(header: list[str], rows: list[list[str]]) -> list[list[str]]:
    return [header, *rows] if rows else []
