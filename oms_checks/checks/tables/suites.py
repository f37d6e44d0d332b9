"""The rules of a project's own Great Expectations suites hold."""

import copy
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from oms_checks.checks.registry import Args, Target, check
from oms_checks.checks.shared import EMPTY
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Json, Outcome, Place, passed
from oms_checks.core.jsonable import jsonable
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import listing, plural, shorten
from oms_checks.manifest.evidence import Suite
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.suites.adapter import ExpectationResult, RuleError, evaluate
from oms_checks.suites.reading import SuiteExpectation, SuiteInvalid, condition_columns, rules

KEY = ("validation", "suites")
BROKEN = Code.failure("suite_expectation_failed", "The data breaks the rule.")
MILD = Code.warning("suite_expectation_warned", "It breaks a rule of lower severity.")
REFUSED = Code.failure("suite_expectation_refused", "The rule would run code or SQL.")
INVALID = Code.failure("suite_invalid", "The declaration or the suite's file is malformed.")
NO_RULES = Code.untested("suite_empty", "The suite has no expectation.")
ERROR = Code.untested("suite_expectation_error", "GX could not run the rule.")


class RuleArgs(Args):
    suite: int
    rule: int = 0


def each_rule(project: Project) -> Iterator[Target]:
    """A suite that cannot be read, or is empty, is planned once, to say so."""
    for index, suite in enumerate(project.document.validation.suites):
        name, key, listed = f"suite.{suite.id or index}", (*KEY, index), []
        about = ("sources", suite.source) if suite.source else ("outputs", suite.output or "")
        with suppress(OmsError, OSError):
            listed = rules(project, suite.path or "")
        for number, rule in enumerate(listed):
            shown = {"suite": suite.path, "type": rule.kind, "kwargs": rule.arguments}
            label = f"{name}.{number + 1}.{shorten(rule.kind)}"
            yield Target({"suite": index, "rule": number}, key, about, label, shown)
        if not listed:
            yield Target({"suite": index}, key, about, name, {"suite": suite.path})


@check(
    "suite.expectation_holds",
    applies=each_rule,
    planned="each rule of each suite",
    tool="Great Expectations",
    codes=[BROKEN, MILD, REFUSED, NO_RULES, EMPTY],
    errors={SuiteInvalid: INVALID, RuleError: ERROR},
)
async def expectation_holds(project: Project, args: RuleArgs) -> Outcome:
    """One expectation of a Great Expectations suite holds. Reported as `suite.<id>.<n>.<type>`.

    Limits: a suite is the project's own rule, so it never counts as an attested answer.
    """
    from oms_checks.datasets.measures import ROWS

    suite = project.document.validation.suites[args.suite]
    address, where = _address(project, suite), [Place(str(suite.path))]
    if not (listed := rules(project, str(suite.path))):
        return NO_RULES.found(f"{suite.path} has no expectation", fix="add some", where=where)
    rule = listed[args.rule]
    if refusal := rule.refusal:
        fix = "use a built-in expectation on columns, with constant arguments"
        return REFUSED.found(f"{rule.kind} was not run: {refusal}", fix=fix, where=where)
    rows = project.scanner.measure(address.layer, ROWS)
    arguments, table = await _table(project, address, rule)
    verdict, subject = evaluate(rule.kind, arguments, table), f"{_text(rule)} on {address}"
    found, where = verdict.result, [Place(address.path), *where]
    examined = (found.get("element_count", await rows) or 0) - (found.get("missing_count") or 0)
    is_aggregate = "column" in arguments and "element_count" not in found
    if is_aggregate and not rule.is_about_columns and not re.search("null|type", rule.kind):
        given: Json = {
            name: arguments[name] for name in ("column", "row_condition") if name in arguments
        }
        filled = evaluate("expect_column_values_to_not_be_null", given, table).result
        examined = filled["element_count"] - (filled.get("unexpected_count") or 0)
    observed = found.get("observed_value")
    on_values = not rule.is_about_columns and not rule.kind.startswith("expect_table")
    if on_values and (verdict.success or is_aggregate) and not examined:
        return EMPTY.found(
            f"{subject} has no value to examine", fix="check its column", where=where
        )
    count = found.get("unexpected_count")
    detail = (
        f"observed {shorten(json.dumps(jsonable(observed), ensure_ascii=False), 120)}"
        if count is None or "element_count" not in found
        else f"{count:,} of {plural(examined, 'row')} unexpected"
    )
    if verdict.success:
        return passed(f"{subject} holds" + (f": {detail}" if found else ""))
    return (MILD if rule.severity in ("warning", "info") else BROKEN).found(
        f"{subject} does not hold" + (f": {detail}" if found else ""),
        fix="correct the step that writes these values or, if they are right, the rule",
        where=where,
        unexpected_count=count,
        samples=_samples(address, rule, verdict, table),
    )


def _address(project: Project, suite: Suite) -> Address:
    document, declared = project.document, project.document.validation.suites
    fix = "give the suite an id of its own, a path, and the key of one `output` or `source`"
    if not (suite.id and suite.path) or [other.id for other in declared].count(suite.id) > 1:
        raise SuiteInvalid("its id or path is missing, or its id is repeated", fix=fix)
    if suite.output in document.outputs and not suite.source:
        output = document.outputs[suite.output]
        path, stated = output.path, output.declared_crs
    elif suite.source in document.sources and not suite.output:
        path = addresses.source_file(project, suite.source)
        stated = document.sources[suite.source].described("crs")
    else:
        raise SuiteInvalid("it does not name one declared output or source", fix=fix)
    if not path:
        raise RuleError("the file that it is about is not known", fix="pin it, or give its path")
    layers = project.dataset(path).layers
    chosen = [layer for layer in layers if suite.layer in (None, layer.name)]
    if len(chosen) != 1:
        fix = f"set the suite's `layer` to one of {listing(layer.name for layer in layers)}"
        raise SuiteInvalid(f"it does not name one layer of {path}", fix=fix)
    return Address(suite.id, path, chosen[0], (), stated, len(layers) == 1)


async def _table(project: Project, address: Address, rule: SuiteExpectation) -> tuple[Json, Any]:
    """The rule's arguments, and the columns that it needs."""
    import pyarrow as pa

    from oms_checks.suites.columns import ROW, gather, own_names

    if rule.is_about_columns:
        return rule.arguments, pa.table({name: pa.nulls(0) for name in own_names(address)})
    arguments = copy.deepcopy(rule.arguments)
    tested = list(condition_columns(arguments.get("row_condition")))
    names = [*rule.columns, *(item["name"] for item in tested)]
    table = await gather(project.scanner, address, names or [ROW])
    for number, item in enumerate(tested):  # GX pastes these names into a query, so they are ours
        table = table.append_column(f"condition_{number}_", table[item["name"]])
        item["name"] = f"condition_{number}_"
    return arguments, table


def _text(rule: SuiteExpectation) -> str:
    given = (
        f"{name}={shorten(json.dumps(value, ensure_ascii=False), 40)}"
        for name, value in rule.arguments.items()
        if value is not None
    )
    return f"{rule.kind}({listing(given)})"


def _samples(
    address: Address, rule: SuiteExpectation, verdict: ExpectationResult, table: Any
) -> list[Json]:
    rows = (verdict.result.get("partial_unexpected_index_list") or [])[: sample_size()]
    return [
        {
            "file": address.path,
            "layer": address.layer.name,
            "row": int(row),
            "reason": listing(
                f"{name} is {shorten(repr(jsonable(table[name][int(row)].as_py())))}"
                for name in rule.columns
            ),
        }
        for row in rows
    ]
