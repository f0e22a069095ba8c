from dataclasses import replace

import pytest

from fleetdeploy.release import stored_chart
from tests.support.releases import CHART


@pytest.mark.parametrize(
    ("files", "changed"), [({}, {"values.yaml"}), ({"charts/db/Chart.yaml": b"name: db"}, set())]
)
def test_stored_values_are_compared_only_if_no_subchart_is_merged_into_them(files, changed):
    chart = replace(CHART, digest=str(files), files={"values.yaml": b"a: 1", **files})
    stored = replace(chart, digest="stored", files={"values.yaml": b"{a: 1, db: {global: {}}}"})
    assert stored_chart.changed_files(stored_chart.file_digests_of(stored), chart) == changed
