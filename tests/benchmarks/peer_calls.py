"""Call one tool's commands on one project, and keep what it says. The project is left as it was."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

# Every check by name in one process, since starting 0.4.0 for each would take hours.
BY_NAME = """
import importlib, json, sys
api = importlib.import_module(sys.argv[1] + ".api")
print(json.dumps([api.run_check(name, sys.argv[2], args) for name, args in json.load(sys.stdin)]))
"""


def called(command, *words, given=None):
    done = subprocess.run([*command, *map(str, words)], input=given, capture_output=True, text=True)
    try:
        return {"exit": done.returncode, "record": json.loads(done.stdout)}
    except ValueError:
        return {"exit": done.returncode, "record": None, "crashed": "Traceback" in done.stderr}


def _first(value, default):
    items = list(value.values()) if isinstance(value, dict) else value
    return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else default


def arguments(root, catalogue):
    """Arguments for each check that a healthy project would mostly satisfy."""
    try:
        manifest = dict(yaml.safe_load((root / "project.yaml").read_bytes()))
    except (OSError, ValueError, TypeError, yaml.YAMLError):
        manifest = {}
    output, source = (_first(manifest.get(part), {}) for part in ("outputs", "sources"))
    override, path = _first(manifest.get("overrides"), {}), str(output.get("path"))
    key = (source.get("schema") or {}).get("key", "id")
    evidence = {"check_id": "geometry_valid", "evidence_field": "rows", "metric": "row_count"}
    known = {
        "path": path,
        "files": [path],
        "paths": [path],
        "id_field": key,
        "field": key,
        "schema": "openmapstack-project/v1",
        "status": "validated",
        "statuses": ["validated"],
        "source": next(iter(manifest.get("sources") or ["none"])),
        "count": 1,
        "equals": 1,
        "id": override.get("id", "none"),
        "check_id": "geometry_valid",
        "groups": ["analysis"],
        "expected": "EPSG:3301",
        "other_project_dir": ".",
        "rerun_workspace": str(root),
        "source_path": (source.get("pin") or {}).get("path", "none"),
        "evidence": [evidence | {"path": path}],
    }
    more = {
        "project.exists": {"path": path},
        "overrides.application_status": {"status": "applied"},
        "geodata.row_count": {"at_least": 1},
        "geodata.field_range": {"min": 0},
        **{f"geodata.feature_{x}": {"id": 1} for x in ("present", "absent", "field_equals")},
        "metamorphic.relation_holds": {"id": "undeclared"},  # a declared one would run code
    }
    return [
        (
            c["name"],
            {p["name"]: known[p["name"]] for p in c["parameters"] if p["required"]}
            | more.get(c["name"], {}),
        )
        for c in catalogue["checks"]
    ]


def on_project(tool, root, catalogue, flags, *, run_code):
    """`tool` has its `command`, its `python` and its `package`."""
    said = {
        name: called(tool["command"], *name.split(), root, "--json")
        for name in ("validate", "validate --preflight", "verify", "inspect", "run --dry-run")
    }
    said["check project.parses"] = called(
        tool["command"], "check", "project.parses", root, "--json"
    )
    asked = json.dumps(arguments(root, catalogue))
    results = called([tool["python"], "-c", BY_NAME], tool["package"], root, given=asked)["record"]
    said["check"] = {"exit": 0, "record": {"checks": results}}
    if run_code and flags:
        said[" ".join(["verify", *flags])] = called(
            tool["command"], "verify", root, "--json", *flags
        )
    if run_code:
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copytree(root, Path(folder, "project"), symlinks=True)
            said["run"] = called(tool["command"], "run", copy, "--json")
    return said


def without_project(tool, healthy):
    """The commands that need no corpus case, and wrong uses of them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        project, skill = shutil.copytree(healthy, folder / "project"), folder / "skill"
        manifest = yaml.safe_load((project / "project.yaml").read_bytes())
        manifest["sources"]["parcels"]["warehouse"] = {"backend": "duckdb"}
        (project / "project.yaml").write_text(yaml.safe_dump(manifest))
        for part in ("references", "templates"):
            (skill / part).mkdir(parents=True)
            (skill / part / "a.md").write_text(part)
        (skill / "SKILL.md").write_text(
            "---\nname: a\ndescription: b\nmetadata: {version: 1.0.0}\n---\n"
        )
        snapshot = [
            "source",
            "snapshot",
            project,
            "--source",
            "parcels",
            "--destination",
            "data/source/new.parquet",
        ]
        query = [*snapshot, "--query", 'SELECT * FROM "roads.parquet"']
        calls = {
            "checks": ["checks"],
            "api-info": ["api-info", "--min-version", "0.4.0", "--require-check", "project.parses"],
            "api-info, unmet": ["api-info", "--min-version", "0.5.0"],
            "api-info, malformed": ["api-info", "--min-version", "x"],
            "check, unknown": ["check", "no.such", project],
            "check, wrong argument": ["check", "project.parses", project, "--arg", "a=1"],
            **{
                f"{c}, no project": [c, folder / "none"]
                for c in ("validate", "verify", "run", "inspect")
            },
            "run, no sample": ["run", project, "--sample"],
            **{
                f"skill-snapshot {v}": [
                    "skill-snapshot",
                    "--source",
                    skill,
                    "--format",
                    v,
                    "--out",
                    folder / v,
                ]
                for v in ("v1", "v2")
            },
            **{
                f"skill-snapshot --inspect {v}": ["skill-snapshot", "--inspect", folder / v]
                for v in ("v1", "v2", "none")
            },
            "source discover": ["source", "discover", project, "--source", "parcels"],
            "source discover, undeclared": ["source", "discover", project, "--source", "roads"],
            "source snapshot": query,
            "source snapshot, too large": [*query, "--max-rows", "1"],
            "source snapshot, a write": [*snapshot, "--query", "DELETE FROM a"],
            "source snapshot --approve": [*query, "--approve", "--write-manifest"],
        }
        return {name: called(tool["command"], *words, "--json") for name, words in calls.items()}
