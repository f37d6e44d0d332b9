"""The classes of a map, its scale, the picture that Dagster shows, and which columns add up."""

import base64
import io
import re

import numpy as np
import pytest
import shapely
from PIL import Image, ImageColor

from oms_checks.job.layers import _map
from oms_checks.project import addresses
from oms_checks.project.folder import Project
from oms_checks.render.layers import output_layers
from oms_checks.render.maps import picture, shading
from oms_checks.render.maps.frame import SIDE, subject_of
from oms_checks.render.offences import offences
from oms_checks.steps.amounts import is_amount
from oms_checks.steps.ledger import ledger
from tests.render.pages import edited
from tests.support import REPOSITORY, layer, read_layer, write_layer


def subject(root, key):
    project = Project(root)
    return subject_of(project, next(x for x in addresses.output_data(project) if x.key == key))


def pixels(image, colour):
    return int((np.array(image.convert("RGB")) == ImageColor.getrgb(colour)).all(axis=2).sum())


def test_the_pump_with_most_deaths_stands_out_in_the_picture_and_has_a_legend():
    pumps = subject(REPOSITORY / "sources/projects/soho-cholera", "pumps")
    *_, second, first = pumps.shading.legend
    assert (first.label, second.label) == ("266", "36 to 37")
    drawn = picture.paint_layer(pumps, 720)
    assert pixels(drawn, first.colour) > pixels(drawn, second.colour) > 0  # one pump, and two
    whole = Image.open(io.BytesIO(picture.preview(pumps, ()))).convert("RGB")
    strip = np.array(whole)[drawn.height :].astype(int)
    for entry in pumps.shading.legend:
        assert (abs(strip - ImageColor.getrgb(entry.colour)).max(axis=2) < 12).sum() > 10


@pytest.mark.parametrize(
    ("numbers", "labels"),
    [
        ([1, 2, np.nan], ["1", "2", "none"]),
        ([np.nan, np.inf], ["none"]),
        ([0] * 5000 + [1, 2, 3, 4, 5, 900], ["0", "1 to 900"]),
        (
            [-9, -8, 0, 1, 20, 21, 50, 51, 3e6],
            ["-9 to -8", "0 to 1", "20 to 21", "50 to 51", "3,000,000"],
        ),
    ],
)
def test_the_legend_has_each_class_and_null(numbers, labels):
    found = shading.by_number("n", np.array(numbers, float), "none")
    assert [entry.label for entry in found.legend] == labels
    used = {shading.COLOURS[n] for n in found.classes_of(np.array(numbers, float))}
    assert used == {entry.colour for entry in found.legend}


def test_a_computed_text_with_few_values_gets_a_colour_for_each(project):
    steps = project.manifest["processing"]["steps"]
    step = {"id": "kind", "operation": "calculate", "expression": "kind = 'a'", "output": "kinds"}
    step["input"] = next(x["output"] for x in steps if x["id"] == "near")
    project.set({"processing.steps": [*steps, step], "outputs.result.generated_by": "kind"})
    edited(project, lambda frame: frame.assign(kind=["wet", "dry", None] * 4))
    found = subject(project.root, "result")
    assert [entry.label for entry in found.shading.legend] == ["dry", "wet", "no value"]
    assert all(pixels(picture.paint_layer(found, 200), x.colour) for x in found.shading.legend)


def test_the_scale_is_that_of_the_ground_and_a_world_map_has_none(project):
    at_60_north = layer(shapely.points([[0, 8_399_738], [2000, 8_399_738]]), crs=3857)
    edited(project, lambda _: at_60_north)
    assert subject(project.root, "result").frame.metres * SIDE == pytest.approx(1080, rel=0.01)
    edited(project, lambda _: layer(shapely.points([[-170, -60], [170, 70]]), crs=4326))
    assert subject(project.root, "result").frame.metres is None


@pytest.mark.integration
def test_the_picture_marks_every_row_that_differs_and_not_only_those_listed(project):
    edited(project, lambda frame: frame.assign(dist_m=frame.dist_m + 7))
    report, opened = project.verify("--only", "differential.distance"), Project(project.root)
    [shown, *_] = output_layers(opened, report, offences(opened, report["checks"]))
    image, note = _map(opened, shown)
    assert len(shown.offences) < 12 and "Red marks 12 of 12 features" in note
    content = base64.b64decode(re.search(r"base64,(.*)\)", image)[1])
    assert pixels(Image.open(io.BytesIO(content)), shading.MARK)


def test_ids_are_not_added_up(project):
    ids = ["AreaKey", "POLYID", "GEOID10", "OBJECTID", "parcelId", "id_plot", "zip", "Latitude"]
    amounts = ["paid", "grid", "TotPop90", "人口"]
    assert list(filter(is_amount, ids + amounts)) == amounts
    extra = {"GEOID": 5, "plot": 6, "homes": 2}
    write_layer(read_layer(project.source()).assign(**extra), project.source())
    edited(project, lambda frame: frame.assign(**extra))
    project.set({"outputs.result.invariants": {"unique_key": ["parcel_id", "plot"]}})
    opened = Project(project.root)
    [[totals, *_]] = opened.scanner.gather([ledger(opened)])
    for sums in (totals["sums"], totals["sources"][0]["sums"]):
        assert sums.keys() & extra.keys() == {"homes"}
