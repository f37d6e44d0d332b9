"""The watcher in a rerun and in `oms run`: what is reported, and that it changes nothing."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from oms_checks.checks.rerun.hazards import NAME, scope
from oms_checks.core.secrets import Redactor
from oms_checks.execution import process
from oms_checks.execution.watcher.events import Events, parse
from oms_checks.execution.watcher.session import watched
from oms_checks.render.for_ci import render_github
from tests.execution.test_hazards import SCRIPTS
from tests.support import needs_strace, oms, tree

TWO_HAZARDS = "wide = roads.to_crs(4326).buffer(50)\nlong = roads.to_crs(3857).length"


def hazards(report):
    return [(x.get("code"), x["where"][0]["line"]) for x in report.named(NAME) if "code" in x]


def line_of(project, text):
    lines = (project.root / "pipeline.py").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if text in line)


def run_script(folder, code, hide=None, **environment):
    (folder / "job.py").write_text(code)
    hide = hide or Redactor()
    with watched(folder, os.environ | environment) as session:
        done = process.run([sys.executable, "job.py"], folder, session.environment, 300, hide)
        return done, session.events(hide)


@pytest.mark.integration
def test_each_hazard_is_a_finding_and_one_that_is_meant_stays_visible(project):
    project.add_code(TWO_HAZARDS)
    first = line_of(project, "wide =")
    ran = oms("run", project.root)
    assert ran.code == 0 and f"pipeline.py:{first} [measured_in_degrees]" in ran.stdout
    report = project.verify("--rerun", "--only", NAME)
    assert hazards(report) == [
        ("measured_in_degrees", first),
        ("measured_in_distorting_crs", first + 1),
    ]
    assert report["counts"]["warning"] == 2
    assert f"pipeline.py,line={first}," in render_github([("here", report)])

    meant = {"code": "measured_in_degrees", "file": "pipeline.py", "reason": "It frames the map."}
    elsewhere = {"code": "measured_in_distorting_crs", "line": 1, "reason": "Another line."}
    project.set({"validation.accepted_hazards": [meant, elsewhere]})
    text = oms("verify", project.root, "--rerun", "--only", NAME).stdout
    assert f"WARNING {NAME} [measured_in_distorting_crs]" in text
    assert f"WARNING {NAME} [measured_in_degrees]" not in text
    assert "Reason: It frames the map." in text and "rows in" in text


def test_watching_can_be_turned_off(project):
    project.add_code(TWO_HAZARDS)
    assert "hazards" not in oms("run", project.root, "--no-watch", "--json").json
    report = project.verify("--rerun", "--no-watch", "--only", "rerun")
    assert report.named(NAME) == [] and "watched" not in report["clean_rerun"]
    assert "watching the pipeline" in [item["what"] for item in report["not_requested"]]


@needs_strace
def test_of_a_shell_script_the_commands_and_the_printed_warnings_are_seen(project):
    warning = "Warning 6: Normalized/laundered field name: 'population_2020' to 'population'"
    project.write("job.sh", f'env true\necho "{warning}" >&2\n')
    project.set({"runtime.implementation": {"pipeline": "job.sh", "command": ["sh", "job.sh"]}})
    check = project.verify("--rerun", "--only", NAME).one(NAME)
    assert (check["code"], check["where"]) == ("warning_printed", [{"file": "job.sh"}])
    assert "no more was seen than the commands started (env, sh, true)" in check["data"]["scope"]
    assert "Watched: no more was seen than the warnings printed" in oms("run", project.root).stdout


def test_events_give_arguments_files_and_the_rule_of_a_filter_but_no_secret(tmp_path):
    (tmp_path / "in.csv").write_text("kind,size\noak,5\nash,9\noak,20\n")
    code = (
        "import pandas as pd\n"
        "trees = pd.read_csv('in.csv').assign(key='hunter2-hunter2')\n"
        "trees.query('size > 7').to_csv('out.csv')\n"
        "oaks = trees.loc[trees.kind == 'oak']\n"
        "open('note.txt', 'w').close()\n"
        "trees['password'] = 'known-only-by-its-column'\n"
        "raise SystemExit(3)\n"
    )
    done, events = run_script(tmp_path, code, Redactor(["hunter2-hunter2"]))
    assert done.returncode == 3 and not re.search("hunter2|known-only", events.model_dump_json())
    large, oaks = (call for call in events.calls if call.call == "filter")
    assert (large.line, large.before[0].rows, large.after.rows) == (3, 3, 2)
    told = {"exact": True, "named": True}
    assert large.kept[0] == {"column": "size", "at_least": 9, "next": 5, **told}
    assert oaks.kept[0] == {"column": "kind", "values": ["oak"], **told}
    used = [(file.mode, file.path) for file in events.files]
    assert used == [("read", "in.csv"), ("write", "out.csv"), ("write", "note.txt")]


def test_damaged_events_are_passed_over_and_an_unknown_version_is_said():
    library = {"kind": "library", "name": "pandas", "version": "9.0", "known": False}
    lines = [b"\xff{", b"[]", b'{"kind": []}', b'{"kind": "hazard"}', b'{"kind": "times"}']
    events = parse([*lines, json.dumps(library).encode()], Redactor())
    assert events.hazards == [] and "we do not know pandas 9.0" in scope(events)
    assert Events.model_validate(events.record()) == events


@pytest.mark.fresh_interpreter
def test_another_sitecustomize_still_runs_and_no_package_of_ours_is_needed(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("MARK = 'theirs'\n")
    code = (
        "import sitecustomize, sys\n"
        "print(sitecustomize.MARK, [name for name in sys.modules if 'oms_checks' in name])\n"
        "sys.modules['sitecustomize'] = None\n"
        "open('out.txt', 'w').close()\n"
    )
    done, events = run_script(tmp_path, code, PYTHONPATH=str(tmp_path / "site"))
    assert (done.stdout, done.stderr) == ("theirs []\n", "")
    assert [file.path for file in events.files] == ["out.txt"]


@pytest.mark.integration
def test_warnings_tracebacks_pickles_and_files_are_as_without_the_watcher(tmp_path):
    folder = shutil.copytree(SCRIPTS, tmp_path / "job")

    with (folder / "awkward.py").open("a") as script:
        script.write('"\\d"\n')  # to parse this gives a warning

    def outcome(environment):
        environment = environment | {"PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "awkward.py"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr, tree(folder)

    plain = outcome(dict(os.environ))
    with watched(folder, os.environ) as session:
        assert outcome(session.environment) == plain
        events = session.events(Redactor())
    assert plain[0] == 1 and plain[2].endswith("KeyError: 'absent'\n")
    assert "measured_in_distorting_crs" in [hazard.code for hazard in events.hazards]  # in the fork
    assert "sql" in [call.call for call in events.calls]


@pytest.mark.integration
@pytest.mark.fresh_interpreter
@pytest.mark.parametrize(
    ("script", "unused"),
    [
        (
            "import rasterio\n"
            "with rasterio.open('a.tif', 'w', 'GTiff', 1, 1, 1, dtype='uint8'): pass\n",
            "pandas",
        ),
        ("import networkx\nnetworkx.shortest_path(networkx.path_graph(30), 0, 2)\n", "numpy"),
    ],
)
def test_the_watcher_loads_no_library_that_the_script_does_not(tmp_path, script, unused):
    done, events = run_script(tmp_path, f"{script}import sys\nprint({unused!r} in sys.modules)\n")
    assert (done.stdout.strip(), events.unexamined) == ("False", [])


@pytest.mark.integration
@pytest.mark.fresh_interpreter
def test_a_million_calls_make_few_events(tmp_path):
    code = (
        "import pandas as pd\n"
        "table = pd.DataFrame({'a': [1, 2]})\n"
        "column = table.a\n"
        "for _ in range(1_000_000): column.values\n"
        "for _ in range(500): table.head(1)\n"
    )
    done, events = run_script(tmp_path, code)
    assert done.returncode == 0
    assert [(call.call, call.times) for call in events.calls] == [("head", 500)] * 3


def test_the_job_shows_every_hazard_in_its_one_check(job, project):
    project.add_code(TWO_HAZARDS).run()
    assert job.run(project.root).code == 0
    result = job.checks()["test_parcels/rerun", NAME]
    rows = result.metadata["findings"].records
    assert not result.passed and result.description.endswith("(and 1 more finding)")
    assert [row.data["code"] for row in rows] == [
        "measured_in_degrees",
        "measured_in_distorting_crs",
    ]


def test_the_page_lists_each_hazard_and_the_rows_of_each_call(project, browser, tmp_path):
    project.add_code(TWO_HAZARDS).run()
    path = tmp_path / "report.html"
    oms("verify", project.root, "--rerun", "--only", NAME, "--format", "html", "--output", path)
    page = browser.new_page()
    page.goto(path.as_uri())
    findings = page.inner_text("#findings")
    assert "measured_in_degrees" in findings and "measured_in_distorting_crs" in findings
    assert "EPSG:3301 → EPSG:3857" in page.inner_text("#calls")
