"""Each source says where it came from, under what licence, and is pinned."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from oms_checks.checks.registry import Applies, Args, Target, always, check
from oms_checks.core.findings import Code, Outcome, Problem, passed
from oms_checks.core.secrets import Key, find_in_document
from oms_checks.core.text import is_present, plural
from oms_checks.manifest.rules import unfilled_values
from oms_checks.manifest.sources import Source
from oms_checks.project.connections import reference
from oms_checks.project.folder import Project
from oms_checks.project.pins import PinState, pin_record, pin_status

SOURCES = ["sources"]
all_sources_check = partial(check, applies=always, reads=SOURCES)
_UNRESOLVED = re.compile("unknown|not stated|unresolved|tbd|todo", re.IGNORECASE)

NO_SOURCES = Code.failure("no_sources", "The project declares no source.")
NOT_DECLARED = Code.failure("source_not_declared", "There is no source of that name.")


class SourceArgs(Args):
    source: str


def each_source(condition: Callable[[Source], object] = bool) -> Applies:
    def applies(project: Project) -> Iterator[Target]:
        for key, source in project.document.sources.items():
            if condition(source):
                yield Target({"source": key}, ("sources", key))

    return applies


def _no_sources(project: Project) -> Outcome:
    fix, where = "declare the data that the analysis reads", [project.manifest.place("sources")]
    return NO_SOURCES.found("no source is declared", fix=fix, where=where)


def not_declared(name: str) -> Outcome:
    return NOT_DECLARED.found(f"there is no source {name!r}", fix="name a key of `sources`")


def _blank(project: Project, key: str, values: dict[str, object]) -> list[Problem]:
    return [
        project.manifest.problem(("sources", key, *name.split(".")), "is missing or a placeholder")
        for name, value in values.items()
        if not is_present(value)
    ]


ACCESS_MISSING = Code.failure("provider_access_missing", "The provider, method or time is missing.")


@all_sources_check(
    "provenance.every_source_has_provider_and_access", codes=[NO_SOURCES, ACCESS_MISSING]
)
def provider_and_access(project: Project, args: Args) -> Outcome:
    """Each source names its provider, how it was fetched, and when."""
    if not (sources := project.document.sources):
        return _no_sources(project)
    problems = []
    for key, source in sources.items():
        stated = {"access.method": source.access.method, "access.retrieved_at": source.access.time}
        problems += _blank(project, key, {"provider": source.provider, **stated})
    if problems:
        return ACCESS_MISSING.listing(problems, fix="say who provided it, and how and when it came")
    return passed(
        f"provider, method and retrieval time are given for {plural(len(sources), 'source')}"
    )


_PIN_FINDINGS = {
    PinState.INVALID: (
        Code.failure("pin_invalid", "A pin is malformed."),
        "correct the pin",
    ),
    PinState.NOT_REPRODUCIBLE: (
        Code.failure("not_reproducible", "The pinned data has changed or is gone."),
        "restore what was pinned; if the change is meant, pin it anew and run the pipeline again",
    ),
    PinState.UNPINNED: (
        Code.failure("source_unpinned", "Nothing says which version was used."),
        "keep a copy under data/source and pin it, or name a version that cannot change",
    ),
    PinState.UNVERIFIED: (
        Code.untested("pin_unverified", "Nothing shows that the snapshot exists."),
        "confirm that it can be read and record that under pin.verification, or pin a local copy",
    ),
}
_PIN_CODES = [code for code, _ in _PIN_FINDINGS.values()]


def _pins(project: Project, keys: Iterable[str]) -> Outcome:
    statuses = {key: pin_status(project, key) for key in keys}
    faulty = {
        key: status for key, status in statuses.items() if status.state is not PinState.PINNED
    }
    if not faulty:
        if len(statuses) == 1:
            [(key, status)] = statuses.items()
            return passed(f"source {key} is pinned: {status.reason}")
        local = sum(bool(project.document.sources[key].local_path) for key in statuses)
        rest = f"; no bytes were checked for the other {len(statuses) - local}"
        message = f"{len(statuses)} sources are pinned, {local} to bytes that match"
        return passed(message + (rest if local < len(statuses) else ""))
    worst = min((status.state for status in faulty.values()), key=list(PinState).index)
    code, fix = _PIN_FINDINGS[worst]
    problems = [
        Problem(f"source {key}: {status.reason}", project.manifest.place("sources", key, "pin"))
        for key, status in faulty.items()
    ]
    fix = "; ".join(dict.fromkeys(status.fix or fix for status in faulty.values()))
    causes = sorted({status.cause for status in faulty.values() if status.cause})
    return code.listing(problems, fix=fix, causes=causes, sources=list(faulty))


@all_sources_check("provenance.every_source_pinned", codes=[NO_SOURCES, *_PIN_CODES])
def every_source_pinned(project: Project, args: Args) -> Outcome:
    """Every source is pinned: to bytes that still match, a retained snapshot, or a fixed version.

    Limits: a version name is taken on trust, and the result says so. No backend is contacted.
    """
    sources = project.document.sources
    return _pins(project, sources) if sources else _no_sources(project)


@check(
    "provenance.source_pinned",
    applies=each_source(),
    planned="each source",
    codes=[NOT_DECLARED, *_PIN_CODES],
)
def source_pinned(project: Project, args: SourceArgs) -> Outcome:
    """As `provenance.every_source_pinned`, for one source. Dagster shows it on the snapshot."""
    if args.source not in project.document.sources:
        return not_declared(args.source)
    outcome, pin = _pins(project, [args.source]), pin_record(project, args.source)
    facts = {"pin_class": pin["class"], "cause": pin["cause"]}
    if pin["cause"] == "snapshot_hash_mismatch":
        facts |= {"expected": pin["sha256"], "actual": project.pin_digest(pin["path"])}
    return replace(outcome, data={**outcome.data, **{k: v for k, v in facts.items() if v}})


CREDENTIALS = Code.failure("inline_credentials", "A secret is written in the project.")


@check("provenance.no_inline_credentials", applies=always, codes=[NO_SOURCES, CREDENTIALS])
def no_inline_credentials(project: Project, args: Args) -> Outcome:
    """No key or value of the manifest looks like a secret, and connections are references.

    Limits: secrets are known by their shape or their name. The finding never quotes one.
    """
    manifest = project.manifest
    found: dict[Key, str] = {key: secret.shape for key, secret in find_in_document(manifest.raw)}
    for name, source in project.document.sources.items():
        connection = source.access.connection
        if connection is not None and not reference(project, connection):
            key = ("sources", name, "access", "connection")
            if not any(other[:4] == key for other in found):
                found[key] = "something other than an env:, service:, keyring: or file: reference"
    if found:
        problems = [manifest.problem(key, f"holds {shape}") for key, shape in found.items()]
        fix = "revoke the credential, and refer to its successor, as in `env:NAME`"
        return CREDENTIALS.listing(problems, fix=fix)
    if not project.document.sources:
        return _no_sources(project)
    return passed("nothing in the manifest looks like a secret")


class LicenseArgs(Args):
    required_for: tuple[str, ...] | None = None


LICENSE_MISSING = Code.failure("license_missing", "A source has no licence.")
LICENSE_UNRESOLVED = Code.warning("license_unresolved", "A licence is said to be unknown.")


@all_sources_check(
    "provenance.license_present_where_required",
    codes=[NO_SOURCES, NOT_DECLARED, LICENSE_MISSING, LICENSE_UNRESOLVED],
)
def license_present(project: Project, args: LicenseArgs) -> Outcome:
    """Each source names its licence, and does not call it unknown."""
    sources = project.document.sources
    if not (keys := args.required_for or list(sources)):
        return _no_sources(project)
    if absent := [key for key in keys if key not in sources]:
        return not_declared(absent[0])
    missing = [
        p for k in keys for p in _blank(project, k, {"license.name": sources[k].license.name})
    ]
    if missing:
        return LICENSE_MISSING.listing(missing, fix="name the licence that the provider grants")
    unresolved = [
        project.manifest.problem(("sources", key, "license"), "is unresolved")
        for key in keys
        if _is_unresolved(sources[key])
    ]
    if unresolved:
        return LICENSE_UNRESOLVED.listing(unresolved, fix="ask the provider before you publish")
    return passed(f"a licence is named for {plural(len(keys), 'source')}")


def _is_unresolved(source: Source) -> bool:
    return bool(_UNRESOLVED.search(f"{source.license.name} {source.license.status}"))


NO_RATIONALE = Code.failure("rationale_missing", "A source's choice is unexplained.")


@all_sources_check("provenance.rationale_present", codes=[NO_SOURCES, NO_RATIONALE])
def rationale_present(project: Project, args: Args) -> Outcome:
    """Each source says why it was chosen."""
    if not (sources := project.document.sources):
        return _no_sources(project)
    problems = [
        p for k, s in sources.items() for p in _blank(project, k, {"rationale": s.rationale})
    ]
    if problems:
        return NO_RATIONALE.listing(problems, fix="say why this source, and not another")
    return passed(f"a rationale is given for {plural(len(sources), 'source')}")


UNDESCRIBED = Code.failure("source_undescribed", "A required value of a source is unfilled.")


@check(
    "provenance.source_described",
    applies=each_source(),
    planned="each source",
    codes=[NOT_DECLARED, UNDESCRIBED],
)
def source_described(project: Project, args: SourceArgs) -> Outcome:
    """A source gives its dataset, address, version, selection, retrieval time and licence URL."""
    if not (source := project.document.sources.get(args.source)):
        return not_declared(args.source)
    versions = (source.version.identifier, source.version.published_at)
    needed: dict[str, object] = {
        "access.retrieved_at": source.access.time,
        "version.identifier": next(filter(is_present, versions), None),
    }
    if is_present(source.license.name) and not _is_unresolved(source):
        needed["license.url"] = source.license.url
    problems = unfilled_values(project.manifest, "sources", args.source)
    if problems := problems + _blank(project, args.source, needed):
        return UNDESCRIBED.listing(problems, fix="fill in these entries")
    return passed(f"source {args.source} is fully described")


UNCOUNTED = Code.warning("completeness_undeclared", "No counts are recorded.")
HALF_COUNTED = Code.warning("completeness_incomplete_fields", "One count is lacking.")
TRUNCATED = Code.failure("completeness_mismatch", "The matched and returned counts differ.")


@check(
    "provenance.bounded_api_completeness",
    applies=each_source(
        lambda source: source.is_bounded_api or None not in completeness_counts(source)
    ),
    planned="each source from a service, or with counts",
    codes=[NOT_DECLARED, UNCOUNTED, HALF_COUNTED, TRUNCATED],
)
def bounded_api_completeness(project: Project, args: SourceArgs) -> Outcome:
    """A web service returned all the features that matched the request.

    Why: WFS and ArcGIS services stop at a page limit without an error.
    """
    if not (source := project.document.sources.get(args.source)):
        return not_declared(args.source)
    where = [project.manifest.place("sources", args.source, "selection", "completeness")]
    fix = "record selection.completeness with the service's `matched` and `returned` counts"
    if not source.completeness:
        return UNCOUNTED.found(f"source {args.source} records no counts", fix=fix, where=where)
    matched, returned = completeness_counts(source)
    if matched is None or returned is None:
        message = f"source {args.source} lacks a number for `matched` or `returned`"
        return HALF_COUNTED.found(message, fix=fix, where=where)
    message = f"source {args.source}: the service matched {matched:,} and returned {returned:,}"
    if matched != returned:
        return TRUNCATED.found(message, fix="page through the whole result", where=where)
    return passed(message)


def completeness_counts(source: Source) -> list[int | None]:
    stated = source.completeness if isinstance(source.completeness, dict) else {}
    texts = (str(stated.get(name)).removesuffix(".0") for name in ("matched", "returned"))
    return [int(text) if text.isdecimal() else None for text in texts]
