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
            ideas = relation_ideas.ideas(project, output, key) if key else ()
            for entry, reason in ideas:
                relation = Relation.model_validate(entry)
                if _relation_identity(relation) not in taken and _is_applicable(project, relation):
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


def _is_applicable(project: Project, relation: Relation) -> bool:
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
    declared = [
        (item.check, (item.args or {}).get("path"), (item.args or {}).get("field"))
        for item in project.document.validation.expectations
    ]
    ideas = list(_expectation_ideas(project, output, key))
    for label, check, args, reason, caution in ideas:
        is_new = (check, output.path, args.get("field")) not in declared
        if is_new and output.alone and IDENTIFIER.fullmatch(str(args.get("field", "any"))):
            entry = unverified_expectation(output, label, check, args)
            yield Suggestion("expectations", entry, reason, caution)


def unverified_expectation(output: Address, label: str, check: str, args: Json) -> Json:
    """An entry of `validation.expectations` whose answer is still to be filled in."""
    return {
        "id": relation_ideas.slug(output.key, label),
        "check": check,
        "args": {"path": output.path, **args, "equals": "TODO"},
        "attestation": {
            "status": "unverified",
            "reason": "no independent figure has been found yet",
        },
    }


def _expectation_ideas(
    project: Project, output: Address, key: str | None
) -> Iterator[tuple[str, str, Json, str, str]]:
    """Each with a label, its check, its arguments, the reason for it and a counterexample."""
    reason = f"A count from elsewhere would show rows of {output.path} that were lost or doubled."
    caution = "A count of another year or area, or one that was taken from this pipeline's output."
    yield "rows", "geodata.row_count", {}, reason, caution

    totals = relation_ideas.totals(project, output)
    for name in totals:
        reason = f"{name} is a count or a sum, and published figures are mostly totals."
        caution = "Zones that overlap, or a published total that was rounded or later revised."
        yield f"{name}-total", "geodata.field_sum", {"field": name, "tolerance": 0}, reason, caution

    if key and (name := next(iter(totals or relation_ideas.sizes(project, output)), "")):
        reason = f"One feature's {name}, worked out apart, shows values put on the wrong features."
        caution = "A value that is not stored as the source gives it, such as a rounded area."
        args = {"id_field": key, "id": "TODO", "field": name}
        yield "spot-check", "geodata.feature_field_equals", args, reason, caution
