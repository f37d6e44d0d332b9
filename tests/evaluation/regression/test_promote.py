import shutil
import sys

import pandas as pd
import pytest
import yaml

from tests.helpers import manual, relations
from tests.support import REPOSITORY, VAGUE, oms, read_layer, tree, write_layer

pytestmark = pytest.mark.integration

SECRETS = (
    "made-up-manifest-1",
    "made-up-code-2",
    "made-up-cell-3",
    "made-up-env-4",
    "made-up-5",
    "made-up-6",
)


def promote(*words, into):
    called = oms("promote", *words, "--into", into, "--name", "case", "--json")
    assert called.code == 0, called.stderr
    return called.json


def replayed(folder):
    [case] = oms("regress", folder, "--json", "--jobs", 1).json["cases"]
    return case["probe"], case["outcome"]


@pytest.mark.integration
def test_the_walk_through(tmp_path):
    shutil.copytree(REPOSITORY / "sources/projects", tmp_path / "sources/projects")
    page = (REPOSITORY / "docs/regression.md").read_text("utf-8").partition("## From a real")[2]
    said = ""
    for kind, body in manual.blocks(page, "sh", "diff", "text"):
        if kind == "sh":
            said = manual.follow(body, tmp_path)
        elif kind == "diff":
            manual.patch(
                body,
                *(
                    [*tmp_path.glob("sources/scenarios/**/project.yaml")]
                    or tmp_path.glob("wrong/p*")
                ),
            )
        else:
            assert [line for line in body.splitlines() if line not in said] == [], said
    assert replayed(tmp_path / "sources/scenarios") == ("hard", "detected")


def test_secrets_and_unrelated_files_stay_behind(project_in, tmp_path):
    healthy = project_in("gpkg").set(VAGUE | {"sources.roads.access.password": SECRETS[0]})
    parcels = read_layer(healthy.source())
    write_layer(parcels.assign(link=f"https://a.example/?token={SECRETS[2]}"), healthy.source())
    healthy.write("data/source/accounts.csv", f"user,password\nme,{SECRETS[4]}\n")
    healthy.write("data/source/config.json", f'{{"api_key": "{SECRETS[5]}"}}')
    healthy.write(".env", f"API_KEY={SECRETS[3]}\n")
    healthy.write("README.md", f"Sign in with {SECRETS[3]}.\n")
    healthy.add_code(f'password = "{SECRETS[1]}"').pin().run()
    wrong = healthy.copy(tmp_path / "wrong").replace("parcels.area\n", "parcels.area + 1\n").run()
    before = tree(wrong.root)
    record = promote(wrong.root, healthy.root, into=tmp_path / "out")
    assert [(x["was"], x["now"]) for x in record["layers"]] == [(30, 1), (1, 1)]
    assert record["kept_whole"] == ["data/source/accounts.csv", "data/source/config.json"]
    stored = b"".join(tree(tmp_path / "out").values())
    assert [secret for secret in SECRETS if secret.encode() in stored] == []
    assert replayed(tmp_path / "out") == ("soft", "survived")
    assert tree(wrong.root) == before
    refused = oms("promote", "--harden", record["scenario"])
    assert refused.code == 2 and "no check catches" in refused.stderr


def test_its_own_interpreter_builds_the_case_and_stays_behind(project, tmp_path, monkeypatch):
    project.set(VAGUE | {"runtime.implementation.interpreter_path": "env/python"})
    wrapper = f'#!/bin/sh\ntouch "$USED"\nexec {sys.executable} "$@"\n'
    project.write("env/python", wrapper).chmod(0o755)
    monkeypatch.setenv("USED", str(used := tmp_path / "used"))
    wrong = project.run().copy(tmp_path / "wrong").replace("parcels.area\n", "parcels.area + 1\n")
    promote(wrong.run().root, project.root, "--budget", 0, into=tmp_path / "out")
    assert used.exists() and not list(tmp_path.glob("out/**/python"))
    used.unlink()
    assert replayed(tmp_path / "out") == ("soft", "survived")
    assert not used.exists()


def test_an_output_that_was_edited_after_its_run(project, tmp_path):
    project.set(VAGUE | {"overrides": [], "validation.required": ["geometry_valid"]})
    project.set(
        {
            "processing.steps.0": {
                "id": "a",
                "operation": "x",
                "source": "parcels",
                "output": "corrected",
            }
        }
    )
    project.replace('run.override("rezoned")', "").run()
    wrong = project.copy(tmp_path / "wrong").change_output(lambda x: x[x["parcel_id"] != 4])
    record = promote(wrong.root, project.root, into=tmp_path / "out")
    assert record["differing_outputs"] == ["data/derived/result.parquet"]
    kept = read_layer(tmp_path / "out/case/project/data/source/parcels.parquet")
    assert len(kept) <= 2 and 4 in list(kept["parcel_id"])
    assert replayed(tmp_path / "out") == ("soft", "survived")


def test_a_counterexample(project, tmp_path):
    project.set({"overrides": [], "validation.required": ["geometry_valid"]})
    project.set(
        {
            "processing.steps.0": {
                "id": "a",
                "operation": "x",
                "source": "parcels",
                "output": "corrected",
            }
        }
    )
    project.replace('run.override("rezoned")', "pass").add_code(
        'result["rank"] = range(len(result))', "after the analysis"
    ).run()
    relations.tried(project, relations.ORDER, "--shrink", "--shrink-dir", tmp_path / "found")
    [found] = tmp_path.glob("found/*/*")
    record = promote(found, "--budget", 0, into=tmp_path / "out")
    assert record["layers"][0]["now"] == 2
    assert oms("promote", "--harden", record["scenario"]).code == 0
    [case] = yaml.safe_load((tmp_path / "out/case/scenario.yaml").read_text())["mutations"]
    assert (case["soft"], case["expect"]["code"]) == (None, "permutation_changed_output")


def test_what_cannot_be_promoted_leaves_nothing(project, tmp_path):
    twin, out = project.copy(tmp_path / "twin"), tmp_path / "out"
    sick = project.copy(tmp_path / "sick").set({"project.question": "tbd"})
    rooted = project.copy(tmp_path / "rooted").add_code(f"# {tmp_path / 'rooted'}/out.csv")
    hidden = project.copy(tmp_path / "hidden")
    pd.DataFrame({"password": [SECRETS[0]]}).to_excel(hidden.root / "data/source/a.xlsx")
    for words, cause in (
        ([rooted.root, twin.root], "names the folder"),
        ([project.root, hidden.root], "a secret in data/source/a.xlsx"),
        ([project.root], "healthy twin"),
        ([project.root, twin.root], "the same outputs"),
        ([project.root, sick.root], "not healthy"),
        ([project.root, twin.root, "--name", "a b"], "no name"),
    ):
        called = oms("promote", *words, "--into", out)
        assert called.code == 2 and cause in called.stderr
    assert not out.exists()
