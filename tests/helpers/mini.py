"""Projects made of just some layers and steps, for the checks that recompute from the data."""

import yaml

from oms_checks.core.digests import file_digest
from tests.support import Sample, write_layer

FAMILIES = ("geodata", "differential", "provenance.source_claims_hold")
NO_VERDICT = ("output_unchecked", "earlier_step_differs")
ALWAYS = ("differential.output_covered", "differential.steps_sound")


def study(root, sources, steps, result, *, crs="EPSG:3301", suffix="parquet", **changes):
    """The last step makes `result`. A source's key is its `id` column, if it has one."""
    sample, declared = Sample(root), {}
    for name, frame in sources.items():
        path = write_layer(frame, root / f"data/source/{name}.parquet")
        pin = {
            "class": "local_snapshot",
            "path": f"data/source/{path.name}",
            "sha256": file_digest(path),
        }
        declared[name] = {
            "pin": pin | {"captured_at": "2026-01-05"},
            "schema": {"key": "id"} if "id" in frame else {},
        }
    previous, chain = next(iter(sources)), []
    for number, step in enumerate(steps):
        chain.append({"id": f"s{number}", "input": previous, "output": f"t{number}", **step})
        previous = chain[-1]["output"]
    path = root / f"data/derived/result.{suffix}"
    if suffix == "csv":
        sample.write(path, result.to_csv(index=False))
    else:
        write_layer(result, path)
    stored = f" (EPSG:{result.crs.to_epsg()})" if suffix != "csv" else ""
    output = {
        "path": f"data/derived/{path.name}",
        "format": suffix + stored,
        "generated_by": chain[-1]["id"],
    }
    manifest = {
        "sources": declared,
        "processing": {"analysis_crs": crs, "steps": chain},
        "outputs": {"result": output},
    }
    sample.write("project.yaml", yaml.safe_dump(manifest))
    return sample.set(changes)


def found(sample):
    """What the data checks found, by code. No differential check may be in error."""
    checks = [
        c for c in sample.verify()["checks"] if c["check"].startswith(FAMILIES) and "code" in c
    ]
    assert "check_error" not in [check["code"] for check in checks], checks
    return {check["code"]: check for check in checks if check["code"] not in NO_VERDICT}


def agreed(sample):
    """The differential checks that passed, in a project with no finding about its data."""
    assert found(sample) == {}
    return {
        c["check"].partition(".")[2]
        for c in sample.verify()["checks"]
        if c["kind"] == "differential" and c["check"] not in ALWAYS
    }


def strict(sample):
    return sample.set({"processing.language": "oms-steps/v1"})


def verdicts(sample):
    """The differential checks that did not pass, the most urgent first."""
    checks = [c for c in sample.verify("--only", "differential")["checks"] if "code" in c]
    return sorted(checks, key=lambda c: ["failed", "warning", "not_testable"].index(c["status"]))


def bases(sample):
    """How each part of the result was checked."""
    check = sample.verify("--only", "differential").one("differential.output_covered", "result")
    return {part["name"]: part["basis"] for part in check["data"]["parts"]}
