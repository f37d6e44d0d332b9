"""An `oms-try/v1` record as text: the files, the findings, what was not checked, and what next."""

from collections.abc import Iterator, Sequence

from oms_checks.core.records.authoring import TrialRecord
from oms_checks.core.records.reports import PartRecord
from oms_checks.core.status import Status
from oms_checks.core.text import listing, plural, printable
from oms_checks.render import coverage, summary, watched
from oms_checks.render.text import Paint, finding_lines, label, labelled

_WIDTH, _MOST_CALLS = 13, 8


def render_trial(record: TrialRecord, paint: Paint) -> str:
    sections = [list(map(printable, _files(record)))]
    for checks in summary.findings(record["findings"]):
        first, status = checks[0], Status(checks[0]["status"])
        title = paint(label(status), status) + printable(f" {first['check']} [{first['code']}]")
        sections.append([title, *map(printable, finding_lines(first, "."))])
    sections += [list(map(printable, part(record))) for part in (_scope, _verdict)]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _field(name: str, values: Sequence[str]) -> Iterator[str]:
    return labelled(name, values, _WIDTH)


def _files(record: TrialRecord) -> Iterator[str]:
    if record["folder"] != ".":
        yield from _field("Ran in", [f"a copy of {record['folder']}"])
    for name, files in (("Read", record["sources"]), ("Wrote", record["outputs"])):
        if files:
            yield from _field(name, [listing(files)])
    if between := record["intermediates"]:
        yield from _field("On the way", [f"{listing(between)} (read back, so not checked)"])
    if changed := record["changed_outside"]:
        text = f"{listing(changed, most=20)} (outside the copy, so the change is real)"
        yield from _field("Changed", [text])


def _scope(record: TrialRecord) -> Iterator[str]:
    checked, explained, unchecked = list[str](), list[str](), list[str]()
    by_file = [output | {"output": output["path"]} for output in record["outputs_checked"]]
    for name, output in coverage.named_outputs({"outputs_checked": by_file}):
        left = coverage.unchecked_parts(output["parts"])
        if done := [part for part in output["parts"] if part not in left]:
            checked.append(f"{name}: {coverage.in_brief(done)}")
        rules = _explained(left)
        explained += [f"{name}: {part['name']}: {coverage.how(part)}" for part in rules]
        missed = [part for part in left if part not in rules]
        if len(missed) == len(output["parts"]) == 1:  # a format that we do not read
            unchecked.append(name)
        elif missed:
            unchecked.append(f"{name}: {listing((part['name'] for part in missed), most=12)}")
    if others := _unopened(record):
        unchecked.append(listing(others))
    yield from _field("Rows", _row_changes(record))
    yield from _field("Checked", checked)
    yield from _field("Explained", explained)
    yield from _field("Not checked", unchecked)
    given = [note for output in record["outputs_checked"] for note in output.get("notes", [])]
    yield from _field("Notes", list(dict.fromkeys([*record["notes"], *given])))
    yield from _field("Its output", record.get("log", []))


def _explained(parts: list[PartRecord]) -> list[PartRecord]:
    """A rule that fits may not be the one that was meant, so these do not count as checked."""
    return [part for part in parts if part["basis"] == "explained"]


def _row_changes(record: TrialRecord) -> list[str]:
    """The calls that changed the number of rows."""
    changes = [
        f"{row['where']} {row['call']}: {row['in']} in, {row['out']} out"
        for row in watched.call_rows(record.get("watched", {}))
        if row["changes"] and row["in"] and row["out"]
    ]
    if more := changes[_MOST_CALLS:]:
        changes[_MOST_CALLS:] = [f"and {len(more):,} more, which --json lists"]
    return changes


def _unopened(record: TrialRecord) -> list[str]:
    """The outputs that have no parts, such as pictures."""
    examined = {output["path"] for output in record["outputs_checked"]}
    return [path for path in record["outputs"] if path not in examined]


def _verdict(record: TrialRecord) -> Iterator[str]:
    if "error" in record:
        yield f"No result was checked: {record['error']}."
        yield f"Next: {record['fix']}."
        return
    warnings = len(summary.findings(record["findings"]))
    parts = [part for output in record["outputs_checked"] for part in output["parts"]]
    explained = len(_explained(parts))
    missed = len(coverage.unchecked_parts(parts)) - explained
    if missed == len(parts):
        rest = "no value of the answer could be checked"
    elif missed:
        rest = f"{missed:,} of the answer's {len(parts):,} parts could not be checked or explained"
    elif others := _unopened(record):
        rest = f"{listing(others, most=3)} could not be checked"
    elif explained:
        rest = "only you can say whether the rules under Explained are those that you meant"
    else:
        rest = "only you can say whether its method is the one that you meant"
    opening = f"{plural(warnings, 'warning')}, and" if warnings else "No fault was seen, but"
    yield f"{opening} {rest}."
    if "kept" in record:
        yield f"The adopted project is in {record['kept']}."
    if "init" in record:
        yield "To make a project of it, in which you can declare its steps:"
        yield f"  {record['init']}"
    else:
        yield f"`oms init` cannot adopt it yet: {record['no_init']}."
