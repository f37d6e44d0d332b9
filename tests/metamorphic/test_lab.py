"""What a relation concludes when the pipeline, and not the relation, is what goes wrong."""

import os
import signal
import subprocess

import pytest

from oms_checks.core.digests import file_digest
from tests.helpers.relations import ORDER, REACH, READ, declare, relation, tried, verdict
from tests.support import BIN, needs_strace, wait_for

pytestmark = pytest.mark.integration

N, F = "not_testable", "failed"
SHUFFLED = 'if not parcels["parcel_id"].is_monotonic_increasing: '


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (SHUFFLED + "1 / 0", (F, "variant_execution_failed")),
        (SHUFFLED + "import absent_package", (N, "runtime_unavailable")),
        (SHUFFLED + "import os; os._exit(0)", (F, "variant_output_missing")),
        ("import random; result = result.assign(luck=random.random())", (N, "baseline_stale")),
    ],
)
def test_trouble_in_a_run(project, code, expected):
    assert verdict(tried(project.add_code(code, "after the analysis").run(), ORDER)) == expected


def test_limits(project):
    assert verdict(tried(project, ORDER, limits={"max_source_bytes": 9})) == (N, "resource_limit")
    project.add_code("import time; time.sleep(600)")
    assert verdict(tried(project, ORDER, limits={"timeout_s": 1})) == (N, "variant_timeout")


def test_a_missing_or_stale_baseline_is_neither_pass_nor_failure(project):
    project.change_output(lambda frame: frame.iloc[1:])
    assert verdict(tried(project, ORDER)) == (N, "baseline_stale")
    assert verdict(tried(project, REACH)) == (N, "baseline_stale")
    project.output().unlink()
    assert verdict(tried(project, ORDER)) == (N, "baseline_missing")


def test_a_stale_baseline_does_not_hide_a_defect(project):
    project.add_code("result = result.head(3)", "after the analysis")
    assert verdict(tried(project, ORDER)) == (F, "permutation_changed_output")


def test_an_ignored_parameter_shows_nothing(project):
    project.replace('run.parameter("reach_m")', "250").run()
    assert verdict(tried(project, REACH)) == (N, "variant_had_no_effect")


@needs_strace
def test_a_pipeline_that_never_saw_the_variant_shows_nothing(project):
    project.replace(READ, f'read(type(run.root)("{project.source()}"))').run()
    assert verdict(tried(project, ORDER)) == (N, "variant_had_no_effect")


def test_a_pipeline_may_check_its_pins(project):
    project.set({"sources.parcels.access.file": {"row_count": 30}}).add_code(
        "import hashlib, yaml\n"
        'stated = yaml.safe_load((run.root / "project.yaml").read_text())["sources"]["parcels"]\n'
        'digest = hashlib.sha256(run.source("parcels").read_bytes()).hexdigest()\n'
        'assert stated["pin"]["sha256"].endswith(digest)\n'
        'assert stated["access"]["file"]["row_count"] == len(parcels)'
    )
    assert verdict(tried(project.run(), "subset_additivity")) == ("passed", None)
    project.add_code(f'assert digest == "{file_digest(project.source())[7:]}"').run()
    assert verdict(tried(project, ORDER)) == (N, "precondition_unmet")


def test_a_change_to_an_original_is_found_after_a_crash(project):
    project.add_code(f'open("{project.source("roads")}", "ab").write(b" "); 1 / 0')
    assert verdict(tried(project, ORDER)) == (F, "original_source_mutated")


@pytest.mark.parametrize("watched", [True, False])
def test_runs_that_share_a_file_are_repeated_alone(project, tmp_path, monkeypatch, watched):
    if not watched:
        monkeypatch.setattr("oms_checks.execution.observation._strace", lambda: None)
    shared = f'type(run.root)("{tmp_path / "scratch.parquet"}")'
    code = f"import time; write(result, {shared}); time.sleep(1); result = read({shared})"
    project.add_code(code, "after the analysis").run()
    assert verdict(tried(project, REACH)) == ("passed", None)


def test_secrets_and_temporary_paths_stay_out_of_the_report(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "canary-4f9a1c77e2")
    project.add_code('import os; raise ValueError(os.environ["API_TOKEN"] + str(run.root))')
    check = str(tried(project, ORDER))
    assert "[redacted]<workspace>" in check
    assert "canary" not in check and "oms-rerun-" not in check


def test_a_signal_leaves_no_copy_and_no_process(project, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    marker = tmp_path / "pid"
    project.add_code(
        f'import os, time; open("{marker}", "w").write(str(os.getpid())); time.sleep(600)'
    )
    command = [BIN / "oms", "verify", declare(project, relation(ORDER)).root, "--metamorphic"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as verifier:
        pid = int(wait_for(lambda: marker.exists() and marker.read_text()))
        verifier.send_signal(signal.SIGTERM)
    assert list(temporary.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
