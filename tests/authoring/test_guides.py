"""The tutorial and the agent skill, command by command."""

import shutil
import textwrap

import pytest

from tests.helpers.manual import blocks, follow, patch, shell
from tests.support import REPOSITORY, Sample, needs_ssh_keygen, oms


@needs_ssh_keygen
def test_the_tutorial(tmp_path):
    shutil.copytree(
        REPOSITORY / "sources/projects/georgia-population-grid/data/source",
        tmp_path,
        dirs_exist_ok=True,
    )
    printed = ""
    for kind, body in blocks((REPOSITORY / "docs/tutorial.md").read_text(), "sh", "diff", "output"):
        if kind == "sh":
            printed = follow(body, tmp_path)
        elif kind == "diff":
            patch(body, tmp_path / "counties/pipeline.py", tmp_path / "counties/project.yaml")
        else:
            assert [line for line in body.splitlines() if line not in printed] == [], printed


@pytest.mark.integration
def test_every_command_and_template_of_the_skill(project_in, tmp_path, monkeypatch):
    shutil.copytree(project_in("gpkg", "given").root / "data/source", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    assert (
        oms("skill-snapshot", "--out", "skill").code
        == oms("skill-snapshot", "--out", "v2", "--format", "v2").code
        == 0
    )
    pages = [tmp_path / "skill/SKILL.md", *tmp_path.glob("skill/references/*")]
    start, *rest = (body for page in pages for _, body in blocks(page.read_text(), "sh"))
    shell(start, tmp_path)
    project = Sample(tmp_path / "project")
    shutil.copy("skill/templates/pipeline.py", project.root)
    steps = textwrap.indent((tmp_path / "skill/templates/steps.yaml").read_text(), "    ")
    project.replace("\n\noutputs:", f"\n{steps}\noutputs:", "project.yaml")
    project.replace("generated_by: reproject", "generated_by: near", "project.yaml")
    for script in rest:
        shell(script, tmp_path)
    report = project.verify()
    assert (report["status"], report.verdict("differential.distance")) == (
        "passed",
        ("passed", None),
    )
