"""Projects with rasters, whose outputs are files that some tool has written."""

import shutil

import numpy as np
import rasterio
import yaml

from oms_checks.core.digests import file_digest
from oms_checks.datasets.formats import companions
from tests.support import REPOSITORY, Sample, X, Y, write_layer

DEM = REPOSITORY / "sources/projects/jacksboro-slopes/data/source/dem.tif"
GRID = rasterio.Affine(100, 0, X, 0, -100, Y + 200)


def write_raster(path, values, dtype="float32", *, scale=1, **profile):
    values = np.array(values, dtype, ndmin=3)
    count, height, width = values.shape
    profile = {"driver": "GTiff", "crs": 3301, "transform": GRID} | profile
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=dtype, **profile
    ) as file:
        file.write(values)
        if scale != 1:
            file.scales = [scale] * count
    return path


def _placed(data, stem):
    """A path is copied with its sidecars, and a frame is written."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    if not hasattr(data, "columns"):
        for part in (data, *companions(data).values()):
            shutil.copy(part, stem.with_name(stem.name + part.name.removeprefix(data.stem)))
        return stem.with_suffix(data.suffix)
    if "geometry" in data:
        return write_layer(data, stem.with_suffix(".parquet"))
    data.to_csv(stem.with_suffix(".csv"), index=False)
    return stem.with_suffix(".csv")


def project_of(root, sources, steps, result, crs="EPSG:3301"):
    """`steps` is YAML. Each takes the one before it, and the first takes the first source."""
    declared, chain, previous = {}, [], next(iter(sources))
    for name, data in sources.items():
        path = _placed(data, root / "data/source" / name)
        pin = {"class": "local_snapshot", "path": f"data/source/{path.name}"}
        declared[name] = {"pin": pin | {"sha256": file_digest(path), "captured_at": "2026-01-05"}}
    for number, step in enumerate(yaml.safe_load(steps if steps[0] == "[" else f"[{steps}]")):
        chain.append({"id": f"s{number}", "input": previous, "output": f"t{number}", **step})
        previous = chain[-1]["output"]
    path = _placed(result, root / "data/derived/result")
    output = {
        "path": f"data/derived/{path.name}",
        "format": path.suffix[1:],
        "generated_by": chain[-1]["id"],
    }
    processing = {"language": "oms-steps/v1", "analysis_crs": crs, "steps": chain}
    manifest = {"sources": declared, "processing": processing, "outputs": {"result": output}}
    sample = Sample(root)
    sample.write("project.yaml", yaml.safe_dump(manifest))
    return sample


def checked(sample):
    """The result's coverage, in a project on which replay raises no alarm."""
    report = sample.verify("--only", "differential")
    alarms = [check for check in report["checks"] if "code" in check]
    assert not alarms, [(x["message"], x.get("data", {}).get("samples")) for x in alarms]
    return report["outputs_checked"][0]


def failure(sample, status="failed"):
    """The one fault."""
    checks = sample.verify("--only", "differential")["checks"]
    faults = [check for check in checks if check["status"] in ("failed", "warning")]
    assert [check["status"] for check in faults] == [status], [x["message"] for x in checks]
    return faults[0]
