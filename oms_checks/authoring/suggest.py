"""Propose relations and expectations from a project's steps and data.

A proposed relation has passed the tests of its preconditions, but has not been run. What only a
person knows, such as an expected value or a tie-break rule, is left as TODO.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from oms_checks.authoring import relation_ideas
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.text import IDENTIFIER
from oms_checks.datasets import keyed
from oms_checks.manifest.evidence import Relation
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.experiment import design
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project

SCHEMA: Final = "oms-suggestions/v1"
UNVERIFIED = {"status": "unverified", "reason": "no independent figure has been found yet"}


@dataclass(frozen=True)
class Suggestion:
    section: str  # of `validation`
    entry: Json
    reason: str
    counterexample: str


def suggest(project: Project) -> list[Suggestion]:
    """Those that the manifest does not have yet. Each result is considered before its context."""
    primary, found = addresses.primary_outputs(project), []
    layers = sorted(addresses.output_layers(project), key=lambda item: item.key not in primary)
    validation = project.document.validation
    taken = {_relation_identity(item) for item in validation.metamorphic}
    for output in layers:
        with suppress(OmsError):
            key = key_column(project, output)
            for entry, reason in relation_ideas.ideas(project, output, key) if key else ():
                relation = Relation.model_validate(entry)
                if _relation_identity(relation) not in taken and _suits(project, relation):
                    taken.add(_relation_identity(relation))
                    caution = relation_ideas.COUNTEREXAMPLES[entry["relation"]]
                    found.append(Suggestion("metamorphic", entry, reason, caution))
            if output.key in primary or not primary or not output.is_vector:
                found += _expectations(project, output, key)
    ids = {item.id for item in validation.metamorphic} | {x.id for x in validation.expectations}
    for item in found:
        while item.entry["id"] in ids:
            item.entry["id"] += "-2"
        ids.add(item.entry["id"])
    return sorted(found, key=lambda item: item.section != "metamorphic")


def _relation_identity(relation: Relation) -> tuple[object, ...]:
    return relation.relation, relation.source and relation.source.path, relation.parameter


def _suits(project: Project, relation: Relation) -> bool:
    with suppress(OmsError):
        case = RelationCase(project, relation)
        return bool(case.outputs and design(case))
    return False


def key_column(project: Project, output: Address) -> str | None:
    """A column that identifies the rows: a declared one, else one that is named like an id."""
    declared = project.document.outputs[output.key]
    stated = [*declared.invariants.unique_key, *(declared.table.key if declared.table else ())]
    stated += filter(None, (source.key for source in project.document.sources.values()))
    named = [
        name for name in output.columns if name.lower().endswith(("id", "key", "code", "name"))
    ]

    async def is_unique(name: str) -> bool:
        keys = await project.scanner.measure(output.layer, keyed.keys(name))
        return 0 < keys.distinct == len(keys.prints)

    for name in (*stated, *named):
        usable = output.has(name) and IDENTIFIER.fullmatch(name) and name != output.layer.row_id
        if usable and project.scanner.gather([is_unique(name)])[0]:
            return name
    return None


def _expectations(project: Project, output: Address, key: str | None) -> Iterator[Suggestion]:
    ideas: list[tuple[str, str, Json, str, str]] = [
        (
            "rows",
            "row_count",
            {},
            f"A count from elsewhere would show rows of {output.path} that were lost or doubled.",
            "A count of another year or area, or one that was taken from this pipeline's output.",
        )
    ]
    totals = relation_ideas.totals(project, output)
    for name in totals:
        ideas.append(
            (
                f"{name}-total",
                "field_sum",
                {"field": name, "tolerance": 0},
                f"{name} is a count or a sum, and published figures are mostly totals.",
                "Zones that overlap, or a published total that was rounded or later revised.",
            )
        )
    if key and (name := next(iter(totals or relation_ideas.sizes(project, output)), "")):
        ideas.append(
            (
                "spot-check",
                "feature_field_equals",
                {"id_field": key, "id": "TODO", "field": name},
                f"One feature's {name}, worked out apart, shows values put on the wrong features.",
                "A value that is not stored as the source gives it, such as a rounded area.",
            )
        )
    declared = [
        (item.check, (item.args or {}).get("path"), (item.args or {}).get("field"))
        for item in project.document.validation.expectations
    ]
    for label, check, args, reason, caution in ideas:
        is_new = (f"geodata.{check}", output.path, args.get("field")) not in declared
        if is_new and output.alone and IDENTIFIER.fullmatch(str(args.get("field", "any"))):
            entry = {
                "id": relation_ideas.slug(output.key, label),
                "check": f"geodata.{check}",
                "args": {"path": output.path, **args, "equals": "TODO"},
                "attestation": dict(UNVERIFIED),
            }
            yield Suggestion("expectations", entry, reason, caution)
