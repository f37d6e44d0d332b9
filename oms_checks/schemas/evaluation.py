"""The shape of each record of regression and benchmarks, by its id."""

from oms_checks.schemas.notation import (
    COUNT,
    DIGEST,
    STATUS,
    TEXT,
    add,
    closed,
    either,
    fields,
    mapping,
    nullable,
    one_of,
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
add(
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
add(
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
add(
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
_GRADE = add(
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
add("oms-grades/v1", {"grades": [_GRADE]})
_ESTIMATE = {"se": nullable(float), "interval": nullable([float])}
add(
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
add(
    "oms-ledger/v1",
    {
        "kind": one_of("design", "launch", "launch_end", "trial", "judgement", "calibration"),
        "at": str,
        "previous": nullable(DIGEST),
        "sha256": DIGEST,
    },
)
add("oms-tasks/v1", {"proved": bool, "tasks": [{"id": str, **fields([str], "steps faults")}]})
add("oms-gate/v1", {**fields(bool, "open synthetic"), "demands": mapping([str])})
add("oms-bench-audit/v1", {**fields(bool, "sound synthetic"), **fields([str], "faults notes")})
add(
    "oms-calibration/v1",
    {
        **fields(COUNT, "labels false_yes false_no"),
        "kappa": nullable(float),
        "accepted": bool,
        "faults": [str],
    },
)
add("oms-review-rounds/v1", fields([dict], "rounds changes"))
