"""The pipeline of the synthetic projects in `parcel_projects.py`: large parcels near a road.

It keeps its own records and does not import OMS Verify, so that openmapstack can rerun it too.
"""

import hashlib
import json
import platform
from datetime import UTC, datetime
from pathlib import Path

import geopandas as gpd
import yaml

ROOT = Path(__file__).parent


def read(name):
    path = ROOT / name
    return gpd.read_parquet(path) if path.suffix == ".parquet" else gpd.read_file(path)


def write(layer, name):
    path = ROOT / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if path.suffix == ".parquet":
        layer.to_parquet(path, index=False)
    else:
        layer.to_file(path, index=False)


def write_json(content, name):
    path = ROOT / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=2))


def digests(names):
    """The digest of the whole set of files, and an entry for each file."""
    whole, entries = hashlib.sha256(), []
    for name in sorted(names):
        content = (ROOT / name).read_bytes()
        whole.update(len(name.encode()).to_bytes(8, "big") + name.encode())
        whole.update(content)
        entries.append({"path": name, "sha256": f"sha256:{hashlib.sha256(content).hexdigest()}"})
    return f"sha256:{whole.hexdigest()}", entries


def analyse(parcels, roads, zones):
    parcels.loc[parcels["parcel_id"] == 3, "land_use"] = "industrial"
    parcels["area_m2"] = parcels.area
    large = parcels[parcels["area_m2"] >= 2000]
    pairs, distances = roads.sindex.nearest(large.geometry, return_all=False, return_distance=True)
    measured = large.iloc[pairs[0]].assign(dist_m=distances)
    near = measured[measured["dist_m"] <= 250]
    return near.sjoin(zones, how="left", predicate="within").drop(columns="index_right")


def record(manifest, started, inputs, outputs, is_valid):
    inputs_hash, input_entries = digests([*inputs, "pipeline.py"])
    outputs_hash, output_entries = digests(outputs)
    run_id, status = f"run-{started:%Y%m%d-%H%M%S}", "passed" if is_valid else "failed"
    facts = {"status": status, "inputs_hash": inputs_hash, "outputs_hash": outputs_hash}
    times = {"started_at": started.isoformat(), "completed_at": datetime.now(UTC).isoformat()}
    files = {"inputs": input_entries, "outputs": output_entries}
    environment = {"python": platform.python_version()}
    write_json(
        {"run_id": run_id, **facts, **times, **files, "environment": environment},
        f"runs/{run_id}.json",
    )
    report = {
        "run_id": run_id,
        **facts,
        "checks": [
            {"id": "geometry_valid", "status": status},
            {"id": "overrides_applied", "status": "passed"},
            {"id": "near_road", "status": "passed"},
        ],
        "overrides": [{"id": "rezoned", "status": "applied"}],
    }
    write_json(report, report_path := "validation/latest-report.json")
    latest = {"id": run_id, **times, **facts, "validation_report": {"path": report_path}}
    manifest["runs"]["latest"] = latest
    manifest["project"]["status"] = "validated" if is_valid else "failed"
    (ROOT / "project.yaml").write_text(yaml.safe_dump(manifest, sort_keys=False))


def main():
    started, manifest = datetime.now(UTC), yaml.safe_load((ROOT / "project.yaml").read_text())
    sources = {key: source["pin"]["path"] for key, source in manifest["sources"].items()}
    outputs = {key: output["path"] for key, output in manifest["outputs"].items()}
    layers = {key: read(name) for key, name in sources.items()}
    result = analyse(**layers)
    write(result, outputs["result"])
    write(layers["roads"], outputs["roads_shown"])
    record(manifest, started, sources.values(), outputs.values(), result.is_valid.all())


if __name__ == "__main__":
    main()
