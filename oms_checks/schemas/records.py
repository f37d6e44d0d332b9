"""The shape of each record about a project, by its id."""

from oms_checks.core.status import Dimension, EvidenceKind
from oms_checks.schemas.notation import (
    COUNT,
    COUNTS,
    DIGEST,
    FILE,
    STATUS,
    TEXT,
    Made,
    add,
    closed,
    either,
    fields,
    mapping,
    nullable,
    one_of,
    text,
)

_DIMENSION, _VERSION = one_of(*map(str, Dimension)), text(r"^\d+\.\d+\.\d+")
_PLACE = {"file": str, "line?": int, "key?": str}
_AT_LINE = {"file": str, "line": int, "call": str}
_FINDING = {"code?": str, "fix?": str, "where?": [_PLACE]}

_VALIDATION = add(
    "openmapstack-validation-result/v1",
    {
        "project_file": str,
        "status": STATUS,
        "counts": COUNTS,
        "checks": [{"id": str, "status": STATUS, "message": str, "path?": str, "details?": dict}],
    },
)
_RERUN = add(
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
        "watched?": {
            "python?": str,
            "libraries?": [{**fields(str, "name version"), "known": bool}],
            "calls?": [
                {
                    **_AT_LINE,
                    **fields(str, "library code?"),
                    **fields(dict, "arguments? after?"),
                    **fields([dict], "before? kept?"),
                    "times?": COUNT,
                }
            ],
            "hazards?": [{**_AT_LINE, **fields(str, "code effect fix")}],
            **fields([str], "commands? unexamined?"),
            "cut_short?": bool,
        },
        "artifact_validation?": _VALIDATION,
        "error?": str,
    },
)
add(
    "openmapstack-metamorphic/v1",
    {
        **fields(TEXT, "id relation"),
        "class?": one_of("invalid"),
        **fields(dict, "parameter? variant? counts?"),
        **fields([str], "preserved_paths? command? removed_environment_keys?"),
        "duration_s?": float,
    },
)
_PART = {
    "part": one_of("rows", "geometry", "column", "grid", "band"),
    "basis": one_of("replayed", "carried", "attested", "explained", "unchecked"),
    **fields(str, "name how step?"),
    "agrees?": bool,
    "uncertain_rows?": COUNT,
    "beside?": [str],
    "from?": [str],
}
_REPORT = add(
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
                **fields(str, "next? as_of?"),
            }
        ],
        **fields(mapping(COUNTS), "counts_by_dimension? counts_by_kind?"),
        "not_requested?": [fields(str, "what command")],
        "self_reported?": [str],
        **fields([dict], "not_recomputed? rows_and_totals?"),
        "outputs_checked?": [
            {
                **fields(str, "output path layer?"),
                "parts": [_PART],
                "readings?": [str],
                "notes?": [str],
            }
        ],
        **fields(dict, "verifier? project? provenance?"),
        "narrowed?": {"only": [str], "skip?": [str], "left_out": COUNT},
        "clean_rerun?": _RERUN,
    },
)
add(
    "oms-evidence/v1",
    {
        **fields(str, "made_at run"),
        "basis": mapping(DIGEST),
        "clean_rerun": _RERUN,
        "results": [{"check": list, "declaration": DIGEST, "records": [dict]}],
    },
)
add("oms-verify-batch/v1", {"status": STATUS, "counts": COUNTS, "reports": [_REPORT]})
add(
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
_NEGOTIATION = add(
    "openmapstack-api-negotiation/v1",
    {"compatible": bool, "package_version": _VERSION, "check_api_version": str, "problems": [str]},
)
add(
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
add(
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
add(
    "openmapstack-run-result/v1",
    {
        "status": STATUS,
        "phase": one_of("preflight", "dry_run", "execute", "complete"),
        "mode?": one_of("canonical", "sampled"),
        **fields(str, "project_file? cwd? stdout? stderr? error? not_recorded? validation_phase?"),
        **fields([str], "command? canonical_outputs_overwritten? promotion_problems?"),
        "returncode?": int,
        "cause?": str,
        "changed_during_run?": [str],
        "nothing_written?": bool,
        "watched?": str,
        "hazards?": [{"message": str, **_FINDING}],
        "accepted_hazards?": [{**_AT_LINE, **fields(str, "code effect reason")}],
        "validation?": _VALIDATION,
        "sample?": {"requested": dict, "argv": [str], "environment": mapping(str)},
    },
)
add(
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

add(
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
add(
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
add("openmapstack-source-error/v1", {"status": one_of("failed"), **fields(str, "code error")})
add(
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
add("openmapstack-skill-snapshot/v1", {**_SKILL, **fields(str, "source_root entrypoint")})
add(
    "openmapstack-skill-snapshot/v2",
    {
        **_SKILL,
        "collection_version": _VERSION,
        "skills": [fields(str, "name description version entrypoint")],
    },
    is_closed=True,
)
for _version in ("v1", "v2"):
    add(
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
add("openmapstack-skill-snapshot-error/v1", {"error": str})
add("openmapstack-collection/v1", {"version": _VERSION, "skills": [fields(str, "name path")]})

_SET = {**fields(str, "project name folder?"), "files": [FILE]}
add("oms-store/v1", {})
add("oms-snapshot/v1", _SET)
add(
    "oms-store-list/v1",
    {
        "store": str,
        "sets": [{**_SET, **fields(str, "id stored_at")}],
        **fields(COUNT, "damaged_sets objects bytes"),
    },
)
add(
    "oms-store-check/v1",
    {
        "store": str,
        "intact": bool,
        **fields(COUNT, "sets objects"),
        "problems": [{**fields(str, "code path"), "used_by": [str]}],
    },
)
for _command in ("add", "restore"):
    add(
        f"oms-store-{_command}/v1",
        {"store": str, "files": [{**fields(str, "source state reason"), "path": TEXT}]},
    )
add(
    "oms-store-gc/v1",
    {"store": str, "deleted": bool, **fields(COUNT, "sets objects drafts bytes"), "paths": [str]},
)

_RUN = {"run_id": str, "status": STATUS, **fields(DIGEST, "inputs_hash outputs_hash")}
add(
    "oms-run-record/v1",
    {
        **_RUN,
        **fields(str, "started_at completed_at"),
        "environment": mapping(str),
        **fields([{"path": str, "sha256": DIGEST}], "inputs outputs"),
        "changed_during_run?": [str],
        "mode?": one_of("sampled"),
        "sample?": fields(dict, "requested realized"),
    },
)
add(
    "oms-validation-report/v1",
    {**_RUN, "checks": [{"id": str, "status": STATUS}], "overrides?": [fields(str, "id status")]},
)
add(
    "oms-arm/v1", fields(dict, "checker runtime model sampling skill task_set harness tool_surface")
)
add("oms-attestation/v1", {"id": str, "signature": TEXT, "attestation": mapping(str)})
add(
    "oms-counterexample/v1",
    {
        **fields(str, "verifier relation_id relation code message replay"),
        "seed": int,
        "layers": [dict],
    },
)
add("oms-init/v1", {"project_file": str, "sources": [str], "open": [_PLACE]})
add(
    "oms-edit/v1",
    {
        "added?": mapping(dict),
        "written?": bool,
        **fields([str], "changes? outputs_out_of_date? stale_attestations"),
    },
)
add(
    "oms-try/v1",
    {
        "outcome": one_of("findings", "no_findings", "script_failed", "nothing_written"),
        **fields(str, "script folder init? no_init? kept? error? fix?"),
        "returncode": nullable(int),
        "seen_by": [one_of("strace", "watcher", "access times", "names")],
        **fields([str], "sources intermediates outputs changed_outside notes log?"),
        "findings": [{**fields(str, "check message"), "status": STATUS, **_FINDING}],
        "outputs_checked": [{**fields(str, "output path layer?"), "parts": [_PART]}],
        "watched?": dict,
    },
)
add("oms-replay/v1", {"status": STATUS, "message": str})
add(
    "oms-dataset/v1",
    {
        **fields(str, "file format"),
        "layers": [
            {
                "name": str,
                "kind": one_of("vector", "table", "raster"),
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
add(
    "oms-explanation/v1",
    {
        "common_codes": [_CODE],
        "checks": [{**fields(str, "name dimension kind text"), "needs": TEXT, "codes": [_CODE]}],
        "operations?": [
            {
                **fields(str, "name group text inputs? example?"),
                "aliases?": [str],
                "settings?": [
                    {
                        **fields(str, "name meaning"),
                        "required": bool,
                        "default?": object,
                        **fields([str], "values also"),
                        "words": mapping([str]),
                    }
                ],
                "functions?": mapping([str]),
            }
        ],
        "any_step?": {"settings": mapping([str]), "notes": [str]},
    },
)
add("oms-suggestions/v1", {"suggestions": [dict]})
add(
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
add("oms-diff/v1", {"findings": mapping(list)})
