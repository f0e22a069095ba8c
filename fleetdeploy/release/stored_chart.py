"""Works out which of a chart's files Helm keeps in a record, and whether that record fits."""

import base64
from functools import lru_cache

from fleetdeploy.helm.record import MOST_BYTES, HelmRecord, file_digests
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import FileDigests
from fleetdeploy.objects import helm_yaml

# The bytes that are reserved for the hooks' run times, which are added to the record later.
_ROOM_FOR_TIMES = 512

# Helm keeps these in fields of their own, or not at all.
_NOT_FILES = {"Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json"}


@lru_cache(maxsize=16)
def file_digests_of(chart: Chart) -> FileDigests:
    """Return the digests of the chart's files, as a release record would store those files."""
    files = [{"name": name, "data": data} for name, data in _stored_files(chart).items()]
    values = helm_yaml.merged_values([chart.files.get("values.yaml", b"")])
    return file_digests({"files": files, "values": values})


def changed_files(stored: FileDigests, chart: Chart) -> set[str]:
    """Return the files in which a chart differs from a record's, as far as the record shows."""
    names = {name for name, _ in stored ^ file_digests_of(chart)}
    # Helm merges the subcharts' values into those that it stores.
    return names - {"values.yaml"} if has_subcharts(chart) else names


def has_subcharts(chart: Chart) -> bool:
    """Tell whether a chart has subcharts, which a record leaves out."""
    return any(path.startswith("charts/") for path in chart.files)


def oversize(chart: Chart, record: HelmRecord) -> Failure | None:
    """Return a failure if a record is too large to be stored."""
    if (size := len(record.encoded())) < MOST_BYTES - _ROOM_FOR_TIMES:
        return None
    largest = sorted(_stored_files(chart), key=lambda name: -len(chart.files[name]))[:3]
    files = ", ".join(f"{name} ({len(chart.files[name]) // 1024} KiB)" for name in largest)
    return Failure(
        Reason.RELEASE_TOO_LARGE,
        f"the release would take about {size // 1024} KiB, and Helm can store 1024 KiB. "
        f"The chart's largest files are {files}",
        "Remove the files that the chart does not need, or list them in .helmignore.",
    )


def _stored_files(chart: Chart) -> dict[str, str]:
    return {
        name: base64.b64encode(content).decode()
        for name, content in chart.files.items()
        if not name.startswith("charts/") and name not in _NOT_FILES
    }
