"""If the tests' pipelines stopped being forks, nothing else would show it but the clock."""

import pytest

SAYS = "import sys; print('geopandas' in sys.modules); sys.exit(3)"


def ran(project):
    project.write("pipeline.py", SAYS)
    execution = project.verify("--rerun")["clean_rerun"]["execution"]
    return execution["stdout"], execution["returncode"]


def test_a_pipeline_finds_its_libraries_imported(project):
    assert ran(project) == ("True\n", 3)


def test_not_if_it_has_a_setting_that_python_reads_as_it_starts(project, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "4021")
    assert ran(project) == ("False\n", 3)


@pytest.mark.fresh_interpreter
def test_nor_if_the_test_is_marked(project):
    assert ran(project) == ("False\n", 3)
