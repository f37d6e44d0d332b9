import copy

import pytest

from oms_checks.manifest.loading import load_manifest
from tests.support import DELETE, oms

SCHEMA = "project.conforms_to_schema"

# Shapes that published projects use.
REAL_SHAPES = [
    {"processing.steps.3.output": "network, spare , other"},
    {"processing.steps.3.output": ["network"], "processing.steps.3.inputs": ["parcels"]},
    {"processing.steps.0.override": DELETE, "processing.steps.0.overrides": ["rezoned"]},
    {"processing.steps.0.source": DELETE, "processing.steps.0.geometry_file": "a.geojson"},
    {"processing.analysis_crs": "EPSG:3301 (L-EST97)", "processing.storage_crs": "not_spatial"},
    {"processing.analysis_crs": "EPSG:3301 + EPSG:9663 (EH2000)"},
    {"processing.storage_crs": "EPSG:4326 / EPSG:3301"},
    {"processing.steps.1.crs": "EPSG:3857 alignment; cell centres transformed to EPSG:3301"},
    {"outputs.result.format": "GEOPARQUET", "outputs.result.crs": "EPSG:3301"},
    {"sources.roads.pin": DELETE, "sources.roads.access.file": {"name": "data", "format": ""}},
    {"sources.roads.version": {"identifier": "live-20260928", "etag": 5}},
    {
        "sources.roads.selection": {"bbox": "Tartu"},
        "sources.roads.completeness": {"matched": 1, "returned": 1},
    },
    {"sources.roads.role": "routing_input", "sources.roads.source_url": "s3://bucket/roads"},
    {"sources.parcels.schema.key": "the cadastral number, where there is one"},
    {"sources.parcels.access.connection": {"ref": "env:MOTHERDUCK_TOKEN"}},
    {"sources.parcels.license.status": "unresolved"},
    {"scoring": {"a": 1}, "processing.parameters": {"x": 1}, "project.publication": [1]},
    {"presentation.controls.filters": [{"id": "f", "canonical": [1, 2], "redraws": "x"}]},
    {"presentation.controls.views": [{"id": "v", "options": [{"id": "a"}], "canonical": "a"}]},
    {"presentation.map.layers.0.group": DELETE, "presentation.primary_view": "threejs_3d"},
    {"runtime.environment": {"packages": ["a", "b"], "note": "prose"}, "warnings": None},
    {"runtime.implementation.command": [".venv/bin/python", "pipeline.py"]},
    {"runtime.implementation.dependencies": ["data/source", "data/source/roads.parquet"]},
]


@pytest.mark.parametrize("changes", REAL_SHAPES, ids=" ".join)
def test_real_shapes_do_not_fail(project, changes):
    assert project.set(changes).verify()["counts"]["failed"] == 0


def test_unknown_keys_anchors_and_dates_are_kept(tmp_path):
    path = tmp_path / "project.yaml"
    path.write_text(
        "project: {updated_at: 2026-01-05 08:15:03+03:00}\n"
        "sources: {parcels: {license: &open {name: CC0-1.0}}, roads: {license: *open}}\n"
        "scoring: {no: 2025-13-45}\n"
    )
    document = load_manifest(path).document
    assert document.model_extra == {"scoring": {"no": "2025-13-45"}}
    assert document.sources["roads"].license.name == "CC0-1.0"
    assert document.project.updated_at == "2026-01-05T08:15:03+03:00"


def test_each_fault_has_its_line_and_hides_no_other(project):
    project.set({"overrides": "none", "project.status": "done", "processing.steps.2": 7})
    project.source("roads").write_bytes(b"changed")
    lines = (project.root / "project.yaml").read_text().splitlines()
    report = project.verify()
    places = {
        place["key"]: lines[place["line"] - 1].strip() for place in report.one(SCHEMA)["where"]
    }
    assert places == {
        "project.status": "status: done",
        "overrides": "overrides: none",
        "processing.steps[2]": "- 7",
    }
    assert report.verdict("provenance.every_source_pinned") == ("failed", "not_reproducible")
    assert report.verdict("geodata.geometry_all_valid", "result") == ("passed", None)


def test_a_check_does_not_pass_over_a_value_it_could_not_read(project):
    report = project.set({"processing.steps.1.operation": ["calculate_area"]}).verify()
    assert report.verdict("geodata.crs_not_used_for_metrics") == (
        "not_testable",
        "manifest_entry_malformed",
    )


def keys_of(value, prefix=""):
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if type(value) is list
        else ()
    )
    for name, item in items:
        yield f"{prefix}{name}"
        yield from keys_of(item, f"{prefix}{name}.")


@pytest.mark.parametrize(
    "wrong", [DELETE, None, 7, [["x"]], {"x": {}}], ids=["absent", "null", "number", "list", "map"]
)
@pytest.mark.integration
def test_no_wrong_type_anywhere_breaks_a_check(project, wrong):
    project.attest("geodata.row_count", equals=1)
    healthy = (project.root / "project.yaml").read_bytes()
    for key in list(keys_of(project.manifest)):
        project.write("project.yaml", healthy)
        report = project.set({key: wrong if wrong is DELETE else copy.deepcopy(wrong)}).verify()
        assert [c for c in report["checks"] if c.get("code") == "check_error"] == [], key


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "empty"),
        (b"- a list", "not a mapping"),
        (b"a: 1\nb: [password: q7Lm2xVt9Rb4\n", "project.yaml:3"),
        (b"a: 1\n\tb: 2", "project.yaml:2"),
        (b"a: \x00", "control characters"),
        (b"a: !!python/object/apply:os.getcwd []", "tag"),
        (b"a: &x [*x]", "alias"),
        (b"a: " + b"[" * 200, "deeper"),
        (BOMB.encode(), "aliases expanded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_manifest_is_one_line(tmp_path, content, said):
    (tmp_path / "project.yaml").write_bytes(content)
    called = oms("verify", tmp_path, "--json")
    assert (called.code, called.stdout, called.stderr.count("\n")) == (2, "", 1)
    assert said in called.stderr and "project.yaml" in called.stderr
    assert "q7Lm2xVt9Rb4" not in called.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_and_crlf(project, encoding):
    path = project.root / "project.yaml"
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert project.verify()["status"] == "passed"
