"""Each hazard is found on its line, and its right twin is left alone."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio

from oms_checks.checks.registry import Request
from oms_checks.checks.rerun.execution import EVIDENCE_FILE
from oms_checks.checks.rerun.hazards import CODES, NAME
from oms_checks.core.secrets import Redactor
from oms_checks.execution import process
from oms_checks.execution.watcher.session import watched
from oms_checks.project.folder import Project
from oms_checks.verify import runner
from oms_checks.verify.by_name import run_check
from oms_checks.verify.plan import plan
from tests.helpers import codes

SCRIPTS = Path(__file__).with_name("scripts")
SHOWN_BY = {
    "wrong_shapes.py": {
        *("measured_in_degrees", "measured_in_distorting_crs", "unit_mistaken", "crs_mismatch"),
        *("invalid_shape_measured", "crs_overwritten", "crs_does_not_fit", "axes_swapped"),
        *("index_misaligned", "predicate_reversed", "pieces_dropped", "repeated_rows_added"),
        *("unmatched_rows_counted", "split_amounts_added", "overlapping_areas_added"),
        *("first_value_kept", "null_keys_dropped", "values_out_of_order", "cut_short_on_writing"),
        *("empty_places_dropped", "different_rows_dropped", "nearest_is_itself"),
        "statistic_does_not_suit",
    },
    "wrong_tables.py": {
        *("join_keys_differ", "null_keys_matched", "null_keys_dropped", "spellings_differ"),
        *("repeated_rows_added", "index_misaligned", "numbers_as_text", "values_made_null"),
        *("missing_code_in_statistic", "day_and_month_swapped", "values_truncated"),
        *("integer_overflow", "leading_zeros_lost", "duplicate_rows_kept"),
        *("warning_printed", "warning_silenced"),
    },
    "wrong_rows.py": {
        *("different_rows_dropped", "values_out_of_order", "missing_code_in_statistic"),
        *("value_not_found", "unit_mistaken", "rows_dropped_needlessly", "brackets_missing"),
        *("sorted_the_wrong_way", "result_unused", "statistic_does_not_suit"),
        *("repeated_rows_added", "join_keys_differ"),
    },
    "wrong_terrain.py": {
        *("axes_swapped", "terrain_formula_wrong", "brackets_missing", "mask_inverted"),
        *("nodata_used_as_data", "nodata_not_declared", "measured_in_degrees"),
    },
    "wrong_surfaces.py": {
        *("terrain_formula_wrong", "nodata_used_as_data", "grids_not_aligned"),
        *("measured_in_distorting_crs", "unit_mistaken"),
    },
    "right_terrain.py": set(),
    "wrong_rasters.py": {
        *("stale_transform", "nodata_not_declared", "nodata_used_as_data", "crs_mismatch"),
        *("cell_size_ignored", "classes_interpolated", "integer_overflow", "grids_not_aligned"),
        *("values_truncated", "scale_ignored"),
    },
    "wrong_networks.py": {
        *("route_without_weight", "parallel_edges_replaced", "one_way_ignored"),
        "reverse_edges_missing",
    },
    "wrong_flags.py": {"one_way_ignored"},
    "wrong_formulas.py": {
        *("unit_mistaken", "cell_size_ignored", "angle_unit_mistaken", "axes_swapped")
    },
    "right_formulas.py": set(),
    "wrong_names.py": {
        *("name_contradicted", "statistic_does_not_suit", "unit_mistaken", "namesakes_merged"),
        *("sorted_the_wrong_way", "values_out_of_order", "join_keys_differ"),
        *("different_rows_dropped", "empty_places_dropped"),
    },
    "right_names.py": set(),
    "wrong_joins.py": {
        *("nearest_is_itself", "repeated_rows_added", "duplicate_rows_kept", "unit_mistaken"),
        *("split_amounts_added", "missing_code_in_statistic", "axes_swapped"),
    },
    "right_joins.py": set(),
    "wrong_units.py": {"unit_mistaken", "measured_in_degrees"},
    "right_units.py": set(),
    "wrong_cells.py": {
        *("name_contradicted", "grids_not_aligned", "cell_size_ignored", "repeated_rows_added"),
        *("nodata_not_declared", "nodata_used_as_data", "axes_swapped"),
    },
    "right_cells.py": set(),
    "wrong_words.py": {
        *("comment_contradicted", "limit_misplaced", "unit_mistaken", "sorted_the_wrong_way")
    },
    "right_words.py": set(),
    "wrong_feet.py": {"unit_mistaken"},
    "wrong_json.py": {"measured_in_degrees"},
    "wrong_gaps.py": {
        *("missing_code_in_statistic", "name_contradicted", "unit_mistaken"),
        *("limit_misplaced", "values_truncated", "leading_zeros_lost", "statistic_does_not_suit"),
        *("values_out_of_order", "different_rows_dropped"),
    },
    "wrong_neighbours.py": {
        *("farthest_rows_dropped", "nearest_is_not_near", "nearest_is_itself", "index_misaligned"),
        *("values_out_of_order", "name_contradicted", "statistic_does_not_suit"),
        *("route_without_weight", "lines_not_joined"),
    },
    "wrong_zones.py": {
        *("size_out_of_date", "overlapping_areas_added", "statistic_does_not_suit"),
        *("split_amounts_added", "pieces_dropped", "values_out_of_order"),
        *("empty_places_dropped", "different_rows_dropped"),
    },
    "wrong_grids.py": {
        *("limit_misplaced", "statistic_does_not_suit", "nodata_used_as_data", "brackets_missing"),
        *("grids_not_aligned", "angle_unit_mistaken"),
    },
    "wrong_arrays.py": {
        *("terrain_formula_wrong", "unit_mistaken", "name_contradicted", "grids_not_aligned"),
        *("mask_inverted", "cell_size_ignored", "repeated_rows_added"),
    },
    "wrong_warps.py": {"measured_in_distorting_crs", "grids_not_aligned", "cell_size_ignored"},
    "right_arrays.py": set(),
    "right_zones.py": set(),
    "right.py": set(),
}


def marked(script):
    """The lines and codes that the script's comments name."""
    lines = enumerate((SCRIPTS / script).read_text().splitlines(), 1)
    comments = ((n, re.findall(r"\w+", line.partition("  # ")[2])) for n, line in lines)
    return {(n, word) for n, words in comments for word in words if word in CODES}


def events_of(script, folder, python=sys.executable):
    shutil.copytree(SCRIPTS, folder)
    grid = {"crs": 32632, "transform": rasterio.Affine(50, 0, 500_000, 0, -50, 5_401_000)}
    with rasterio.open(folder / "packed.tif", "w", "GTiff", 3, 2, 1, dtype="int16", **grid) as file:
        file.write(np.array([[620, 300, 410], [150, 800, 90]], "int16"), 1)
        file.scales = [0.0003]
    with watched(folder, os.environ) as session:
        done = process.run([python, script], folder, session.environment, 300, Redactor())
        assert done.returncode == 0, done.stderr
        return session.events(Redactor())


@pytest.mark.parametrize("script", SHOWN_BY)
def test_the_marked_lines_and_no_others_get_a_warning(script, project, tmp_path):
    events = events_of(script, tmp_path / "scripts")
    assert events.unexamined == []
    (tmp_path / EVIDENCE_FILE).write_text(json.dumps({"watched": events.record()}))
    opened = Project(project.root)
    entries = [entry for entry in plan(opened, [Request.RERUN]) if entry.name == NAME]
    [result] = runner.run(opened, entries, {"rerun_workspace": str(tmp_path)})
    findings = [x for x in (result.outcome, *result.outcome.others) if x.code]
    for finding in findings:
        codes.note(finding.code)
    assert {(x.where[0].line, x.code) for x in findings} == marked(script)
    assert {x.code for x in findings} == SHOWN_BY[script]
    by_name = run_check(NAME, project.root, {"rerun_workspace": str(tmp_path)})
    assert len(by_name["data"].get("others", [])) == len(result.outcome.others)
    assert all(x.status == "warning" and x.fix and x.where[0].file == script for x in findings)


def test_every_hazard_has_a_script():
    assert set().union(*SHOWN_BY.values()) == set(CODES)
