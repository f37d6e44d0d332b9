"""Write the integration receipt of a generated project, without the help of the verifier."""

import hashlib
import json
from pathlib import Path

import yaml

ROOT = Path(__file__).parent


def digest(name):
    return "sha256:" + hashlib.sha256((ROOT / name).read_bytes()).hexdigest()


def write(run):
    manifest = yaml.safe_load((ROOT / "project.yaml").read_text("utf-8"))
    receipt = {
        "schema": "openmapstack-integration-evidence/v1",
        "bindings": manifest["integrations"]["bindings"],
        "inputs_hash": run["inputs_hash"],
        "analytical_outputs": {
            key: digest(manifest["outputs"][key]["path"]) for key in ("result", "roads_shown")
        },
        "bundles": {},
        "run_evidence": None,
    }
    (ROOT / "integration.json").write_text(json.dumps(receipt), "utf-8")
