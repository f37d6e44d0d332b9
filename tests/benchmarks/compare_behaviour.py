"""Compare what we say with what openmapstack 0.4.0 says, command by command.

    python tests/benchmarks/compare_behaviour.py --peer FOLDER --corpus FOLDER

The first folder is a virtual environment of 0.4.0, and holds `peer`, its command with DuckDB
Spatial. The second holds the `corpus` package. Neither is part of this repository.

Each name and field in a record of theirs must be in ours, our records must fit the schemas that
they install, and each differing status must be a correction that docs/migration.md lists. An exit
code may differ only as a status does. The exit code is 1 if any of that does not hold.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import jsonschema
import peer_calls

REPOSITORY = Path(__file__).parents[2]
OURS = {
    "command": [Path(sys.executable).with_name("oms")],
    "python": sys.executable,
    "package": "oms_checks",
}
URGENCY = ["passed", "not_testable", "warning", "failed"]
# Their content depends on the finding, or is keyed by the project's own names.
OPEN = {
    "data",
    "details",
    "args",
    "source_hashes",
    "latest_run",
    "warnings",
    "code",
    "evidence",
    "path",
}


def build(corpus, folder):
    """Each project's root, the flags that its case needs, and whether its code may be run."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(corpus))
    from corpus.builder import build
    from corpus.case import load
    from corpus.spec import Spec

    examples = sorted(REPOSITORY.glob("sources/projects/*/project.yaml"))
    projects = {path.parent.name: (path.parent, (), False) for path in examples}
    for case in load(None):
        if not (folder / case.name).exists():
            case.change(build(folder / case.name / "project", case.spec))
        [root] = (folder / case.name).iterdir()  # a case may rename it
        projects[case.name] = root, case.flags, True
    if not (folder / "healthy").exists():
        build(folder / "healthy", Spec())
    return projects


def corrections():
    """The names and codes in each row of the page's table."""
    page = (REPOSITORY / "docs/migration.md").read_text("utf-8").partition("## Corrections")[2]
    rows = [line.split("|")[1:3] for line in page.splitlines() if line.startswith("| `")]
    return [[re.findall("`([^`]+)`", cell) for cell in row] for row in rows]


def fields(value, at=""):
    if isinstance(value, dict):
        for name, item in value.items():
            yield f"{at}.{name}"
            yield from (
                ()
                if name in OPEN - {"evidence"} or (name == "counts" and "evidence" in at)
                else fields(item, f"{at}.{name}")
            )
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, f"{at}[]")


def verdicts(record):
    """The most urgent status and code of each name in a record."""
    found = {}
    listed = (record.get("validation") or record).get("checks")
    for item in listed if isinstance(listed, list) else []:
        if "status" in item:
            code = item.get("code") or (item.get("details") or {}).get("code")
            name, verdict = item.get("check") or item["id"], (item["status"], code)
            found[name] = max(found.get(name, verdict), verdict, key=lambda v: URGENCY.index(v[0]))
    return found


class Tally:
    def __init__(self, peer):
        installed = peer.glob("lib/*/site-packages/openmapstack/schemas/*.json")
        schemas = [json.loads(path.read_bytes()) for path in installed]
        self.schemas = {
            s["properties"]["schema"]["const"]: jsonschema.Draft202012Validator(s) for s in schemas
        }
        self.listed, self.counts = corrections(), Counter()
        self.explained, self.faults = Counter(), defaultdict(list)

    def add(self, where, command, theirs, ours):
        self.counts["calls compared"] += 1
        if ours.get("crashed"):
            self.faults[f"{command}: we crash"].append(where)
        if theirs.get("crashed"):
            self.counts["calls in which 0.4.0 crashes"] += 1
            return
        old, new = theirs["record"] or {}, ours["record"] or {}
        for record in new.get("checks", []) if command == "check" else [new]:
            if (schema := self.schemas.get(record.get("schema"))) and "error" not in record:
                self.counts["records of ours held to their schemas"] += 1
                for error in schema.iter_errors(record):
                    self.faults[f"{command}: {error.json_path} breaks their schema"].append(where)
        differs = self._statuses(
            where, command, verdicts(old), verdicts(new), old.get("phase") == new.get("phase")
        )
        same_course = not differs and old.get("status") == new.get("status")
        if theirs["exit"] != ours["exit"]:
            self.counts["exit codes that differ, as a status does"] += bool(differs)
        if not differs and (theirs["exit"], old.get("status"), old.get("code")) != (
            ours["exit"],
            new.get("status"),
            new.get("code"),
        ):
            both = [(side["exit"], (side["record"] or {}).get("status")) for side in (theirs, ours)]
            self.faults[f"{command}: ends with {both[0]}, ours with {both[1]}"].append(where)
        if old.get("phase") == new.get("phase") and (same_course or "clean_rerun" not in old):
            self.counts["fields found"] += len(wanted := set(fields(old)))
            for name in wanted - set(fields(new)):
                if name.rpartition(".")[2] not in OPEN:
                    self.faults[f"{command}: we lack the field {name}"].append(where)
        for key in ("content_sha256", "recomputed_sha256"):
            if old.get(key) != new.get(key):
                self.faults[f"{command}: another {key}"].append(where)

    def _statuses(self, where, command, old, new, same_phase):
        """Whether a status differs, or one of our own checks has a finding."""
        differs = any(status != "passed" for name, (status, _) in new.items() if name not in old)
        if command.startswith("verify"):
            self.counts["reports with a finding by a check that 0.4.0 does not plan"] += differs
        elif same_phase:  # `validate` leaves out some rules that hold
            old = dict.fromkeys(new, ("passed", None)) | old
        for name, (status, code) in old.items():
            self.counts["statuses compared"] += 1
            ours, our_code = new.get(name, ("absent", None))
            unreached = ours == "absent" and status == "passed" and not same_phase
            if (ours == status and code in (None, our_code)) or unreached:
                continue
            differs, reason = True, our_code or code or ours
            said = f"{name}: {status} {code or ''} -> {ours} {our_code or ''}"
            if any(
                any(fnmatchcase(name, p) for p in names) and reason in codes
                for names, codes in self.listed
            ):
                self.explained[said] += 1
            else:
                self.faults[f"{command.partition(' ')[0]}: {said}"].append(where)
        return differs


def catalogue_faults(theirs, ours):
    known = {item["name"]: item for item in ours["checks"]}
    for item in theirs["checks"]:
        mine = known.get(item["name"], {"parameters": []})
        same = all(item[key] == mine.get(key) for key in ("module", "dimension", "oracle_free"))
        added = [p for p in mine["parameters"] if p not in item["parameters"]]
        if (
            not same
            or any(p not in mine["parameters"] for p in item["parameters"])
            or any(p["required"] for p in added)
        ):
            yield item["name"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--peer", required=True, type=Path)
    parser.add_argument("--corpus", required=True, type=Path)
    parser.add_argument("--keep", type=Path, help="keep projects and answers here, and reuse them")
    args = parser.parse_args()
    os.environ["OPENMAPSTACK_SPATIAL_EXTENSION_DIR"] = str(args.peer / "extensions")
    peer = {
        "command": [args.peer / "peer"],
        "python": args.peer / "bin/python",
        "package": "openmapstack",
    }
    catalogue, tally = (
        peer_calls.called(peer["command"], "checks", "--json")["record"],
        Tally(args.peer),
    )
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        projects = build(args.corpus, folder := (args.keep or Path(scratch)).resolve())

        def answers(name, tool):
            if not (kept := folder / f"{name}.{tool['package']}.json").exists():
                root, flags, run_code = projects[name]
                kept.write_text(
                    json.dumps(
                        peer_calls.on_project(tool, root, catalogue, flags, run_code=run_code)
                    )
                )
            return json.loads(kept.read_text())

        said = dict(
            zip(
                projects,
                pool.map(lambda name: [answers(name, tool) for tool in (peer, OURS)], projects),
                strict=True,
            )
        )
        said["no case"] = [
            peer_calls.without_project(tool, folder / "healthy") for tool in (peer, OURS)
        ]
    for where, (theirs, ours) in said.items():
        for command in theirs:
            tally.add(where, command, theirs[command], ours[command])
    for name in catalogue_faults(catalogue, said["no case"][1]["checks"]["record"]):
        tally.faults["checks: not described as theirs"].append(name)
    print(f"{len(projects)} projects, {len(catalogue['checks'])} checks of theirs")
    print(*(f"{number:7,}  {name}" for name, number in tally.counts.items()), sep="\n")
    print(f"{tally.explained.total():7,}  statuses or codes that differ by a listed correction:")
    print(*(f"{number:11,}  {name}" for name, number in sorted(tally.explained.items())), sep="\n")
    print(f"{sum(map(len, tally.faults.values())):7,}  differences that nothing explains")
    for name, places in sorted(tally.faults.items()):
        print(f"{len(places):11,}  {name}  ({', '.join(list(dict.fromkeys(places))[:3])})")
    return int(bool(tally.faults))


if __name__ == "__main__":
    sys.exit(main())
