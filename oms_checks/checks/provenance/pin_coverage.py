"""A pin stands for the bytes of its own source, and for all of them."""

from pathlib import PurePosixPath

from oms_checks.checks.provenance.sources import SourceArgs, each_source
from oms_checks.checks.registry import check
from oms_checks.core.findings import Code, Outcome, passed
from oms_checks.core.paths import normalise
from oms_checks.core.text import listing
from oms_checks.project import addresses
from oms_checks.project.folder import SOURCE_FOLDER, Project
from oms_checks.project.sidecars import sidecars_of

NO_BYTES = Code.untested("no_pinned_bytes", "It names a version, but pins no file.")
OTHER_FILE = Code.warning("pin_names_other_file", "The pin seems to be another source's.")
SIDECAR_CHANGED = Code.failure("sidecar_changed", "A sidecar of the pinned file has changed.")
OTHER_COPY = Code.failure("opened_copy_differs", "The script's file is not the pinned one.")
SIDECARS_UNPINNED = Code.untested("sidecars_unpinned", "The pin covers no sidecar.")


@check(
    "provenance.pin_covers_source",
    applies=each_source(lambda source: source.local_path or not source.pin),
    planned="each source without a backend snapshot",
    codes=[NO_BYTES, OTHER_FILE, SIDECAR_CHANGED, SIDECARS_UNPINNED, OTHER_COPY],
)
def pin_covers_source(project: Project, args: SourceArgs) -> Outcome:
    """A source's pin names that source's own file, and covers all the file's sidecars.

    Why: a Shapefile's attributes and CRS are in its sidecars, which `pin.sha256` does not cover.
    Other sidecars are a raster's world file, its `.msk`, an `.aux.xml` that holds more than
    statistics, and the `.xsd` of a GML file. List their digests under `pin.sidecars`, by suffix.
    """
    sources = project.document.sources
    source, where = sources[args.source], [project.manifest.place("sources", args.source, "pin")]
    if not (source.pin and source.local_path):
        fix = f"keep a copy under {SOURCE_FOLDER}, and pin it as a local_snapshot"
        return NO_BYTES.found(
            f"source {args.source} names a version, but pins no bytes", fix=fix, where=where
        )
    path = normalise(source.local_path)
    own = PurePosixPath(normalise(str(source.stated("name") or "."))).name
    if (copy := opened_copy_is_pinned(project, args)).code:
        return copy
    sharers = [
        k for k, s in sources.items() if k != args.source and normalise(s.local_path or ".") == path
    ]
    unpinned_twin = own != PurePosixPath(path).name and any(
        PurePosixPath(n).name == own for n in project.files(SOURCE_FOLDER)
    )
    strangers = [k for k in sharers if sources[k].source_url != source.source_url and not own]
    layers = addresses.source_layers(project, args.source)
    single = len(layers) == 1 and layers[0].alone
    if (unpinned_twin and (sharers or not path.endswith(".zip"))) or (strangers and single):
        message = f"source {args.source} pins {path}"
        message += f", as does source {listing(sharers)}" if sharers else ""
        message += f", but its own file is {own}" if own else ""
        return OTHER_FILE.found(message, fix="pin the file that this source describes", where=where)
    sidecars = sidecars_of(project, source.pin)
    if changed := sidecars.changed:
        message = (
            f"source {args.source}: the {listing(changed)} of {path} "
            "changed since it was pinned or first used"
        )
        return SIDECAR_CHANGED.found(
            message, fix="restore it, or pin it anew under pin.sidecars", where=where
        )
    if loose := sidecars.unpinned:
        entries = ", ".join(
            f"{end[1:]}: {project.digest(name)}" for end, name in sorted(sidecars.present.items())
        )
        message = f"source {args.source}: nothing pins the {listing(loose)} of {path}"
        return SIDECARS_UNPINNED.found(
            message, fix=f"add to its pin `sidecars: {{{entries}}}`", where=where
        )
    return passed(f"the pin of source {args.source} covers all of {path}")


def opened_copy_is_pinned(project: Project, args: SourceArgs) -> Outcome:
    source = project.document.sources[args.source]
    paths = [path for path in (source.opened_as, source.local_path) if path]
    if len({tuple(map(project.digest, project.parts(path))) for path in paths}) < 2:
        return passed("the pinned bytes are the ones that are opened")
    return OTHER_COPY.found(
        f"source {args.source}: {paths[0]}, which the script opens, is not {paths[1]}",
        fix=f"restore it, or accept it: oms source repin {args.source}",
        where=[project.manifest.place("sources", args.source, "opened_as")],
    )
