"""Reads only when an inventory is to run. It opens no other file and resolves no secret."""

from pathlib import Path

from fleetdeploy.inventory.assemble import settings
from fleetdeploy.inventory.parse import document
from fleetdeploy.inventory.parse.report import Report
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.rules.schedule.next_run import Timetable


def read_timetable(path: Path) -> Timetable:
    """Raises InputError."""
    report = Report(str(path))
    with report.catching():
        spec = InventorySpec.model_validate(document.load(path), context=report)
        if not report.failed:
            windows = {cluster.name: settings.windows(cluster) for cluster in spec.clusters}
            return Timetable(settings.schedule(spec.schedule), windows)
    raise report.error()
