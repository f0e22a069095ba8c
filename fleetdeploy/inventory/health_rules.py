"""Reads only an inventory's `health.rules`. It opens no other file and resolves no secret."""

from pathlib import Path

from fleetdeploy.inventory.parse import document
from fleetdeploy.inventory.parse.report import Report
from fleetdeploy.inventory.schema.layer_spec import Layer
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.model.health_rule import HealthRule


def read_health_rules(path: Path) -> tuple[HealthRule, ...]:
    """Those of every layer, from the top level down to the namespaces. Raises InputError."""
    report = Report(str(path))
    with report.catching():
        spec = InventorySpec.model_validate(document.load(path), context=report)
        if not report.failed:
            namespaces = (each for owner in (spec, *spec.clusters) for each in owner.namespaces)
            layers: list[Layer] = [spec, *spec.overrides, *spec.clusters, *namespaces]
            return tuple(each.rule for x in layers if x.health for each in x.health.rules)
    raise report.error()
