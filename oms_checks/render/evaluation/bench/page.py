"""A benchmark report as one HTML file, with no script and nothing to load."""

import math
from importlib.resources import files

from markupsafe import Markup

from oms_checks.core.findings import Json
from oms_checks.core.records.bench import BenchReport
from oms_checks.core.text import printable
from oms_checks.render.evaluation.bench import sections
from oms_checks.render.templates import html_environment

_BOX = {"width": 520, "height": 320, "left": 56, "right": 500, "top": 16, "bottom": 270}
_COLOURS = ("#3d5a80", "#b85c00", "#1b6b38", "#7a3e9d")


def render_page(report: BenchReport) -> bytes:
    environment = html_environment(__package__, lambda x: printable(x) if type(x) is str else x)
    page = environment.get_template("page.html").render(
        report=report,
        cautions=sections.cautions(report),
        conclusions=sections.conclusions(report),
        excluded=sections.excluded_section(report),
        results=list(sections.results(report)),
        details=list(sections.details(report)),
        plot=_plot(report["arms"]),
        box=_BOX,
        style=Markup((files("oms_checks.render.page") / "page.css").read_text("utf-8")),
    )
    return page.encode("utf-8", "replace")


def _plot(arms: Json) -> Json:
    """Rate against cost. An arm of unknown cost has no place on it."""
    known = {k: x for k, x in arms.items() if x["cost"] and x["cost"]["mean_usd"]}
    most = max((arm["cost"]["mean_usd"][1] for arm in known.values()), default=0) * 1.15 or 1
    power = 10 ** math.floor(math.log10(most / 4))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= most / 5)
    ticks: list[float] = [step * number for number in range(math.ceil(most / step) + 1)]

    def x(usd: float) -> float:
        return round(_BOX["left"] + (_BOX["right"] - _BOX["left"]) * usd / ticks[-1], 1)

    def y(rate: float) -> float:
        return round(_BOX["bottom"] - (_BOX["bottom"] - _BOX["top"]) * rate, 1)

    points = [
        {
            "name": name,
            "colour": _COLOURS[number % len(_COLOURS)],
            "x": x(sum(arm["cost"]["mean_usd"]) / 2),
            "y": y(arm["rate"]),
            "across": list(map(x, arm["cost"]["mean_usd"])),
            "up": list(map(y, arm["interval"] or [arm["rate"]] * 2)),
            "dominated": bool(arm["dominated_by"]),
        }
        for number, (name, arm) in enumerate(known.items())
    ]
    return {
        "points": points,
        "front": " ".join(
            f"{a},{b}" for a, b in sorted((p["x"], p["y"]) for p in points if not p["dominated"])
        ),
        "costs": [(x(tick), f"${tick:.6g}") for tick in ticks],
        "rates": [(y(rate / 100), f"{rate}%") for rate in range(0, 101, 25)],
        "unplaced": [name for name in arms if name not in known],
    }
