"""`oms bench`: prepare and run a study. `bench_results` has the commands that read one."""

from pathlib import Path

import click

from oms_checks.cli.commands import bench_results
from oms_checks.cli.commands.bench_results import TASKS, study_argument
from oms_checks.cli.output import FOLDER, PATH, json_option, print_lines, print_text, show
from oms_checks.cli.progress import showing_progress
from oms_checks.core.arm import read_arm
from oms_checks.core.errors import OmsError
from oms_checks.core.records.bench import Grades, ListedTask, TaskListing
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import listing, plural, printable
from oms_checks.evaluation.bench import arms, grading, harness, publishing, recipes, trials
from oms_checks.evaluation.bench.gate import gate, task_faults
from oms_checks.evaluation.bench.study import Study
from oms_checks.evaluation.bench.tasks import Task, TaskSet
from oms_checks.render.evaluation.bench.text import gate_text, grade_text, launch_text
from oms_checks.render.tables import aligned


@click.group()
def bench() -> None:
    """Find out whether a skill makes an agent's final work better, and at what cost.

    A STUDY is a folder with a study.yaml; by default, the current one. The usual order is freeze,
    gate, run, grade, report, audit.
    """


@bench.command()
@click.argument("folder", type=PATH, default=TASKS)
@click.option("--prove", is_flag=True, help="Also run each task's recipe, and grade its result.")
@json_option
def tasks(folder: Path, prove: bool, as_json: bool) -> int:
    """List and check a task set. Exit code: 1 if a task has a fault."""
    found, listed = TaskSet.read(folder), list[ListedTask]()
    with showing_progress():
        for task in found.tasks.values():
            faults = list(task.unpinned())
            faults += [] if faults else (task_faults if prove else grading.reference_faults)(task)
            if prove and not task.folder.is_file(recipes.RECIPE):
                faults.append(f"{task.id} has no recipe")
            listed.append(
                {
                    "id": task.id,
                    "category": task.spec.category,
                    "live": task in found.live,
                    "steps": [step.id for step in task.steps],
                    "faults": faults,
                }
            )
    about = found.about
    name = f"{about.id} {about.version} ({about.split})" if about else "no task-set.yaml"
    table = [["TASK", "CATEGORY", "LIVE", "STEPS", "STATE"]]
    for item in listed:
        state = "FAULT" if item["faults"] else "proved" if prove else "pinned"
        live = "yes" if item["live"] else "no"
        table.append([item["id"], item["category"], live, listing(item["steps"]), state])
    lines = [name, *aligned(table)]
    lines += (printable(fault) for item in listed for fault in item["faults"])
    record = TaskListing(schema="oms-tasks/v1", set=name, proved=prove, tasks=listed)
    show(record, "\n".join(lines), as_json)
    return int(any(item["faults"] for item in listed))


@bench.command()
@click.argument("task", type=PATH)
@click.argument("folder", type=FOLDER)
def solve(task: Path, folder: Path) -> None:
    """Build a task's recipe, in FOLDER/workspace and FOLDER/artifacts."""
    recipes.solve(Task.read(task), folder)
    print_lines(f"Built {folder / 'workspace'}")


@bench.command()
@study_argument
def freeze(study: Path) -> None:
    """Record each arm in full, in arms/ and in the ledger.

    Arms that differ in more than the declared treatment are refused, by name.
    """
    design = arms.freeze(Study.at(study))
    size = plural(len(design["depends_on"]), "task")
    lines = [
        f"Froze {listing(design['arms'])} over {size}. Treatment: {listing(design['treatment'])}."
    ]
    for name, arm in design["arms"].items():
        if unknown := arms.missing_fields(arm):
            lines.append(f"Before a paid run, arm {name} also needs {listing(unknown, most=15)}.")
    print_lines(*lines)


@bench.command("arms")
@click.argument("files", nargs=2, type=PATH, metavar="ARM.json ARM.json")
@click.option("--treatment", multiple=True, required=True, help="What may differ, such as skill.")
def compare_arms(files: tuple[Path, Path], treatment: tuple[str, ...]) -> int:
    """Say whether two arm records can be compared. Exit code: 1 if not."""
    one, other = (Redactor().document(read_arm(path, "name a JSON arm record")) for path in files)
    faults = arms.confounds(one, other, treatment)
    print_lines(*(faults or [f"They differ only in {listing(treatment)}."]))
    return int(bool(faults))


@bench.command("gate")
@study_argument
@json_option
def gate_command(study: Path, as_json: bool) -> int:
    """Test all that must hold before a paid run. Exit code: 1 if the gate is closed."""
    with showing_progress():
        record = gate(Study.at(study))
    show(record, gate_text(record), as_json)
    return int(not record["open"])


@bench.command()
@study_argument
def run(study: Path) -> int:
    """Run the study's harness command for each live task in each arm. This can cost money.

    Exit code: 1 if it stopped at the ceiling, 2 if the gate is closed.
    """
    with showing_progress():
        stopped = harness.run_study(Study.at(study), on_end=lambda x: print_text(launch_text(x)))
    print_lines(f"Stopped: {stopped}." if stopped else f"Next: oms bench grade --study {study}")
    return int(bool(stopped))


@bench.command()
@click.argument("runs", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--arm", metavar="NAME", help="The arm that RUNS belong to. It has no default.")
@click.option("--study", type=PATH, help="Record the grades in this study, and refresh its report.")
@click.option("--tasks", "folder", type=PATH, default=TASKS, help="Without a study: the task set.")
@json_option
def grade(
    runs: tuple[Path, ...], arm: str | None, study: Path | None, folder: Path, as_json: bool
) -> int:
    """Grade OpenMapBench run folders, or the folders that hold them, on their artifacts.

    Without RUNS, it grades the study's own runs that have no grade yet. No agent's code is run
    unless the study says `run_code`.

    Exit code: with a study, 0; without one, 1 unless every run passed.
    """
    if bool(runs) != bool(arm):
        raise click.UsageError("Give RUNS and --arm together: an arm is never guessed.")
    items = [item for top in runs for item in trials.runs_below(top, str(arm))]
    if runs and not items:
        raise OmsError(
            f"there is no manifest.json below {listing(runs)}", fix="name a run's folder"
        )
    with showing_progress():
        if runs and not study:
            known = TaskSet.read(folder)
            grades = [trials.grade_trial(known, item) for item in items]
        else:
            opened = Study.at(study or Path())
            grades = trials.record(
                opened, items or trials.ungraded_runs(opened, opened.ledger.read())
            )
            publishing.refresh(opened)
    text = "\n".join(map(grade_text, grades)) or "There is no run without a grade."
    show(Grades(schema="oms-grades/v1", grades=grades), text, as_json)
    return int(bool(runs) and not study and any(x["outcome"] != "passed" for x in grades))


for command in bench_results.COMMANDS:
    bench.add_command(command)
