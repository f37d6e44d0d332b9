"""Synthetic benchmark studies, and run folders that no agent made."""

import json
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import yaml

from oms_checks.core.digests import file_digest
from tests.support import REPOSITORY, assign, oms

TASKS = REPOSITORY / "sources/tasks"
USAGE = {"total_tokens": 11_000, "input_tokens": 10_000, "output_tokens": 1_000}  # $0.032


def write_run(folder, task, answer=None, skill=None, **said):
    """With `answer`, a run of a task from `Lab.sums`; otherwise of what is in the folder."""
    (folder / "artifacts").mkdir(parents=True, exist_ok=True)
    if answer is not None:
        (folder / "artifacts/answer.json").write_text(json.dumps(answer))
    if skill:
        shutil.copytree(skill, folder / "workspace/.skills/ours")
    manifest = {"schema_version": "0.5", "run_id": uuid.uuid4().hex, "task_id": task}
    manifest |= {"status": "passed", "exit_code": 0, "finished_at": "2026-12-01T00:00:00Z"}
    (folder / "manifest.json").write_text(json.dumps(manifest | {"token_usage": USAGE} | said))
    return folder


@dataclass
class Lab:
    """A copy of the synthetic study that the manual uses."""

    root: Path

    def __post_init__(self):
        shutil.copytree(REPOSITORY / "sources/studies/synthetic", self.root)
        assert oms("skill-snapshot", "--out", self.root / "skill").code == 0
        self.set({"tasks": str(TASKS)})

    def set(self, changes):
        plan = yaml.safe_load((self.root / "study.yaml").read_text())
        for key, value in changes.items():
            assign(plan, key, value)
        (self.root / "study.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))
        return self

    def sums(self, *names, chained=False, steps=None):
        """Use tasks that are quick to grade. The answer to each is 3."""
        for before, name in zip((None, *names), names, strict=False):
            folder = self.root / "tasks" / name
            (folder / "reference").mkdir(parents=True)
            (folder / "reference/answer.json").write_text("3")
            (folder / "terms.txt").write_text("1 2")
            task = {"id": name, "title": "A sum", "category": "sums", "prompt": "Add them."}
            task["inputs"] = [{"path": "terms.txt", "checksum": file_digest(folder / "terms.txt")}]
            task["output"] = {"path": "answer.json", "kind": "scalar"}
            task["metadata"] = {
                "modes": ["live"],
                "depends_on": [before] if chained and before else [],
            }
            (folder / "task.yaml").write_text(yaml.safe_dump(task))
            if steps:
                (folder / "reference/grading.yaml").write_text(yaml.safe_dump({"steps": steps}))
        about = "schema: oms-task-set/v1\nid: sums\nversion: 1\nsplit: held_out\n"
        (self.root / "tasks/task-set.yaml").write_text(about)
        return self.set({"tasks": "tasks"})

    def add(self, arm, task, answer=3, **said):
        said.setdefault("skill", self.root / "skill" if arm == "oms" else None)
        number = len(list(self.root.glob("runs/*/*")))
        return write_run(self.root / f"runs/{arm}/{number:03}", task, answer, **said)

    def __call__(self, command, *flags):
        return oms("bench", command, *["--study"] * (command == "grade"), self.root, *flags)

    def frozen(self):
        assert (called := self("freeze")).code == 0, called.stderr
        return self

    def graded(self):
        return self("grade", "--json").json["grades"]

    @property
    def report(self):
        return self("report", "--json").json
