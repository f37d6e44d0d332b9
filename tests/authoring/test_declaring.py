"""`oms source add`, `oms source repin` and `oms output add`."""

import difflib

import pytest

from tests.support import FACTS, SQUARE, layer, oms, read_layer, tree, write_layer


def lines_lost(before, project):
    after = (project.root / "project.yaml").read_text().splitlines()
    return [line for line in difflib.ndiff(before.decode().splitlines(), after) if line[0] == "-"]


@pytest.fixture
def written(project):
    """The manifest as its author wrote it, with comments and an anchor."""
    text = "# mine\n" + (project.root / "project.yaml").read_text().replace(
        "\nsources:", "\nsources:  # two"
    )
    text = text.replace("  question:", "  note: &note hello\n  again: *note\n  question:")
    return project.write("project.yaml", text).read_bytes()


def test_a_source_is_added_without_touching_another_line(project, written, tmp_path):
    path = write_layer(layer([SQUARE], zone_id=[1]), tmp_path / "Roads.shp")
    assert list(
        oms("source", "add", path.with_suffix(".dbf"), project.root, *FACTS[2:], "--json").json[
            "added"
        ]
    ) == ["roads_2"]
    assert lines_lost(written, project) == []
    assert project.run().verify().findings == set()
    before = tree(project.root)
    assert (oms("source", "add", path, project.root).code, tree(project.root)) == (2, before)


def test_repin_shows_what_changed_and_what_goes_stale(project_in, tmp_path):
    project = (
        project_in("shp")
        .set({"sources.parcels.access.file.row_count": 30})
        .attest("geodata.row_count", equals=12)
    )
    newer = write_layer(read_layer(project.source())[1:].assign(more=1), tmp_path / "new.shp")
    before, arguments = (
        tree(project.root),
        ("source", "repin", "parcels", project.root, "--from", newer),
    )
    record = oms(*arguments, "--dry-run", "--json").json
    assert record["changes"][1:] == ["parcels: rows 30 -> 29", "parcels: columns +more"]
    assert (record["stale_attestations"], record["outputs_out_of_date"]) == (["known"], ["result"])
    assert tree(project.root) == before
    assert oms(*arguments).code == oms("run", project.root).code == 0
    assert project.verify().findings == {
        ("expectation.known", "warning", "expectation_inputs_changed")
    }
    assert "as it was pinned" in oms(*arguments[:4]).stdout


def test_repin_refuses_a_corrupt_file(project):
    project.write("data/source/roads.parquet", "PAR1")
    before = tree(project.root)
    assert (oms("source", "repin", "roads", project.root).code, tree(project.root)) == (2, before)


def test_an_output_is_declared_from_its_file(project, written):
    write_layer(layer([SQUARE]).to_crs(4326), project.root / "data/derived/web.geojson")
    project.write("data/derived/sums.csv", "code,n\na,1\nb,1\n")
    project.write("data/derived/notes.json", '{"a": 1}')
    for name in ("web.geojson", "sums.csv", "notes.json"):
        assert (
            oms("output", "add", f"data/derived/{name}", project.root, "--step", "measure").code
            == 0
        )
    outputs = project.manifest["outputs"]
    assert (outputs["web"]["format"], outputs["notes"]["kind"]) == (
        "GeoJSON (EPSG:4326)",
        "document",
    )
    assert outputs["sums"]["table"] == {"columns": ["code", "n"], "key": "code"}
    assert lines_lost(written, project) == []
    for wrong in (
        ["data/derived/sums.csv"],
        ["data/source/roads.parquet"],
        ["../gone.csv"],
        ["README.md", "--step", "x"],
    ):
        assert oms("output", "add", wrong[0], project.root, *wrong[1:]).code == 2


def test_repin_keeps_the_comments_of_the_columns_that_stay(project):
    project.replace("- parcel_id", "- parcel_id  # the key", "project.yaml")
    write_layer(read_layer(project.source()).rename(columns={"land_use": "use"}), project.source())
    assert oms("source", "repin", "parcels", project.root).code == 0
    assert "- parcel_id  # the key\n      - use\n" in (project.root / "project.yaml").read_text()
