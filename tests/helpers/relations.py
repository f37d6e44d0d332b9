"""One declaration of each relation for the synthetic project, and a pipeline that satisfies all."""

SOURCE = {"path": "data/source/parcels.parquet"}
AREA = {"bbox": [25, 57.9, 25.4, 58.3], "crs": "EPSG:4326"}
DECLARED = {
    "input_permutation_invariance": {"source": SOURCE, "preconditions": {"tie_break": "lowest id"}},
    "duplicate_resistance": {"source": SOURCE, "preconditions": {"dedup_key": "parcel_id"}},
    "positive_buffer_monotonicity": {
        "parameter": "reach_m",
        "variant": {"multiply": 2},
        "preconditions": {"predicate": "within_distance", "metric": "planar"},
    },
    "crs_round_trip_stability": {
        "source": SOURCE,
        "variant": {"crs": "EPSG:4326", "mode": "delivered"},
        "preconditions": {"validity_area": AREA},
        "tolerance": {"metres": 0.001, "absolute": 0.001},
    },
    "subset_additivity": {
        "source": SOURCE,
        "preconditions": {"independence": "each parcel is judged alone"},
        "measures": {"additive": ["area_m2", "$count", "$area"]},
    },
    "area_scale_consistency": {
        "variant": {"scale": 2, "parameters": ["reach_m"]},
        "preconditions": {"projection_model": "planar"},
        "measures": {"areas": ["area_m2", "$area"], "lengths": ["dist_m"]},
    },
}
ORDER, REPEATS, REACH, CRS, PARTS, SCALE = DECLARED
READ = 'read(run.source("parcels"))'
CAREFUL = f'{READ}.to_crs(3301).drop_duplicates("parcel_id")'


def relation(kind, suffix="parquet", **changes):
    entry = {"id": kind, "relation": kind, "outputs": ["result"], "key": "parcel_id"}
    entry |= DECLARED[kind]
    if "source" in entry:
        entry["source"] = {"path": f"data/source/parcels.{suffix}"}
    return {name: value for name, value in (entry | changes).items() if value is not None}


def declare(project, *relations):
    return project.set({"validation.metamorphic": list(relations)})


def tried(project, kind, *flags, **changes):
    """The result of one relation."""
    report = declare(project, relation(kind, **changes)).verify(
        "--metamorphic", "--only", "metamorphic", *flags
    )
    return report.one(f"metamorphic.{kind}")


def verdict(check):
    return check["status"], check.get("code")
