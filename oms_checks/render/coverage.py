"""How much of each output was checked, in words, from a report's `outputs_checked`."""

from collections.abc import Iterator

from oms_checks.checks.differential.coverage import NAME, parts_in_words
from oms_checks.core.records.reports import OutputChecked, PartRecord, ReportDetails, VerifyReport
from oms_checks.core.text import listing, plural

LEFT_OUT = f"{NAME} was left out, so we cannot say how much of each output was checked"
_MOST_OUTPUTS = 3


def is_left_out(report: VerifyReport) -> bool:
    return "narrowed" in report and "outputs_checked" not in report


def named_outputs(report: VerifyReport | ReportDetails) -> list[tuple[str, OutputChecked]]:
    """A layer's name is added where its output has several."""
    found = report.get("outputs_checked", [])
    keys = [item["output"] for item in found]
    return [
        (f"{key} ({item.get('layer')})" if keys.count(key) > 1 else key, item)
        for key, item in zip(keys, found, strict=True)
    ]


def unchecked_parts(parts: list[PartRecord]) -> list[PartRecord]:
    """Only a part that was compared with something says whether it agrees."""
    return [part for part in parts if "agrees" not in part]


def not_checked(report: VerifyReport) -> str | None:
    """A clause such as "the column rate of zones was not checked". None if everything was."""
    if is_left_out(report):
        return LEFT_OUT
    phrases, is_plural = [], False
    for name, output in named_outputs(report):
        parts = unchecked_parts(output["parts"])
        if len(parts) == len(output["parts"]):
            phrases.append(f"the output {name}")
        elif parts:
            phrases.append(f"{parts_in_words(parts)} of {name}")
            is_plural |= len(parts) > 1 or parts[0]["part"] == "rows"
    if not phrases:
        return None
    if others := phrases[_MOST_OUTPUTS:]:
        phrases[_MOST_OUTPUTS:] = [f"parts of {plural(len(others), 'more output')}"]
    named = ", and ".join(phrases) + ("," if len(phrases) > 1 else "")
    return f"{named} {'were' if is_plural or phrases[1:] else 'was'} not checked"


def share(outputs: list[OutputChecked]) -> str:
    """Such as "7 of 9 parts checked", for some entries of `outputs_checked`."""
    parts = [part for output in outputs for part in output["parts"]]
    if not parts:
        return "nothing checked"
    return f"{len(parts) - len(unchecked_parts(parts)):,} of {plural(len(parts), 'part')} checked"


def part_result(part: PartRecord) -> str:
    if "agrees" not in part:
        return "not checked"
    return "agrees" if part["agrees"] else "differs"


def how(part: PartRecord) -> str:
    """With its uncertain rows, and what bears on a part that was not checked."""
    parts = [part["how"]]
    if "agrees" in part and (rows := part.get("uncertain_rows")):
        parts.append(f"{plural(rows, 'row')} could go either way")
    if beside := part.get("beside"):
        parts.append(f"beside it: {listing(beside)}")
    return "; ".join(parts)


def in_brief(parts: list[PartRecord]) -> str:
    """Such as "rows, rate (replayed); geometry (carried); risk (unchecked)"."""
    groups: dict[str, list[str]] = {}
    for part in parts:
        differs = ", and not as expected" if part.get("agrees") is False else ""
        groups.setdefault(part["basis"] + differs, []).append(part["name"])
    return "; ".join(f"{listing(names, most=8)} ({basis})" for basis, names in groups.items())


def lines(report: VerifyReport, *, verbose: bool) -> Iterator[str]:
    if is_left_out(report):
        yield LEFT_OUT
    for name, output in named_outputs(report):
        yield f"{name}: {in_brief(output['parts'])}"
        for part in output["parts"]:
            if verbose or part["basis"] == "attested":
                yield f"  {part['name']} ({part['basis']}): {how(part)}"
        yield from (f"  given that {reading}" for reading in output.get("readings", []))
        yield from (f"  note: {note}" for note in output.get("notes", []))
