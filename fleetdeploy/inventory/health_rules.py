"""Reads only an inventory's `health.rules`. It opens its includes, and runs no command."""

from pathlib import Path

from fleetdeploy.inventory.assemble.stack import with_releases
from fleetdeploy.inventory.includes import read_spec
from fleetdeploy.inventory.parse.report import Report
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.schema.layer_spec import Layer
from fleetdeploy.model.health_rule import HealthRule


def read_health_rules(path: Path) -> tuple[HealthRule, ...]:
    """Those of every layer, from the top level down to the namespaces. Raises InputError."""
    report = Report(str(path))
    with report.catching():
        spec = read_spec(Resolver(path, report))
        if not report.failed:
            namespaces = (each for owner in (spec, *spec.clusters) for each in owner.namespaces)
            layers: list[Layer] = [spec, *spec.overrides, *spec.clusters, *namespaces]
            layers = with_releases(layers, spec.releases)
            return tuple(each.rule for x in layers if x.health for each in x.health.rules)
    raise report.error()
