"""What the page and the summary say, where no browser is needed to read it."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from oms_checks.render import summary
from oms_checks.render.claims import claim_in_words
from tests.render.pages import written
from tests.support import BOW_TIE, X, Y, oms, tree


@pytest.mark.parametrize(
    ("equals", "said"),
    [(12, "confirms only that the number of rows in"), (13, "contradicts the outputs. It says")],
)
def test_it_says_what_independent_evidence_there_is(project, equals, said):
    project.attest("geodata.row_count", equals=equals)
    sentence = summary.independence(project.verify("--only", "expectation"))
    assert said in sentence and f"is {equals}" in sentence


@pytest.mark.parametrize(
    ("check", "args", "said"),
    [
        ("row_count", {"at_least": 2, "at_most": 3000}, "is at least 2 and at most 3,000"),
        ("feature_present", {"id_field": "k", "id": 7}, "t.csv has a row with k 7"),
        ("feature_absent", {"id_field": "k", "id": 7}, "t.csv has no row with k 7"),
        ("feature_field_equals", {"id_field": "k", "id": 7, "equals": "a"}, "n is a for k 7"),
        ("field_range", {"min": 0}, "every n in t.csv is at least 0"),
        ("field_sum", {"equals": 5, "tolerance": 1, "filter": "k > 2"}, "k > 2, is 5, give or"),
    ],
)
def test_a_claim_is_written_in_words(check, args, said):
    common = {"check": f"geodata.{check}", "path": "t.csv", "field": "n"}
    assert said in claim_in_words(common | args)


def test_a_value_that_cannot_be_read_is_named_and_the_rest_are_shown(project):
    texts = pa.array([b"\xff", *[b"readable"] * 11]).view(pa.string())
    pq.write_table(pq.read_table(project.output()).append_column("note", texts), project.output())
    page = written(project, "--only", "project.parses").read_text()
    assert (page.count("(cannot be shown)"), page.count(">readable<")) == (1, 11)


def test_a_secret_is_hidden_even_where_a_cell_is_cut(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", secret := "canary_4f9a1c77e2_0b1d5e")
    project.write("data/derived/t.csv", f"a,{secret}\n{'x' * 105} {secret},1\n")
    project.declare_output("data/derived/t.csv", kind="table")
    project.set({"presentation.map.layers": [], "presentation.tables": [{"output": "t_csv"}]})
    page = written(project, "--only", "project.parses").read_text()
    assert "x" * 105 in page and "canary" not in page


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p.output().write_bytes(p.output().read_bytes()[:200]),
        lambda p: p.change_output(lambda f: f.iloc[:0]),
        lambda p: p.change_output(lambda f: f.iloc[:1].set_geometry([shapely.Point(X, Y)])),
        lambda p: p.change_output(
            lambda f: f.set_geometry([None] * 12).set_crs(None, allow_override=True)
        ),
        lambda p: p.change_output(
            lambda f: f.iloc[:3].set_geometry(
                [
                    shapely.Point(np.inf, 1),
                    shapely.GeometryCollection([BOW_TIE, shapely.MultiPoint([(X, Y)])]),
                    shapely.Polygon(),
                ]
            )
        ),
        lambda p: p.declare_output("t.csv", kind="table", table={"key": "b"}).write(
            "t.csv", "a,a,b\n1,2,x\n1,2,x\n"
        ),
        lambda p: p.write("project.yaml", "outputs: 3\nsources: {a: {pin: 1}}"),
    ],
)
@pytest.mark.integration
def test_a_broken_project_still_gets_its_page_and_layers(project, change):
    change(project)
    assert "</html>" in written(project, "--findings", project.root.parent / "f.gpkg").read_text()


def test_an_old_page_does_not_outlive_its_manifest(project):
    path = written(project)
    project.write("project.yaml", "a: [")
    assert oms("verify", project.root, "--format", "html", "--output", path).code == 2
    assert "<title>FAILED" in path.read_text()


def test_secrets_stay_out(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "canary-4f9a1c77e2")
    project.write("data/derived/t.csv", "a,b\ncanary-4f9a1c77e2,1\n")
    project.declare_output("data/derived/t.csv", kind="table")
    project.set({"interpretation.assumptions.0.statement": "see https://u:canary-pw77@example.org"})
    assert "canary" not in written(project).read_text()


def test_it_never_lands_on_the_project_itself(project):
    before = tree(project.root)
    for flags in (
        ("--format", "html", "--output", project.output()),
        ("--format", "html", "--output", project.root / "pipeline.py"),
        ("--output", project.root / "project.yaml"),
        ("--output", project.report),
        ("--findings", project.root / "data/source/found.gpkg"),
    ):
        assert oms("verify", project.root, *flags).code == 2
    assert tree(project.root) == before
