"""The shape of every record, by its id."""

from typing import Any

from oms_checks.core.status import Dimension, EvidenceKind
from oms_checks.schemas.notation import (
    COUNT,
    COUNTS,
    DIGEST,
    FILE,
    STATUS,
    TEXT,
    Made,
    closed,
    either,
    fields,
    mapping,
    nullable,
    one_of,
    record,
    text,
)

RECORDS: dict[str, Any] = {}


def _add(name: str, *forms: dict[str, Any], is_closed: bool = False) -> Any:
    """Several forms are alternatives, such as a result and an error."""
    made = [closed(record(name, form)) if is_closed else record(name, form) for form in forms]
    RECORDS[name] = either(*made) if made[1:] else made[0]
    return RECORDS[name]


_DIMENSION, _VERSION = one_of(*map(str, Dimension)), text(r"^\d+\.\d+\.\d+")
_PLACE = {"file": str, "line?": int, "key?": str}
_FINDING = {"code?": str, "fix?": str, "where?": [_PLACE]}

_VALIDATION = _add(
    "openmapstack-validation-result/v1",
    {
        "project_file": str,
        "status": STATUS,
        "counts": COUNTS,
        "checks": [{"id": str, "status": STATUS, "message": str, "path?": str, "details?": dict}],
    },
)
_RERUN = _add(
    "openmapstack-clean-rerun/v1",
    {
        "status": one_of("passed", "failed"),
        "stage": one_of(
            "preparation",
            "canonical_execution",
            "source_integrity",
            "artifact_validation",
            "complete",
        ),
        **fields(
            [str],
            "preserved_paths excluded_artifact_classes command? "
            "removed_environment_keys? mutated_source_files?",
        ),
        "execution?": {
            "command": [str],
            **fields(str, "cwd stdout stderr"),
            "returncode": nullable(int),
            "timed_out": bool,
            **fields(float, "timeout_s? duration_s"),
        },
        "source_hashes?": mapping(DIGEST),
        "artifact_validation?": _VALIDATION,
        "error?": str,
    },
)
_add(
    "openmapstack-metamorphic/v1",
    {
        **fields(TEXT, "id relation"),
        "class?": one_of("invalid"),
        **fields(dict, "parameter? variant? counts?"),
        **fields([str], "preserved_paths? command? removed_environment_keys?"),
        "duration_s?": float,
    },
)
_REPORT = _add(
    "openmapstack-verify-result/v1",
    {
        "project_file": str,
        "status": STATUS,
        "counts": COUNTS,
        "coverage": closed(
            {
                **fields(COUNT, "applicable executed not_testable"),
                "execution_rate": nullable(Made(type="number", minimum=0, maximum=1)),
            }
        ),
        "checks": [
            {
                "check": str,
                "status": STATUS,
                "message": str,
                "dimension?": _DIMENSION,
                "kind?": one_of(*map(str, EvidenceKind)),
                **fields(dict, "args? evidence? data?"),
                **_FINDING,
                "next?": str,
            }
        ],
        **fields(mapping(COUNTS), "counts_by_dimension? counts_by_kind?"),
        "not_requested?": [fields(str, "what command")],
        "self_reported?": [str],
        **fields([dict], "not_recomputed? rows_and_totals?"),
        **fields(dict, "verifier? project? provenance?"),
        "narrowed?": {"only": [str], "skip?": [str], "left_out": COUNT},
        "clean_rerun?": _RERUN,
    },
)
_add("oms-verify-batch/v1", {"status": STATUS, "counts": COUNTS, "reports": [_REPORT]})
_add(
    "openmapstack-check-result/v1",
    {
        "api_version": one_of("openmapstack-check-api/v1"),
        "package_version": _VERSION,
        "check": text(r"^[a-z_]+\.[a-z_]+$"),
        "dimension": _DIMENSION,
        "oracle_free": bool,
        "args": dict,
        "status": STATUS,
        "code": TEXT,
        "detail": str,
        "data": dict,
    },
    {"status": one_of("not_testable"), "code": one_of("consumer_error"), "error": str},
    is_closed=True,
)
_NEGOTIATION = _add(
    "openmapstack-api-negotiation/v1",
    {"compatible": bool, "package_version": _VERSION, "check_api_version": str, "problems": [str]},
)
_add(
    "openmapstack-api-info/v1",
    {
        **fields(str, "package check_api_version project_schema own_version?"),
        "package_version": _VERSION,
        "matches?": fields(str, "package version"),
        **fields(
            [str],
            "skill_snapshot_schemas benchmark_arm_schemas statuses dimensions known_answer_checks",
        ),
        "result_schemas": fields(str, "check verify"),
        **fields(COUNT, "checks oracle_free_checks"),
        "negotiation?": _NEGOTIATION,
    },
)
_add(
    "openmapstack-check-catalogue/v1",
    {
        "api_version": str,
        "package_version": _VERSION,
        "checks": [
            {
                **fields(str, "name module summary"),
                "dimension": _DIMENSION,
                "oracle_free": bool,
                "parameters": [{"name": str, "required": bool, "default?": object}],
            }
        ],
    },
)
_add(
    "openmapstack-run-result/v1",
    {
        "status": STATUS,
        "phase": one_of("preflight", "dry_run", "execute", "complete"),
        "mode?": one_of("canonical", "sampled"),
        **fields(str, "project_file? cwd? stdout? stderr? error? not_recorded? validation_phase?"),
        **fields([str], "command? canonical_outputs_overwritten? promotion_problems?"),
        "returncode?": int,
        "validation?": _VALIDATION,
        "sample?": {"requested": dict, "argv": [str], "environment": mapping(str)},
    },
)
_add(
    "openmapstack-inspection/v1",
    {
        "project_file": str,
        "project": fields(object, "schema id title question status updated_at"),
        "crs": fields(TEXT, "analysis storage"),
        "sources": [fields(object, "key provider dataset retrieved_at version license source_url")],
        "overrides": [fields(object, "id action created_by geometry_file")],
        "steps": [{"order": COUNT, **fields(TEXT, "id operation"), "outputs": [str]}],
        "outputs": [{**fields(TEXT, "key path format generated_by"), "exists": bool}],
        "warnings": list,
        "latest_run": object,
        "validation": _VALIDATION,
    },
    {"status": one_of("failed"), "error": str},
)

_add(
    "openmapstack-source-discovery/v1",
    {
        "backend": str,
        "identity": dict,
        "read_only": bool,
        "notes": [str],
        "tables": [
            {
                "name": str,
                "kind": one_of("table", "view", "file"),
                **fields(TEXT, "schema geometry_column geometry_type"),
                **fields(nullable(int), "srid row_estimate"),
            }
        ],
    },
)
_add(
    "openmapstack-source-snapshot/v1",
    {
        **fields(str, "source backend destination note? manifest_written?"),
        **fields(bool, "approved materialized"),
        "limits": {"timeout_s": float, **fields(COUNT, "max_rows max_bytes max_scan_bytes?")},
        "plan": {
            "columns": [fields(str, "name type")],
            "row_count": COUNT,
            **fields(DIGEST, "query_sha256 schema_sha256"),
            "backend_snapshot": nullable(dict),
            "scan_bytes": nullable(COUNT),
            "scan_estimated": nullable(bool),
            "crs?": mapping(TEXT),
        },
        "notes?": [str],
        **fields(COUNT, "rows? bytes?"),
        "sha256?": DIGEST,
        "pin?": {
            "class": one_of("local_snapshot"),
            "sha256": DIGEST,
            **fields(str, "path captured_at"),
        },
        **fields(dict, "warehouse? access? backend_snapshot?"),
    },
)
_add("openmapstack-source-error/v1", {"status": one_of("failed"), **fields(str, "code error")})
_add(
    "oms-source-status/v1",
    {
        "sources": [
            {
                **fields(str, "source state reason"),
                "backend": TEXT,
                "pin": dict,
                "upstream": fields(str, "state reason"),
            }
        ],
        "manifest_written": bool,
    },
)

_SKILL = {
    "created_at": str,
    "source_git": {"commit": TEXT, "dirty": nullable(bool)},
    "files": [FILE],
    "file_count": COUNT,
    "content_sha256": DIGEST,
}
_add("openmapstack-skill-snapshot/v1", {**_SKILL, **fields(str, "source_root entrypoint")})
_add(
    "openmapstack-skill-snapshot/v2",
    {
        **_SKILL,
        "collection_version": _VERSION,
        "skills": [fields(str, "name description version entrypoint")],
    },
    is_closed=True,
)
for _version in ("v1", "v2"):
    _add(
        f"openmapstack-skill-snapshot-inspection/{_version}",
        {
            "snapshot": str,
            "intact": bool,
            "content_sha256": object,
            "recomputed_sha256": DIGEST,
            "file_count": COUNT,
            "problems": [str],
            "manifest": dict,
        },
    )
_add("openmapstack-skill-snapshot-error/v1", {"error": str})
_add("openmapstack-collection/v1", {"version": _VERSION, "skills": [fields(str, "name path")]})

_SET = {**fields(str, "project name folder?"), "files": [FILE]}
_add("oms-store/v1", {})
_add("oms-snapshot/v1", _SET)
_add(
    "oms-store-list/v1",
    {
        "store": str,
        "sets": [{**_SET, **fields(str, "id stored_at")}],
        **fields(COUNT, "damaged_sets objects bytes"),
    },
)
_add(
    "oms-store-check/v1",
    {
        "store": str,
        "intact": bool,
        **fields(COUNT, "sets objects"),
        "problems": [{**fields(str, "code path"), "used_by": [str]}],
    },
)
for _command in ("add", "restore"):
    _add(
        f"oms-store-{_command}/v1",
        {"store": str, "files": [{**fields(str, "source state reason"), "path": TEXT}]},
    )
_add(
    "oms-store-gc/v1",
    {"store": str, "deleted": bool, **fields(COUNT, "sets objects drafts bytes"), "paths": [str]},
)

_RUN = {"run_id": str, "status": STATUS, **fields(DIGEST, "inputs_hash outputs_hash")}
_add(
    "oms-run-record/v1",
    {
        **_RUN,
        **fields(str, "started_at completed_at"),
        "environment": mapping(str),
        **fields([{"path": str, "sha256": DIGEST}], "inputs outputs"),
        "mode?": one_of("sampled"),
        "sample?": fields(dict, "requested realized"),
    },
)
_add(
    "oms-validation-report/v1",
    {**_RUN, "checks": [{"id": str, "status": STATUS}], "overrides?": [fields(str, "id status")]},
)
_add(
    "oms-arm/v1", fields(dict, "checker runtime model sampling skill task_set harness tool_surface")
)
_add("oms-attestation/v1", {"id": str, "signature": TEXT, "attestation": mapping(str)})
_add(
    "oms-counterexample/v1",
    {
        **fields(str, "verifier relation_id relation code message replay"),
        "seed": int,
        "layers": [dict],
    },
)
_add("oms-init/v1", {"project_file": str, "sources": [str], "open": [_PLACE]})
_add(
    "oms-edit/v1",
    {
        "added?": mapping(dict),
        "written?": bool,
        **fields([str], "changes? outputs_out_of_date? stale_attestations"),
    },
)
_add("oms-replay/v1", {"status": STATUS, "message": str})
_add(
    "oms-dataset/v1",
    {
        **fields(str, "file format"),
        "layers": [
            {
                "name": str,
                "kind": one_of("vector", "table"),
                "rows": COUNT,
                "crs": TEXT,
                **fields(nullable(COUNT), "invalid null empty"),
                "columns": [fields(str, "name type")],
            }
        ],
    },
    fields(str, "file error"),
)
_CODE = {**fields(str, "code meaning"), "status": STATUS}
_add(
    "oms-explanation/v1",
    {
        "common_codes": [_CODE],
        "checks": [{**fields(str, "name dimension kind text"), "needs": TEXT, "codes": [_CODE]}],
    },
)
_add("oms-suggestions/v1", {"suggestions": [dict]})
_add(
    "oms-history/v1",
    {
        "reports": [
            {
                **fields(str, "project run written_at"),
                "status": either(STATUS, one_of("unreadable")),
                "with_rerun": nullable(bool),
                "totals": [dict],
            }
        ]
    },
)
_SEEN = {**fields(str, "check message"), "status": STATUS, "code": TEXT}
_SCORE = {
    "status": either(STATUS, one_of("not_run")),
    **fields(COUNT, "cases scored passed known_gaps invalid not_testable"),
    "rate": nullable(float),
    "dimensions": mapping(
        {
            **fields(COUNT, "checks checks_passed planted detected false_alarms"),
            **fields(nullable(float), "precision recall"),
        }
    ),
}
_add(
    "oms-regression/v1",
    {
        "status": STATUS,
        **fields(dict, "selection arm"),
        "scores": closed(
            fields(_SCORE, "contract_ci mutation_tests integration_visual agent_benchmark")
        ),
        "cases": [
            {
                **fields(str, "case file score outcome"),
                "kind": one_of("contract", "mutation"),
                "probe": one_of("hard", "soft"),
                **fields(bool, "fails_run known_gap now_passes"),
                "expect": nullable(fields(str, "check code")),
                "reason": TEXT,
                "findings": [_SEEN],
            }
        ],
    },
)
_add(
    "oms-mutants/v1",
    {
        "project_file": str,
        "rerun": bool,
        "already": [_SEEN],
        "left_alone": [str],
        "mutants": [
            {
                **fields(str, "mutant file what"),
                "outcome": one_of("caught", "survived", "not_applicable", "not_tried"),
                "caught_by": [_SEEN],
                "advice": [{**fields(str, "kind text check? at? command?"), "entry?": dict}],
            }
        ],
    },
)
_add(
    "oms-promotion/v1",
    {
        "scenario": str,
        "probe": one_of("soft"),
        "layers": [{**fields(str, "path layer"), **fields(COUNT, "was now")}],
        "finished": bool,
        **fields([str], "differing_outputs kept_whole"),
        "caught_by": [_SEEN],
    },
    {"probe": one_of("hard"), "hardened": [{"case": str, "expect": nullable(dict)}]},
)
_OUTCOME = one_of("passed", "failed", "needs_review", "setup_failure", "contaminated")
_GRADE = _add(
    "oms-grade/v1",
    {
        **fields(str, "run arm reason"),
        "task": TEXT,
        "outcome": _OUTCOME,
        **fields(bool, "synthetic contamination_checked"),
        **fields(nullable(dict), "usage diagnostics conduct"),
        "first_wrong_steps": [str],
        "steps": [
            {
                **fields(str, "step evidence status"),
                "after_wrong": bool,
                "items": [{**fields(str, "id detail"), "held": nullable(bool), "data": dict}],
            }
        ],
        **fields([{**_SEEN, "evidence": str}], "checks other_evidence"),
    },
)
_add("oms-grades/v1", {"grades": [_GRADE]})
_ESTIMATE = {"se": nullable(float), "interval": nullable([float])}
_add(
    "oms-bench-report/v1",
    {
        "synthetic": bool,
        **fields(TEXT, "question price_date"),
        "control": str,
        "provenance": {"known": bool, "arms?": dict, "ledger?": {"lines": COUNT, "head": DIGEST}},
        **fields([str], "paired_tasks unpaired_tasks"),
        **fields([dict], "excluded chains judged trials"),
        "arms": mapping(
            {
                **fields(COUNT, "passed scored"),
                "rate": nullable(float),
                **_ESTIMATE,
                "pass_k": mapping(float),
                "cost": nullable({"mean_usd": nullable([float]), "unknown": COUNT}),
                "dominated_by": [str],
            }
        ),
        "comparisons": [
            {
                "arm": str,
                "tasks": COUNT,
                **fields(nullable(float), "effect sign_flip_p"),
                **_ESTIMATE,
                "conclusion": one_of("better", "worse", "inconclusive", "no_pairs"),
            }
        ],
        "tasks": mapping(mapping(nullable([COUNT]))),
    },
)
_add(
    "oms-ledger/v1",
    {
        "kind": one_of("design", "launch", "launch_end", "trial", "judgement", "calibration"),
        "at": str,
        "previous": nullable(DIGEST),
        "sha256": DIGEST,
    },
)
_add("oms-tasks/v1", {"proved": bool, "tasks": [{"id": str, **fields([str], "steps faults")}]})
_add("oms-gate/v1", {**fields(bool, "open synthetic"), "demands": mapping([str])})
_add("oms-bench-audit/v1", {**fields(bool, "sound synthetic"), **fields([str], "faults notes")})
_add(
    "oms-calibration/v1",
    {
        **fields(COUNT, "labels false_yes false_no"),
        "kappa": nullable(float),
        "accepted": bool,
        "faults": [str],
    },
)
_add("oms-review-rounds/v1", fields([dict], "rounds changes"))
_add("oms-diff/v1", {"findings": mapping(list)})
