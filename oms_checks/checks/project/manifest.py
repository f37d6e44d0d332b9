"""The manifest is well formed, its steps connect, and its status is honest."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from oms_checks.checks.expectations import argument_problems
from oms_checks.checks.registry import Args, Target, always, check, when
from oms_checks.checks.shared import MISSING_ARGUMENT, RUN_AGAIN, ReportArgs, with_report
from oms_checks.core.findings import Code, Outcome, Place, Problem, passed
from oms_checks.core.text import is_present, plural
from oms_checks.manifest import rules
from oms_checks.project import inventory, lineage, records
from oms_checks.project.folder import Project

_SCRIPT = re.compile(r"[^-\s]\S*\.(py|r|sh|bash|js|mjs|ts|sql|jl|ipynb)", re.IGNORECASE)


@check("project.parses", applies=always)
def parses(project: Project, args: Args) -> Outcome:
    """The manifest is a YAML mapping.

    Limits: nothing else can be checked without one, so a failure is the report's only result.
    """
    return passed(
        f"{project.manifest.name} parses, with {plural(len(project.manifest.raw), 'section')}"
    )


SCHEMA_INVALID = Code.failure("manifest_schema_invalid", "A key is missing or malformed.")


@check("project.conforms_to_schema", applies=always, codes=[SCHEMA_INVALID])
def conforms_to_schema(project: Project, args: Args) -> Outcome:
    """The manifest has the sections, types and vocabularies of `openmapstack-project/v1`.

    Limits: unknown keys are allowed, except in expectations, relations and parameters.
    """
    problems = [*rules.structural_problems(project.manifest), *argument_problems(project)]
    if problems:
        faults = [{"fault": item.text, **item.place.to_json()} for item in problems]
        return SCHEMA_INVALID.listing(problems, fix="correct these entries", faults=faults)
    return passed(f"{project.manifest.name} has the structure of openmapstack-project/v1")


REPEATED = Code.failure("manifest_key_repeated", "A mapping has the same key twice.")


@check("project.keys_unique", applies=always, codes=[REPEATED])
def keys_unique(project: Project, args: Args) -> Outcome:
    """No mapping of the manifest has a key twice.

    Why: YAML forbids it, but parsers silently keep the last value, while a person notices the
    first.
    """
    name = project.manifest.name
    problems = [
        Problem(f"{key} is given on line {first} and again on line {line}", Place(name, line))
        for key, first, line in project.manifest.parsed.repeated
    ]
    if problems:
        return REPEATED.listing(problems, fix="keep one of them")
    return passed("no key is repeated")


UNRESOLVED = Code.failure("graph_unresolved", "A name is undefined, or is defined twice.")


@check(
    "project.graph_resolves", applies=always, codes=[UNRESOLVED], reads=["processing", "outputs"]
)
def graph_resolves(project: Project, args: Args) -> Outcome:
    """Each step reads sources or earlier steps' outputs, and each output names its step."""
    steps, outputs = project.document.processing.steps, project.document.outputs
    problems = list(lineage.graph_problems(project.manifest))
    if not steps:
        problems.insert(0, project.manifest.problem(lineage.STEPS, "has no step"))
    if problems:
        return UNRESOLVED.listing(problems, fix="correct the names, or add the missing step")
    return passed(f"{plural(len(steps), 'step')} lead to {plural(len(outputs), 'output')}")


class PipelineArgs(Args):
    pipeline_path: str | None = "pipeline.py"
    wrapper_paths: tuple[str, ...] = ()


def declared_entrypoint(project: Project) -> Iterator[Target]:
    implementation = project.document.runtime.implementation
    path = implementation.pipeline or (None if implementation.command else "pipeline.py")
    shown = {"pipeline_path": path} if path not in (None, "pipeline.py") else {}
    yield Target({"pipeline_path": path}, ("runtime", "implementation"), shown=shown)


PIPELINE_MISSING = Code.failure("pipeline_missing", "The entrypoint does not exist.")
DUPLICATED = Code.failure("duplicated_pipeline_logic", "A wrapper has its own `main`.")
UNADDRESSED = Code.untested("entrypoint_unaddressed", "The command names no file.")


@check(
    "project.one_canonical_pipeline",
    applies=declared_entrypoint,
    planned="always",
    manifest=False,
    codes=[PIPELINE_MISSING, DUPLICATED, UNADDRESSED],
)
def one_canonical_pipeline(project: Project, args: PipelineArgs) -> Outcome:
    """The declared entrypoint exists, and no wrapper defines `main` without importing it."""
    words = inventory.command_tokens(project)
    named = [word for word in words if project.is_file(word) or _SCRIPT.fullmatch(word)]
    path = args.pipeline_path or next(iter(named), None)
    if not path:
        fix = "name the file that it starts under runtime.implementation.pipeline"
        return UNADDRESSED.found("the command names no file of the project", fix=fix)
    if not project.path(path).is_file():
        fix = "add the file, or correct runtime.implementation"
        return PIPELINE_MISSING.found(f"the entrypoint {path} does not exist", fix=fix)
    for wrapper in filter(project.is_file, args.wrapper_paths):
        if _has_its_own_main(project.file(wrapper).read_bytes(), PurePosixPath(path).stem):
            message = f"{wrapper} defines main without importing {path}"
            return DUPLICATED.found(
                message, fix="call the pipeline from it", where=[Place(wrapper)]
            )
    return passed(f"the entrypoint {path} exists")


def _has_its_own_main(code: bytes, module: str) -> bool:
    nodes = list(ast.walk(ast.parse(code)))
    imported = [getattr(node, "module", None) for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [node.name for node in nodes if isinstance(node, ast.alias)]
    defines = any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in nodes)
    return defines and not any(module in (name or "").split(".") for name in imported)


NO_ASSUMPTIONS = Code.warning("no_assumptions_declared", "No assumption is stated.")
NO_RATIONALE = Code.failure("assumption_missing_rationale", "An assumption is unexplained.")


@check(
    "project.assumptions_have_rationale",
    applies=always,
    codes=[NO_ASSUMPTIONS, NO_RATIONALE],
    reads=["interpretation"],
)
def assumptions_have_rationale(project: Project, args: Args) -> Outcome:
    """Each assumption has a statement and a rationale."""
    key = ("interpretation", "assumptions")
    assumptions = project.document.interpretation.assumptions
    if not assumptions:
        fix = "state how you read the question: its thresholds, units and edge cases"
        where = [project.manifest.place(*key)]
        return NO_ASSUMPTIONS.found("no assumption is declared", fix=fix, where=where)
    problems = [
        project.manifest.problem((*key, index, field), "is missing or a placeholder")
        for index, assumption in enumerate(assumptions)
        for field in ("statement", "rationale")
        if not is_present(getattr(assumption, field))
    ]
    if problems:
        return NO_RATIONALE.listing(problems, fix="say what is assumed, and why")
    return passed(f"{plural(len(assumptions), 'assumption')} stated, with rationale")


WITHOUT_REPORT = Code.failure("validated_without_report", "`validated`, with no report.")
LAUNDERING = Code.failure("status_laundering", "The status is better than its evidence.")
UNDERSTATED = Code.failure("status_understated", "The status does not match its evidence.")


@check(
    "project.status_agrees_with_validation_report",
    applies=with_report,
    planned="always",
    codes=[WITHOUT_REPORT, LAUNDERING, UNDERSTATED],
    reads=["project"],
)
def status_agrees(project: Project, args: ReportArgs) -> Outcome:
    """A `validated` project's own report passed, and a `warning` project's report did not fail."""
    status, where = project.document.project.status, [project.manifest.place("project", "status")]
    if status == "validated" and not project.path(args.report_path).is_file():
        message = f"the project is validated, but there is no report at {args.report_path}"
        return WITHOUT_REPORT.found(message, fix=RUN_AGAIN, where=where)
    reported = records.read_report(project, args.report_path).status
    message = f"the project's status is {status} and its report's is {reported}"
    if status == "validated" and reported != "passed":
        return LAUNDERING.found(message, fix="set project.status from the report", where=where)
    if status == "warning" and reported == "failed":
        return UNDERSTATED.found(message, fix="set project.status to failed", where=where)
    return passed(message)


class FilesArgs(Args):
    files: tuple[str, ...]


def declared_files(project: Project) -> Iterator[Target]:
    if paths := [output.path for output in project.document.outputs.values() if output.path]:
        yield Target({"files": paths})


FILES_MISSING = Code.failure("declared_files_missing", "A declared file does not exist.")


@check(
    "project.declared_files_exist",
    applies=declared_files,
    planned="an output is declared",
    manifest=False,
    codes=[FILES_MISSING, MISSING_ARGUMENT],
    reads=["outputs"],
)
def declared_files_exist(project: Project, args: FilesArgs) -> Outcome:
    """Every declared output exists. A folder must hold at least one file."""
    if not args.files:
        return MISSING_ARGUMENT.found("no file was named", fix="give at least one in `files`")
    for name in args.files:
        project.path(name)
    if missing := [name for name in args.files if not project.files(name)]:
        fix = "run the pipeline, or correct the paths under outputs"
        return FILES_MISSING.about_files("missing:", missing, fix=fix, missing=missing)
    return passed(f"{plural(len(args.files), 'declared file')} found")


PARAMETERS_INVALID = Code.failure("parameters_invalid", "A parameter breaks the format.")
NO_PARAMETERS = Code.untested("parameters_undeclared", "There is no parameter.")


@check(
    "project.parameters_match_steps",
    applies=when(lambda project: project.document.runtime.implementation.parameters),
    planned="a parameter is declared",
    codes=[PARAMETERS_INVALID, NO_PARAMETERS],
)
def parameters_match_steps(project: Project, args: Args) -> Outcome:
    """Each parameter is well formed, and its canonical value is the one that its step states."""
    parameters = project.document.runtime.implementation.parameters
    if problems := rules.parameter_problems(project.manifest):
        return PARAMETERS_INVALID.listing(problems, fix="make the parameter and its step agree")
    if not parameters:
        return NO_PARAMETERS.found("no parameter is declared", fix="declare one under runtime")
    tied = sum(bool(parameter.step) for parameter in parameters)
    return passed(
        f"{plural(len(parameters), 'parameter')} well formed; {tied} compared with a step"
    )
