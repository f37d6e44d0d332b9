"""Freeze all that could change a result, and say by name what differs between two such records."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oms_checks.authoring import skill_snapshots
from oms_checks.core.arm import arm_tuple
from oms_checks.core.digests import file_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_json, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import Arm, Design, LedgerLine
from oms_checks.core.text import is_present, listing, shorten
from oms_checks.evaluation.bench.ledger import digest_of, of_kind
from oms_checks.evaluation.bench.study import Study

REQUIRED = [
    "model.provider",
    "model.id",
    "model.revision",
    "sampling.seed",
    "sampling.temperature",
    "sampling.reasoning",
    "harness.commit",
    "tool_surface.adapter",
    "tool_surface.agent_version",
    "tool_surface.tools",
    "limits.timeout_s",
    "limits.budget_usd",
    "limits.repetitions",
    "price_catalog_date",
    "task_set.version",
]
_FOLLOWS = ("task_set.sha256", "prompt_sha256")  # digests of parts that are named themselves
_NEW_STUDY = "undo that, or start a new study in another folder"


def describe(study: Study) -> Design:
    """The study as it is now: what `freeze` records."""
    plan, skills = study.plan, {name: _skill(study, name) for name in study.plan.arms}
    return {
        "question": plan.question,
        "synthetic": plan.synthetic,
        "treatment": list(plan.treatment),
        "control": plan.control,
        "run_code": plan.run_code,
        "prices": plan.prices.model_dump(mode="json") if plan.prices else None,
        "depends_on": {k: list(t.spec.metadata.depends_on) for k, t in study.tasks.tasks.items()},
        "arms": {name: _arm(study, name, skills[name]) for name in plan.arms},
        "skill_files": {
            name: {item["path"]: item["sha256"] for item in skill["files"]} if skill else {}
            for name, skill in skills.items()
        },
    }


def _skill(study: Study, arm: str) -> Json | None:
    if not (folder := study.plan.settings(arm).skill):
        return None
    found = skill_snapshots.inspect(study.root / folder)
    if not found["intact"]:
        raise OmsError(f"the skill snapshot {folder} is not intact: {listing(found['problems'])}")
    return dict(found["manifest"])


def _arm(study: Study, name: str, skill: Json | None) -> Arm:
    plan, settings, tasks, arm = study.plan, study.plan.settings(name), study.tasks, arm_tuple()
    arm["model"] |= settings.model
    arm["sampling"] |= settings.sampling
    arm["tool_surface"] |= settings.tool_surface
    arm["runtime"] |= {"platform": f"{platform.system()}-{platform.machine()}"}
    arm["runtime"] |= {"container_image": settings.runtime.get("container_image")}
    arm["agent_runtime"] = settings.runtime
    arm["skill"]["mode"] = "enabled" if skill else "disabled"
    if skill:
        arm["skill"] |= {key: skill.get(key) for key in ("content_sha256", "entrypoint")}
        arm["skill"] |= skill.get("source_git") or {}
    repository = plan.harness.repository
    state = dict(skill_snapshots.git_state(study.root / repository)) if repository else {}
    arm["harness"] |= {"name": plan.harness.name, "commit": plan.harness.commit, **state}
    arm["harness"]["command"] = list(plan.harness.command)
    hashes = {key: task.hashes for key, task in sorted(tasks.tasks.items())}
    about = {key: tasks.about and getattr(tasks.about, key) for key in ("id", "version", "split")}
    arm["task_set"] = {**about, "cases": list(hashes), "sha256": digest_of(hashes), "tasks": hashes}
    prompt = settings.system_prompt
    arm |= {
        "arm": name,
        "limits": settings.limits.model_dump(),
        "system_prompt": file_digest(study.root / prompt) if prompt else None,
        "prompt_sha256": digest_of({key: item["prompt"] for key, item in hashes.items()}),
        "price_catalog_date": plan.prices and plan.prices.date.isoformat(),
    }
    return arm


def flatten(value: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(value, dict):
        return {prefix: value}
    parts = (flatten(item, f"{prefix}.{name}" if prefix else name) for name, item in value.items())
    return {name: item for part in parts for name, item in part.items()}


def differences(one: Mapping[str, object], other: Mapping[str, object]) -> dict[str, str]:
    """A sentence for each dotted name whose values differ."""
    a, b = flatten(one), flatten(other)
    names = [name for name in {**a, **b} if a.get(name) != b.get(name)]
    names = [name for name in names if not name.endswith(_FOLLOWS)] or names
    return {
        name: f"{name} ({shorten(repr(a.get(name)), 28)}, then {shorten(repr(b.get(name)), 28)})"
        for name in names
    }


def confounds(one: Arm, other: Arm, treatment: Sequence[str]) -> list[str]:
    """Why two arms cannot be compared. They must differ in the treatment, and in nothing else."""
    found = differences(one | {"arm": None}, other | {"arm": None})
    meant = {name for name in found if any(f"{name}.".startswith(f"{x}.") for x in treatment)}
    pair = f"arms {one.get('arm')} and {other.get('arm')}"
    faults = [f"{pair} also differ in {text}" for name, text in found.items() if name not in meant]
    if not meant:
        faults.append(f"{pair} do not differ in {listing(treatment)}")
    return faults


def incomparable(design: Design) -> Iterator[str]:
    control = design["arms"][design["control"]]
    for arm in design["arms"].values():
        if arm is not control:
            yield from confounds(control, arm, design["treatment"])


def missing_fields(arm: Arm) -> list[str]:
    values = flatten(arm)
    return [
        name for name in REQUIRED if values.get(name) != [] and not is_present(values.get(name))
    ]


def freeze(study: Study) -> Design:
    """It can be done again until the first run."""
    design = describe(study)
    if faults := list(incomparable(design)):
        fix = "make them alike, or declare that under `treatment`"
        raise OmsError(listing(faults, most=4, separator="; "), fix=fix)
    with study.ledger.locked() as entries:
        earlier = of_kind(entries, "design")
        changed = differences(earlier[-1]["design"], design) if earlier else {}
        if changed and len(earlier) < len(entries):
            raise OmsError(f"the study has runs, and {_changes(changed)}", fix=_NEW_STUDY)
        if changed or not earlier:
            study.ledger.add(entries, "design", {"design": design})
        for name, arm in design["arms"].items():
            write_atomically(study.arm_file(name), json_bytes(arm))
    return design


def frozen_design(entries: list[LedgerLine]) -> Design:
    if not (designs := of_kind(entries, "design")):
        raise OmsError(
            "the study's arms are not frozen", fix="run `oms bench freeze` on its folder"
        )
    return designs[-1]["design"]


def drift(study: Study, design: Design, ignoring: Sequence[str] = ()) -> list[str]:
    """What is no longer as it was frozen."""
    found = differences(design, describe(study))
    found = {k: text for k, text in found.items() if not any(f".{x}." in k for x in ignoring)}
    for name, arm in design["arms"].items():
        try:
            written = dict(read_json(study.arm_file(name)))
            for key, text in differences(arm, written).items():
                found[f"{name}.json {key}"] = f"arms/{name}.json: {text}"
        except (OSError, ValueError, TypeError):
            found[name] = f"arms/{name}.json, which cannot be read"
    return [_changes(found)] if found else []


def require_unchanged(study: Study, design: Design) -> None:
    if faults := drift(study, design):
        raise OmsError(faults[0], fix=_NEW_STUDY)


def _changes(found: dict[str, str]) -> str:
    return f"changed since it was frozen: {listing(found.values(), most=4, separator='; ')}"
