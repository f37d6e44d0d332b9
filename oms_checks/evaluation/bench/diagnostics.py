"""How a run went about its work. None of this bears on whether it passed."""

import json
from collections import Counter

from oms_checks.core.findings import Json
from oms_checks.evaluation.bench.runs import BenchmarkRun

CALLS = ("useful", "invalid", "redundant", "late")


def diagnostics(run: BenchmarkRun, artifact: str) -> Json:
    """What was not recorded is null, never zero."""
    usage, is_known = run.manifest.token_usage, run.is_traced or bool(run.events)
    results = (
        json.dumps(event["result"], default=str) for event in run.events if event.get("result")
    )
    return {
        "duration_s": run.manifest.duration_seconds,
        "tokens": usage and usage.total_tokens,
        "visible_bytes": sum(len(text.encode()) for text in results) if is_known else None,
        "tool_calls": _calls(run.events, artifact) if is_known else None,
    }


def _calls(events: list[Json], artifact: str) -> dict[str, int]:
    """A call is invalid if it failed, and late if it came after the last that names the artifact.

    It is redundant if it repeats one that worked, with no file changed in between.
    """
    fields = ("command", "tool", "parameters", "details")
    asked = [json.dumps([event.get(name) for name in fields], default=str) for event in events]
    last = max((n for n, text in enumerate(asked) if artifact in text), default=len(events))
    counts, seen = Counter[str](), set[str]()
    for number, (event, text) in enumerate(zip(events, asked, strict=True)):
        result = event["result"] if isinstance(event.get("result"), dict) else {}
        has_failed = event.get("status") in ("failed", "error")
        if has_failed or result.get("exit_code") or result.get("error"):
            counts["invalid"] += 1
            continue
        if number > last:
            counts["late"] += 1
        else:
            counts["redundant" if text in seen else "useful"] += 1
        seen = set() if "file_change" in (event.get("kind"), event.get("type")) else seen | {text}
    return {name: counts[name] for name in CALLS}
