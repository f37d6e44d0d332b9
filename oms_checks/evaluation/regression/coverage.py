"""Which scenario or unit test stands behind each check and code of a checkout."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Set
from functools import cached_property
from pathlib import Path

from oms_checks.checks.registry import DeclaredCheck, all_checks
from oms_checks.evaluation.regression.scenario import RegressionCase, discover
from oms_checks.verify.failures import COMMON

SCENARIOS = "sources/scenarios"
_MOST_TESTS = 3


class Coverage:
    def __init__(self, repository: Path) -> None:
        self.repository = repository.resolve()

    @cached_property
    def cases(self) -> dict[str, list[RegressionCase]]:
        """The hard mutation cases, by their pinned check."""
        found = defaultdict(list)
        for case in discover(self.repository / SCENARIOS):
            if case.pin and not case.entry.soft:
                found[case.pin.check].append(case)
        return dict(found)

    @cached_property
    def tests(self) -> dict[Path, set[object]]:
        """The literals of each test file. A name in a comment or in a sentence does not count."""
        return {
            path: {
                x.value for x in ast.walk(ast.parse(path.read_bytes())) if type(x) is ast.Constant
            }
            for path in sorted(self.repository.glob("tests/**/test_*.py"))
        }

    def checks_without_a_case(self) -> list[str]:
        planned = (
            name for name, check in all_checks().items() if check.applies and not check.needs
        )
        return [name for name in planned if name not in self.cases]

    def codes_without_a_test(self, seen: Mapping[str, Set[str]]) -> list[str]:
        """`seen` has the codes that checks gave while each test file ran, by its relative path.

        Such a code counts if that file also names it. So does one that a hard case pins, since
        `oms regress --strict` fails unless the check gives it.
        """
        pinned = {case.pin.code for cases in self.cases.values() for case in cases if case.pin}
        codes = {
            code.name for check in all_checks().values() for code in (*COMMON, *check.all_codes)
        }
        tested = (
            literals & seen.get(path.relative_to(self.repository).as_posix(), set())
            for path, literals in self.tests.items()
        )
        return sorted(codes.difference(pinned, *tested))

    def evidence(self, check: DeclaredCheck) -> dict[str, str]:
        """Its mutation cases, or else its unit tests: the file of each, by a label."""
        found = {case.entry.id: case.file for case in self.cases.get(check.name, ())}
        others = {c.name for x in all_checks().values() if x is not check for c in x.all_codes}
        own = {code.name for code in check.all_codes} - others
        for words in (own, {check.name}, {check.name.partition(".")[2]}):
            paths = [path for path, literals in self.tests.items() if words & literals]
            found = found or {path.stem: path for path in paths[:_MOST_TESTS]}
        return {
            label: path.relative_to(self.repository).as_posix() for label, path in found.items()
        }
