"""Each view says who made the analysis, with what and when, as the manifest has it."""

from oms_checks.checks.registry import Args, check, when
from oms_checks.core.errors import FileMissing
from oms_checks.core.findings import Code, Outcome, Place, Problem, passed
from oms_checks.core.text import listing
from oms_checks.manifest.sections import SectionInvalid
from oms_checks.project.folder import Project
from oms_checks.views import credits
from oms_checks.views.markup import VisibilityUnknown
from oms_checks.views.qgis import NoQgsDocument, NotAZip

REBUILD = "build the view again, with the manifest's credits and the time of this run"

UNDECLARED = Code.warning("credits_legacy_missing", "The project declares no credits.")
INVALID = Code.failure("credits_declaration_invalid", "The author, toolkit or time is incomplete.")
MISMATCH = Code.failure(
    "credits_rendered_mismatch", "A view's credits are absent, hidden or different."
)
AMBIGUOUS = Code.untested("credits_visibility_ambiguous", "Only a browser can tell if they show.")


@check(
    "credits.declaration_valid",
    applies=when(credits.are_declared, "project"),
    planned="`project.author` or `generated_with` is declared",
    codes=[UNDECLARED],
    errors={SectionInvalid: INVALID},
)
def declaration_valid(project: Project, args: Args) -> Outcome:
    """The credits have the author's name and email, a link to the toolkit, and a UTC offset.

    Limits: no address is contacted.
    """
    if not credits.are_declared(project):
        fix = "add project.author (name, email) and project.generated_with (tool, url)"
        return UNDECLARED.found("the manifest declares no credits", fix=fix)
    declared = credits.declared_credits(project)
    return passed(f"the author, the toolkit and {declared.clock} are complete")


@check(
    "credits.rendered_matches",
    applies=when(lambda p: credits.are_declared(p) and credits.credited_views(p), "project"),
    planned="credits and a view are declared",
    codes=[UNDECLARED, MISMATCH, AMBIGUOUS],
    errors={
        SectionInvalid: INVALID,
        **dict.fromkeys((FileMissing, NotAZip, NoQgsDocument), MISMATCH),
    },
)
def rendered_matches(project: Project, args: Args) -> Outcome:
    """Each page and QGIS project shows the declared author, toolkit and time, with their links.

    Limits: a page is read, not run. What a script adds or a style sheet hides is left to
    `visual.credits_visible_in_browser`.
    """
    if (declaration := declaration_valid(project, args)).code:
        return declaration
    declared, names = credits.declared_credits(project), credits.credited_views(project)
    problems: list[Problem] = []
    unknown: list[Problem] = []
    for name in names:
        is_qgis = name.lower().endswith(credits.QGIS_SUFFIXES)
        faults = credits.qgis_faults if is_qgis else credits.page_faults
        try:
            problems += [
                Problem(f"{name}: {x}", Place(name)) for x in faults(project, name, declared)
            ]
        except VisibilityUnknown as error:  # a fault in another view still counts
            unknown.append(Problem(str(error), Place(name)))
    if problems:
        return MISMATCH.listing(problems, fix=REBUILD)
    if unknown:
        return AMBIGUOUS.listing(unknown, fix=VisibilityUnknown.fix)
    return passed(f"the credits are in {listing(names)}" if names else "there is no view to credit")
