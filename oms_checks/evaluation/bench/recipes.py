"""Build a task's own solution, to prove that it can be solved and passed.

A recipe is `tools/pipeline.py` and the part of a manifest that only its author knows, in
`tools/recipe.yaml`. The sources come from the task's inputs, by their roles.
"""

import shutil
from pathlib import Path
from typing import Any

from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.bench import Grade
from oms_checks.core.text import now
from oms_checks.datasets.formats import SIDECARS
from oms_checks.evaluation.bench.grading import grade
from oms_checks.evaluation.bench.runs import BenchmarkRun, RunManifest
from oms_checks.evaluation.bench.tasks import Task
from oms_checks.evaluation.regression import copies
from oms_checks.execution.workspace import empty_workspace
from oms_checks.manifest.parsing import decode, parse
from oms_checks.project.folder import MANIFEST_NAME, SOURCE_FOLDER, Folder, Project

RECIPE, PIPELINE = "tools/recipe.yaml", "tools/pipeline.py"
_BASEMAP = {  # the format asks for one, although a recipe draws no map
    "id": "osm",
    "tiles": ["https://tile.openstreetmap.org/{z}/{x}/{y}.png"],
    "attribution": "© OpenStreetMap contributors",
}


def solve(task: Task, run_folder: Path) -> None:
    """Leave a project in its `workspace/`, and the task's artifact in its `artifacts/`."""
    if not task.folder.is_file(RECIPE):
        raise OmsError(f"task {task.id} has no recipe", fix=f"write {RECIPE} and {PIPELINE}")
    root = run_folder / "workspace"
    if (root / MANIFEST_NAME).exists():
        raise OmsError(f"{root} has a project already", fix="name another folder")
    (root / SOURCE_FOLDER).mkdir(parents=True, exist_ok=True)
    for item in task.data:
        shutil.copyfile(task.folder.file(item.path), root / SOURCE_FOLDER / Path(item.path).name)
    shutil.copyfile(task.folder.file(PIPELINE), root / "pipeline.py")
    (root / "README.md").write_text(f"# {task.spec.title}\n\n{task.spec.prompt}\n", "utf-8")
    own = parse(decode(read_limited(task.folder.file(RECIPE)))[0], RECIPE).data
    manifest = _deep_merge(_base_manifest(task), jsonable(own))
    (root / MANIFEST_NAME).write_text(copies.as_yaml(manifest), "utf-8")
    copies.repin(Project(root))
    copies.run_pipeline(root / MANIFEST_NAME)
    project, wanted = Project(root), Path(task.spec.output.path)
    paths = (str(output.path) for output in project.document.outputs.values())
    if not (made := next((path for path in paths if Path(path).name == wanted.name), None)):
        raise OmsError(f"the recipe of {task.id} has no output called {wanted.name}")
    target = Folder(run_folder.resolve()).path(f"artifacts/{wanted}")
    target.parent.mkdir(parents=True, exist_ok=True)
    for part in project.parts(made):
        shutil.copyfile(project.file(part), target.with_name(Path(part).name))


def prove(task: Task, *, run_code: bool = False) -> Grade:
    """The grade of the recipe's own result."""
    with empty_workspace() as root:
        solve(task, root)
        fields = {"run_id": "recipe", "status": "passed", "task_id": task.id, "finished_at": now()}
        run = BenchmarkRun(Folder(root), RunManifest.model_validate(fields))
        return grade(run, task, run_code=run_code)


def _base_manifest(task: Task) -> Json:
    sources = {
        str(item.role): {
            "provider": "The benchmark",
            "dataset": Path(item.path).stem,
            "source_url": item.source,
            "access": {"method": "supplied with the task", "retrieved_at": item.as_of},
            "version": {"identifier": item.checksum},
            "pin": {
                "class": "local_snapshot",
                "path": f"{SOURCE_FOLDER}/{Path(item.path).name}",
                "captured_at": item.as_of,
            },
            "selection": {"filter": "all rows"},
            "license": {"name": item.license, "url": item.source},
            "rationale": "The task supplies it.",
        }
        for item in task.data
        if not item.path.lower().endswith(SIDECARS)
    }
    about = {
        "id": task.id,
        "title": task.spec.title,
        "question": task.spec.prompt,
        "status": "draft",
    }
    return {
        "schema": "openmapstack-project/v1",
        "project": about | {"created_at": now(), "updated_at": now()},
        "interpretation": {"objective": task.spec.title},
        "sources": sources,
        "overrides": [],
        "validation": {"domain_checks": []},
        "presentation": {
            "intent": "report",
            "primary_view": "report",
            "layout": {"type": "report"},
            "provenance_ui": {"show_assumptions": True},
            "map": {"basemap": _BASEMAP, "layers": []},
        },
        "runtime": {"implementation": {"pipeline": "pipeline.py"}, "environment": {"python": "3"}},
        "runs": {"latest": {}},
    }


def _deep_merge(base: Any, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {name: _deep_merge(base.get(name), value) for name, value in own.items()}
