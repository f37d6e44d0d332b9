import pytest

from oms_checks.evaluation.regression import defects
from oms_checks.project import addresses
from oms_checks.project.folder import Project
from tests.support import DELETE, FORMATS, REPOSITORY, VAGUE, Sample, oms, read_layer, tree

pytestmark = pytest.mark.integration


def mutants(project, *flags):
    called = oms("mutate", project.root, "--json", *flags)
    assert called.code == 0, called.stderr
    return {item["mutant"]: item for item in called.json["mutants"]}


def catchers(mutant):
    return {finding["check"] for finding in mutant["caught_by"]}


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_defect_is_caught_for_itself_and_not_for_its_bookkeeping(project_in, suffix):
    project = project_in(suffix)
    before, found = tree(project.root), mutants(project, "--only", "result")
    assert {
        name.partition("/")[2]: item["outcome"] for name, item in found.items()
    } == dict.fromkeys(
        [
            "drop",
            "duplicate",
            "shift",
            "swap_axes",
            "relabel:parcel_id",
            "relabel:land_use",
            "scale:area_m2",
            "scale:dist_m",
        ],
        "caught",
    )
    families = {name.partition(".")[0] for item in found.values() for name in catchers(item)}
    assert "provenance" not in families
    assert "validation.run_record_matches" not in set().union(*map(catchers, found.values()))
    assert tree(project.root) == before


@pytest.mark.parametrize("suffix", FORMATS)
def test_new_values_change_nothing_else(project_in, suffix):
    project = project_in(suffix)
    expected = read_layer(project.output())
    for make, name in ((defects.scale, "area_m2"), (defects.relabel, "land_use")):
        opened = Project(project.root)
        layer = addresses.output_layers(opened)[0]
        defects.plant(opened, layer.path, {layer.layer.name: make(layer, name).edit})
    found = read_layer(project.output())
    assert (found["area_m2"] == 2 * expected["area_m2"]).all()
    assert (found["land_use"] != expected["land_use"]).sum() == 2
    assert found.dtypes.equals(expected.dtypes)
    assert found.drop(columns=["area_m2", "land_use"]).equals(
        expected.drop(columns=["area_m2", "land_use"])
    )


def test_a_table_keeps_its_decimal_comma(project):
    path = project.write("t.csv", 'name;size\r\n"a;b";1,5\r\nc;2\r\n')
    opened = Project(project.declare_output("t.csv", kind="table").root)
    layer = addresses.output_layers(opened)[-1]
    defects.plant(opened, "t.csv", {"t": defects.scale(layer, "size").edit})
    assert path.read_bytes() == b'name;size\r\n"a;b";3,0\r\nc;4,0\r\n'


def test_a_figure_that_the_pipeline_would_have_reported_is_no_catch(project):
    project.set(VAGUE).replace("is_valid.all()", "is_valid.all(), rows=len(result)").run()
    assert (
        mutants(project, "--only", "outputs.result/drop")["outputs.result/drop"]["outcome"]
        == "survived"
    )


def test_sources(project):
    found = mutants(project.set(VAGUE), "--only", "parcels")
    assert "provenance.source_pinned" in catchers(found["sources.parcels/tamper"])
    advice = found["sources.parcels/repin_after_run"]["advice"]
    assert [item["kind"] for item in advice] == ["rerun", "expectation"]


def test_a_source_that_was_always_short_survives_even_a_rerun(project):
    found = mutants(project, "--rerun", "--only", "sources.parcels/repin_*")
    assert [item["outcome"] for item in found.values()] == ["caught", "survived"]


def test_odd_columns_leak_nothing_and_break_nothing(project_in):
    project = project_in("gpkg")
    keys = [f"made-up-key-{n}" for n in range(12)]
    project.change_output(lambda frame: frame.assign(api_key=keys, big=2**62 + 5, **{"m²": 1.5}))
    project.set({"sources.parcels.schema.key": DELETE})
    found = mutants(project, "--only", "*api_key", "--only", "*big", "--only", "*m²")
    assert "made-up-key" not in str(found)
    assert found["outputs.result/scale:big"]["outcome"] == "not_tried"
    assert found["outputs.result/scale:m²"]["advice"][0]["kind"] == "reviewer"


def test_following_each_kind_of_advice_kills_a_survivor_of_a_worked_example(tmp_path):
    mesa = Sample(REPOSITORY / "sources/projects/mesa-schools").copy(tmp_path / "mesa")
    mesa.set({"processing.steps.5.operation": "custom"})  # or replay would catch it
    name = "outputs.zones/drop"

    def tried(project, *flags):
        return mutants(project, "--only", name, *flags)[name]

    assert f"SURVIVED {name}" in oms("mutate", mesa.root, "--only", name).stdout
    invariant, expectation, rerun = tried(mesa)["advice"]
    promised = mesa.copy(tmp_path / "a").set({invariant["at"]: invariant["entry"]})
    assert catchers(tried(promised)) == {invariant["check"]}
    assert "--rerun" in rerun["command"]
    assert catchers(tried(mesa, "--rerun")) == {"rerun.outputs_semantically_equal"}

    entry = expectation["entry"]
    assert entry["args"]["equals"] == "TODO"
    entry["args"]["equals"] = 8
    assert tried(mesa.set({expectation["at"]: [entry]}))["outcome"] == "survived"  # not attested
    facts = ("--by", "A test", "--against", "the list of schools", "--yes")
    evidence = mesa.write("schools.txt", "There are eight.")
    assert oms("attest", entry["id"], mesa.root, *facts, "--evidence", evidence).code == 0
    assert catchers(tried(mesa)) == {"expectation.zones-rows"}


def test_a_failing_project_and_an_unknown_name_are_refused(project):
    assert "no mutant matches" in oms("mutate", project.root, "--only", "nothing").stderr
    called = oms("mutate", project.set({"project.question": "tbd"}).root)
    assert called.code == 2 and "project.declarations_valid" in called.stderr
