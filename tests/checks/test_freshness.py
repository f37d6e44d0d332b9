from datetime import UTC, datetime, timedelta

import pytest

from tests.support import read_layer, write_layer


def test_only_the_outputs_that_a_changed_source_feeds_are_out_of_date(project):
    write_layer(read_layer(project.source()).iloc[1:], project.source())
    report, name = project.verify(), "provenance.output_up_to_date"
    assert report.verdict(name, "result") == ("warning", "output_out_of_date")
    assert report.verdict(name, "roads_shown") == ("passed", None)
    assert project.pin().run().verify().verdict(name, "result") == ("passed", None)


@pytest.mark.parametrize(("days", "status"), [(15, "passed"), (13, "warning"), (-1, "warning")])
def test_a_snapshot_that_is_about_to_expire(project, days, status):
    until = (datetime.now(UTC) + timedelta(days)).isoformat()
    pin = {"class": "backend_snapshot", "identifier": "s1", "retention_until": until}
    report = project.set({"sources.roads.pin": pin}).verify()
    assert report.verdict("provenance.pin_lasts")[0] == status
