"""Write the findings of a generated project's latest run, without the help of the verifier."""

import hashlib
import json
from pathlib import Path

import yaml

ROOT = Path(__file__).parent


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def write(report):
    manifest = yaml.safe_load((ROOT / "project.yaml").read_text("utf-8"))
    data = {
        key: item for key, item in manifest["outputs"].items() if item.get("kind") != "document"
    }
    context = {
        "project_id": manifest["project"]["id"],
        "interpretation": manifest["interpretation"],
        "sources": manifest["sources"],
        "overrides": manifest["overrides"],
        "processing": manifest["processing"],
        "presentation": {
            key: manifest["presentation"][key]
            for key in ("intent", "primary_view", "controls", "map")
        },
        "output_definitions": data,
        "warnings": [],
    }
    result = data["result"]["path"]
    [assumption] = manifest["interpretation"]["assumptions"]
    claim = {
        "id": "count",
        "statement": "12 parcels qualify.",
        "evidence": ["result"],
        "limitations": ["The data is synthetic."],
    }
    front = {
        "schema": "openmapstack-findings/v1",
        "project_id": manifest["project"]["id"],
        "question": manifest["project"]["question"],
        "run_id": report["run_id"],
        "scope": "All parcels",
        "validation": {
            "status": report["status"],
            "checks": [{"id": item["id"], "status": item["status"]} for item in report["checks"]],
        },
        "validation_report": "validation/latest-report.json",
        "context_sha256": digest(
            json.dumps(context, sort_keys=True, ensure_ascii=False, default=str).encode()
        ),
        "assumptions": [assumption],
        "warnings": [],
        "findings": [claim],
        "evidence": {
            "result": {
                "definition": data["result"],
                "files": [{"path": result, "sha256": digest((ROOT / result).read_bytes())}],
            }
        },
    }
    markdown = f"""\
# {front["question"]}

- Scope: {front["scope"]}
- Run: {front["run_id"]}
- Validation: {report["status"]}

## {claim["id"]}

**{claim["statement"]}** Evidence: [result]({result})

Limitation: {claim["limitations"][0]}

## Assumptions

{assumption["statement"]} {assumption["rationale"]}

[Project](project.yaml) · [Report](validation/latest-report.json)
"""
    (ROOT / "findings.md").write_text(f"---\n{yaml.safe_dump(front)}---\n{markdown}", "utf-8")
