"""Reads only when an inventory is to run. It opens its includes, and runs no command."""

from pathlib import Path

from fleetdeploy.inventory.assemble import settings
from fleetdeploy.inventory.includes import read_spec
from fleetdeploy.inventory.parse.report import Report
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.rules.schedule.next_run import Timetable


def read_timetable(path: Path) -> Timetable:
    """Raises InputError."""
    report = Report(str(path))
    with report.catching():
        spec = read_spec(Resolver(path, report))
        if not report.failed:
            windows = {cluster.name: settings.windows(cluster) for cluster in spec.clusters}
            return Timetable(settings.schedule(spec.schedule), windows)
    raise report.error()
