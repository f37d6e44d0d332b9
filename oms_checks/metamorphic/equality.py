"""The judge of the relations that hold when the outputs are equal."""

from collections.abc import Sequence
from functools import partial
from itertools import repeat

from oms_checks.core.findings import Code, Json, Outcome, Place, passed
from oms_checks.core.text import listing
from oms_checks.datasets.compare import compare_files
from oms_checks.datasets.compare.terms import OutputDifference
from oms_checks.datasets.pairing import absent_from
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.experiment import Experiment, Variant
from oms_checks.metamorphic.results import RunOutput, counterpart
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Folder


def equal_outputs(
    case: RelationCase,
    variants: Sequence[Variant],
    subjects: Sequence[Address],
    evidence: Json,
    *,
    code: Code,
    change: str,
    fix: str,
) -> Experiment:
    """`change` says what was done, and follows the word "with"."""

    def judge(baseline: Folder, results: Sequence[Folder]) -> Outcome:
        for number, result in enumerate(results):
            if found := _difference(case, baseline, result):
                output, difference = found
                samples = _with_keys(case, output, baseline, result, difference)
                return code.found(
                    f"with {change}, {output.path} differs: {difference.summary}",
                    fix=fix,
                    where=[Place(output.path)],
                    **(difference.data | {"samples": samples, "variant": number}),
                )
        paths = dict.fromkeys(output.path for output in case.outputs)
        ignored = listing(case.relation.tolerance.ignored_fields)
        aside = f", leaving aside {ignored}" if ignored else ""
        return passed(f"with {change}, nothing changes in {listing(paths)}{aside}")

    return Experiment(variants, judge, partial(_drift, case), subjects, evidence)


def _drift(case: RelationCase, first: Folder, second: Folder) -> str | None:
    found = _difference(case, first, second)
    return found and f"{found[0].path} differs: {found[1].summary}"


def _difference(
    case: RelationCase, first: Folder, second: Folder
) -> tuple[Address, OutputDifference] | None:
    for path, output in {output.path: output for output in case.outputs}.items():
        for folder in (first, second):
            counterpart(output, folder)
        files = first.data_path(path), second.data_path(path)
        if found := compare_files(*files, path, case.terms(output)):
            layer = found.data.get("layer")
            named = (o for o in case.outputs if (o.path, o.layer.name) == (path, layer))
            return next(named, output), found
    return None


def _with_keys(
    case: RelationCase,
    output: Address,
    baseline: Folder,
    result: Folder,
    difference: OutputDifference,
) -> list[Json]:
    """The rows that differ, by key. One that only the variant has gets no row number."""
    samples = difference.data.get("samples", [])
    if difference.data.get("layer") != output.layer.name:
        return list(samples)
    before, after = (RunOutput.of(output, folder, case.key) for folder in (baseline, result))
    if not samples:  # the columns differ, as they do when a run loses every row
        lost = absent_from(before.prints, after.prints).tolist()
        return before.samples(lost, case.key, repeat("is not in the variant"))
    found = []
    for sample in samples:
        if sample.get("rebuilt"):
            [new] = after.samples([sample["row"]], case.key, ["is a row that only the variant has"])
            found.append(new | {"row": None})
        else:
            gone = sample["reason"].startswith("is not in")
            reason = "is not in the variant" if gone else f"differs: {sample['reason']}"
            found += before.samples([sample["row"]], case.key, [reason])
    return found
