"""Reads an inventory and the files that it includes into one spec."""

import os
import posixpath
from pathlib import Path

from fleetdeploy.inventory.assemble.stack import with_releases
from fleetdeploy.inventory.parse import document
from fleetdeploy.inventory.parse.errors import ProblemError, Report
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import IncludedSpec, InventorySpec
from fleetdeploy.model.fleet import HealthRule


def read_checked(path: Path) -> InventorySpec:
    """Return the inventory's keys, without making targets or running a command.

    Raises InputError.
    """
    report = Report(str(path))
    with report.catching():
        spec = read_spec(Resolver(path, report))
        if not report.failed:
            return spec
    raise report.error()


def read_spec(resolver: Resolver) -> InventorySpec:
    """Return the inventory's keys, with the included entries after its own.

    Problems go to the report, or are raised.
    """
    report, path = resolver.report, resolver.inventory
    spec = InventorySpec.read(document.load(path), report)
    parts: list[IncludedSpec] = []
    seen = {os.path.realpath(path)}
    for template in spec.include:
        with report.catching(template.line, entry=template):
            if template.lookups:
                raise ProblemError(
                    "expressions do not work in `include`", "Write a name or a glob."
                )
            for name in resolver.matches(template, Scope([], {})):
                with report.catching(template.line):
                    file, shown = resolver.locate(name, template.line)
                    if (real := os.path.realpath(file)) not in seen:
                        seen.add(real)
                        root = document.load_included(file, shown, posixpath.dirname(name))
                        parts.append(IncludedSpec.read(root, report))
    if not parts:
        return spec
    clusters = (*spec.clusters, *(cluster for part in parts for cluster in part.clusters))
    overrides = (*spec.overrides, *(layer for part in parts for layer in part.overrides))
    return spec.replaced(clusters=clusters, overrides=overrides)


def read_health_rules(path: Path) -> tuple[HealthRule, ...]:
    """Return the health rules of every layer, from the top level down. Raises InputError."""
    spec = read_checked(path)
    namespaces = (entry for owner in (spec, *spec.clusters) for entry in owner.namespaces)
    layers = with_releases([spec, *spec.overrides, *spec.clusters, *namespaces], spec.releases)
    return tuple(rule for layer in layers if layer.health for rule in layer.health.rules)
