"""What a check, a code or an operation means, from the same declarations as the manual."""

import difflib
import textwrap
from typing import Final

from oms_checks.checks.registry import all_checks
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code
from oms_checks.core.records.catalogue import CodeHelp, Help
from oms_checks.core.records.fields import drop_empty
from oms_checks.render.manual.steps import render_list, render_operation
from oms_checks.steps import naming
from oms_checks.steps.operations import OPERATIONS
from oms_checks.steps.operations.base import Operation
from oms_checks.verify import language
from oms_checks.verify.failures import COMMON

_SCHEMA: Final = "oms-explanation/v1"
_ALL_STEPS = "steps"
# Checks that are reported under the id of their declaration.
_BY_FAMILY = {
    "expectation": "expectation.holds",
    "metamorphic": "metamorphic.relation_holds",
    "suite": "suite.expectation_holds",
    "delivery": "delivery.evidence_matches",
}


def known_names() -> list[str]:
    checks = all_checks().values()
    codes = [code.name for code in (*COMMON, *(c for check in checks for c in check.all_codes))]
    families = (name.partition(".")[0] for name in all_checks())
    return sorted({*all_checks(), *families, *codes, _ALL_STEPS, *(x.name for x in OPERATIONS)})


def _operations(asked: str) -> list[type[Operation]]:
    """All that a step of this name could be read as, without guessing."""
    parses = (parse for parse in naming.parses(asked, ()) if not parse.is_guess)
    return list(dict.fromkeys(meaning.kind for parse in parses for meaning in parse.meanings))


def explanation(asked: str) -> Help:
    """For a check, a family, an operation, or a code, even as a finding shows it in brackets."""
    name, checks = asked.strip().strip("[]").lower().replace("-", "_"), all_checks()
    if name == _ALL_STEPS:
        return {
            "schema": _SCHEMA,
            "common_codes": [],
            "checks": [],
            "operations": list(map(language.operation_outline, language.in_groups())),
            "any_step": language.any_step(),
        }
    family, dot, _ = name.partition(".")
    if family == "delivery":  # a target's id stands between the family and the check
        own = name.split(".", 2)[-1]
        name = next((x for x in (f"delivery.{own}", f"visual.{own}", own) if x in checks), name)
    name = _BY_FAMILY.get(family, name) if dot and name not in checks else name
    found = [c for c in checks.values() if name in (c.name, *c.name.split("."))]
    giving = [c for c in checks.values() if any(code.name == name for code in c.all_codes)]
    common = [code for code in COMMON if code.name == name]
    if found or giving or common:
        kinds = [kind for kind in OPERATIONS if name in naming.spellings(kind)]
    elif not (kinds := _operations(asked)):
        meant = naming.near_miss(asked)
        close = [meant] if meant else difflib.get_close_matches(name, known_names(), n=3)
        fix = f"did you mean {' or '.join(close)}?" if close else "give a name from a finding"
        raise OmsError(f"no check, code or operation is called {asked!r}", fix=fix)
    is_family = not giving and len(found) > 1
    record: Help = {
        "schema": _SCHEMA,
        "common_codes": [_code(code) for code in common],
        "checks": [
            {
                "name": check.name,
                "dimension": check.dimension.value,
                "kind": check.kind.value,
                "needs": check.needs.value if check.needs else None,
                "text": check.summary if is_family else check.doc,
                "codes": [
                    _code(code)
                    for code in check.all_codes
                    if code.name == name or (check in found and not is_family)
                ],
            }
            for check in {item.name: item for item in (*found, *giving)}.values()
        ],
        "operations": list(map(language.describe_operation, kinds)),
    }
    return drop_empty(record, "operations")


def _code(code: Code) -> CodeHelp:
    return {"code": code.name, "status": code.status.value, "meaning": code.meaning}


def render_explanation(record: Help) -> str:
    def line(code: CodeHelp) -> str:
        return f"  {code['code']} ({code['status']}): {code['meaning']}"

    if "any_step" in record:
        return render_list(record)
    blocks = [f"Any check can give\n{line(code)}" for code in record["common_codes"]]
    for check in record["checks"]:
        needs = f"; only with {check['needs']}" if check["needs"] else ""
        heading = f"{check['name']} ({check['kind']} evidence{needs})"
        blocks.append(heading + "\n" + textwrap.indent(check["text"], "  "))
        if check["codes"]:
            blocks.append("\n".join(map(line, check["codes"])))
    return "\n\n".join([*blocks, *map(render_operation, record.get("operations", []))])
