"""Rules of the format that span several keys, and so do not fit in one field's type."""

import re
from collections.abc import Iterator

from oms_checks.core.digests import parse_digest
from oms_checks.core.findings import Problem
from oms_checks.core.secrets import Key
from oms_checks.core.text import IDENTIFIER, SLUG
from oms_checks.manifest.evidence import ATTESTED_DIGESTS, ATTESTED_TEXTS
from oms_checks.manifest.fields import Gap, NoPlaceholder
from oms_checks.manifest.loading import Manifest
from oms_checks.manifest.processing import Parameter

PARAMETERS: Key = ("runtime", "implementation", "parameters")
RUN_STATUSES = ("passed", "warning", "failed")

_ARGUMENT = re.compile(r"--[a-z][a-z0-9]*(-[a-z0-9]+)*")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*")
_TYPES: dict[str | None, tuple[type, ...]] = {
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
}
_PIN_KEYS = {
    "local_snapshot": ("path", "sha256"),
    "backend_snapshot": ("identifier", "retention_until"),
}


def structural_problems(manifest: Manifest) -> list[Problem]:
    """Everything that breaks the format's structure, in the order of the file."""
    problems = [*typed_problems(manifest, ()), *_conditional_problems(manifest)]
    return sorted(problems, key=lambda problem: problem.place.line or 0)


def _relevant_gaps(manifest: Manifest) -> list[Gap]:
    """With `delivery`, `presentation` needs only what the delivered views use."""
    if not (delivery := manifest.document.delivery):
        return manifest.gaps
    primary_view = manifest.document.presentation.primary_view
    unused: list[Key] = []
    if all(target.kind != "dashboard" for target in delivery.targets):
        unused += [("presentation", "layout"), ("presentation", "provenance_ui")]
    if primary_view != "map":
        unused.append(("presentation", "map"))
    if primary_view == "report":
        unused.append(("presentation", "map", "basemap"))
    return [gap for gap in manifest.gaps if gap.key not in unused]


def unfilled_values(manifest: Manifest, *section: str | int) -> list[Problem]:
    """Values below `section` that must be filled in, but are absent or placeholders."""
    return [
        manifest.problem(gap.key, "is missing" if gap.absent else "is empty or a placeholder")
        for gap in _relevant_gaps(manifest)
        if gap.need is NoPlaceholder and gap.key[: len(section)] == section
    ]


def typed_problems(manifest: Manifest, section: Key) -> Iterator[Problem]:
    faults = dict(manifest.set_aside)
    for gap in _relevant_gaps(manifest):
        if gap.need is not NoPlaceholder:
            faults.setdefault(gap.key, "is missing" if gap.absent else "is empty")
    for key, reason in faults.items():
        if key[: len(section)] == section:
            yield manifest.problem(key, reason)


def _conditional_problems(manifest: Manifest) -> Iterator[Problem]:
    document = manifest.document
    for name, source in document.sources.items():
        pin_class = source.pin.kind if source.pin else None
        for field in _PIN_KEYS.get(pin_class or "", ()):
            key: Key = ("sources", name, "pin", field)
            if not getattr(source.pin, field) and key not in manifest.set_aside:
                yield manifest.problem(key, "is missing")
    basemap = document.presentation.map.basemap
    if basemap and not (basemap.tiles or basemap.url):
        yield manifest.problem(("presentation", "map", "basemap"), "needs `tiles` or `url`")
    implementation = document.runtime.implementation
    if document.runtime.has("implementation") and not (
        implementation.pipeline or implementation.command
    ):
        yield manifest.problem(("runtime", "implementation"), "needs `pipeline` or `command`")
    if document.runs.latest.status not in (None, "", *RUN_STATUSES):
        yield manifest.problem(("runs", "latest", "status"), "should be passed, warning or failed")
    for index, expectation in enumerate(document.validation.expectations):
        attestation, key = expectation.attestation, ("validation", "expectations", index)
        if attestation.status != "verified":
            continue
        for field in (*ATTESTED_TEXTS, *ATTESTED_DIGESTS):
            value = getattr(attestation, field)
            if value is None or (field in ATTESTED_DIGESTS and not parse_digest(value)):
                fault = "is missing" if value is None else "is not a digest"
                yield manifest.problem((*key, "attestation", field), fault)
    for section in ("expectations", "metamorphic", "suites"):
        for index, entry in enumerate(getattr(document.validation, section)):
            if entry.id and not SLUG.fullmatch(entry.id):
                text = "may hold only ASCII letters, digits, `.`, `_` and `-`"
                yield manifest.problem(("validation", section, index, "id"), text)


def parameter_problems(manifest: Manifest) -> list[Problem]:
    """What is wrong with the declared parameters, their bindings or the steps they stand for."""
    parameters = manifest.document.runtime.implementation.parameters
    problems = list(typed_problems(manifest, PARAMETERS))
    problems += manifest.repeats(PARAMETERS, [item.id for item in parameters])
    problems += manifest.repeats(PARAMETERS, [item.role for item in parameters], "role")
    bound = [item.binding.argument or item.binding.environment for item in parameters]
    problems += manifest.repeats(PARAMETERS, bound, "binding")
    for index, parameter in enumerate(parameters):
        faults = [*_parameter_faults(parameter), *_step_faults(manifest, parameter)]
        problems += [manifest.problem((*PARAMETERS, index, key), text) for key, text in faults]
    return problems


def _parameter_faults(parameter: Parameter) -> Iterator[tuple[str, str]]:
    if parameter.id and not IDENTIFIER.fullmatch(parameter.id):
        yield "id", "is not an identifier"
    for field in ("canonical", "sample"):
        allowed = _TYPES.get(parameter.type)
        if allowed and parameter.has(field) and type(getattr(parameter, field)) not in allowed:
            yield field, f"is not of type {parameter.type}"
    argument, variable = parameter.binding.argument, parameter.binding.environment
    if bool(argument) == bool(variable):
        yield "binding", "needs exactly one of `argument` and `environment`"
    elif not (_ARGUMENT.fullmatch(argument or "") or _VARIABLE.fullmatch(variable or "")):
        yield "binding", "should be an argument like --max-distance or a variable like MAX_DISTANCE"
    if parameter.role and parameter.canonical not in ("", 0):
        yield "canonical", 'should be "" or 0, since a canonical run is not sampled'
    if parameter.role and parameter.step:
        yield "step", "is not allowed on a sampling parameter"
    if parameter.has("sample") and (not parameter.role or parameter.sample == parameter.canonical):
        yield "sample", "needs a `role`, and must differ from `canonical`"


def _step_faults(manifest: Manifest, parameter: Parameter) -> Iterator[tuple[str, str]]:
    if not parameter.step or not parameter.field:
        if parameter.step or parameter.field:
            yield "step", "and `field` must be given together"
        return
    steps = {step.id: index for index, step in enumerate(manifest.document.processing.steps)}
    if parameter.step not in steps:
        yield "step", f"names {parameter.step!r}, which is not a step"
        return
    step = manifest.raw["processing"]["steps"][steps[parameter.step]]
    value = step.get(parameter.field)
    if parameter.field not in step:
        yield "field", f"names {parameter.field!r}, which step {parameter.step!r} does not have"
    elif value != parameter.canonical or isinstance(value, bool):
        text = f"is {parameter.canonical!r}, but step {parameter.step!r} has {value!r}"
        yield "canonical", text
