"""Fuzz one of our parsers with atheris, which is not among the project's dependencies.

    python -m tests.fuzzing.fuzz TARGET FOLDER -max_total_time=600

FOLDER keeps the inputs that reach new code. Add each finding to `test_findings.py`.
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["oms_checks"]):
    from tests.fuzzing import targets

if __name__ == "__main__":
    target, folder = getattr(targets, sys.argv[1]), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(targets.SEEDS[target]):
        (folder / f"seed-{number}").write_bytes(seed)
    atheris.enabled_hooks.add("RegEx")
    atheris.Setup([sys.argv[0], "-timeout=5", f"-artifact_prefix={folder}/", *sys.argv[2:]], target)
    atheris.Fuzz()
