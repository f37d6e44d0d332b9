"""Projects whose one step is custom work, and synthetic data for them."""

from itertools import pairwise

import numpy as np
import shapely
import yaml

from oms_checks.core.digests import file_digest
from tests.rasters.support import _placed
from tests.support import Sample, X, Y, layer

CHECK = "differential.values_explained"


def homes(count=60, seed=0):
    random = np.random.default_rng(seed)
    places = shapely.points(random.uniform(0, 3000, (count, 2)) + np.array([X, Y]))
    people = random.integers(1, 90, count)
    use = random.choice(["flat", "house", "farm"], count)
    return layer(places, home_id=np.arange(count) + 100, people=people, use=use)


def clinics():
    return homes(6, seed=1)[["geometry"]].assign(clinic=list("abcdef"))


def zones():
    """Twelve of different sizes, which cover the homes."""
    xs, ys = (0, 610, 1450, 2130, 3000), (0, 870, 2040, 3000)
    boxes = [
        shapely.box(X + west, Y + south, X + east, Y + north)
        for west, east in pairwise(xs)
        for south, north in pairwise(ys)
    ]
    random = np.random.default_rng(2)
    people, jobless = random.integers(900, 9000, 12), random.integers(50, 800, 12)
    regions = ["west"] * 6 + ["east"] * 6
    names = [f"zone {n}" for n in range(12)]
    return layer(boxes, zone=names, region=regions, population=people, jobless=jobless)


def town():
    return layer([shapely.Point(X + 1500, Y + 1500).buffer(1400)], town=["Town"])


def adopted(root, sources, **outputs):
    """Each is a layer, a table or the path of a raster."""
    declared = {}
    for name, data in sources.items():
        path = _placed(data, root / "data/source" / name)
        pin = {"class": "local_snapshot", "path": f"data/source/{path.name}"}
        declared[name] = {"pin": pin | {"sha256": file_digest(path), "captured_at": "2026-01-05"}}
    written = {name: _placed(x, root / "data/derived" / name) for name, x in outputs.items()}
    step = {"id": "job", "operation": "custom", "inputs": [*sources], "output": [*outputs]}
    manifest = {
        "sources": declared,
        "processing": {"analysis_crs": "EPSG:3301", "steps": [step]},
        "outputs": {
            name: {"path": f"data/derived/{x.name}", "format": x.suffix[1:], "generated_by": "job"}
            for name, x in written.items()
        },
    }
    sample = Sample(root)
    sample.write("project.yaml", yaml.safe_dump(manifest, sort_keys=False))
    return sample


def examined(sample):
    """The findings of explanation, and the parts of all outputs by name."""
    report = sample.verify("--only", "differential")
    assert "check_error" not in [check.get("code") for check in report["checks"]], report["checks"]
    findings = [x for x in report["checks"] if x["check"] == CHECK and "code" in x]
    parts = {x["name"]: x for output in report["outputs_checked"] for x in output["parts"]}
    return findings, parts
