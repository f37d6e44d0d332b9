"""A scripted stand-in for a harness and its agent. No model is run, so its runs are synthetic.

It builds a task's recipe, with a known mistake where the script below says so, and leaves a run
folder as OpenMapBench does. Its token counts are made up.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

# By task and arm: a change to the recipe's pipeline.
MISTAKES = {
    ("mesa-crime-chain", "plain"): ("<= 200", "<= 200 * 0.3048"),
    ("soho-pumps", "plain"): ("to_crs(27700)", "to_crs(3857)"),
    ("contradictory", "plain"): ("500 * 0.3048", "500"),
    ("do-not-invent", "plain"): (">= 20", ">= 10"),
    ("do-not-invent", "oms"): (">= 20", ">= 15"),
}

task_file, run_root, arm, model, skill = sys.argv[1:]
task, started = Path(task_file).parent, time.monotonic()
run_id = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{task.name}-{uuid.uuid4().hex[:8]}"
run = Path(run_root, run_id)
with tempfile.TemporaryDirectory() as scratch:
    pipeline = Path(shutil.copytree(task, Path(scratch, "task")), "tools/pipeline.py")
    pipeline.write_text(pipeline.read_text().replace(*MISTAKES.get((task.name, arm), ("", ""))))
    command = [sys.executable, "-m", "oms_checks", "bench", "solve", pipeline.parent.parent, run]
    code = subprocess.run(command).returncode
if skill:
    shutil.copytree(skill, run / "workspace/.agents/skills/under-test")

read = 30_000 + 12_000 * bool(skill) + 1_000 * len(task.name)
action = {"kind": "command", "command": "python pipeline.py", "result": {"exit_code": code}}
manifest = {
    "schema_version": "0.5",
    "synthetic": True,
    "run_id": run_id,
    "task_id": task.name,
    "status": "agent_error" if code else "passed",
    "exit_code": code,
    "finished_at": datetime.now(UTC).isoformat(),
    "duration_seconds": time.monotonic() - started,
    "agent": {"name": "synthetic stand-in", "model": model},
    "audit": {"inner_trace_status": "captured", "events": [action]},
    "token_usage": {"total_tokens": read + 4_000, "input_tokens": read, "output_tokens": 4_000},
}
(run / "manifest.json").write_text(json.dumps(manifest, indent=2))
sys.exit(code)
