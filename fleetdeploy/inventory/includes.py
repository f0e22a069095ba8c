"""Reads an inventory and the files that it includes into one spec."""

import os
import posixpath
from pathlib import Path

from fleetdeploy.inventory.assemble.stack import with_releases
from fleetdeploy.inventory.parse import document, files
from fleetdeploy.inventory.parse.errors import FileLine, ProblemError, Report, quoted
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import FORMAT_VERSION, IncludedSpec, InventorySpec
from fleetdeploy.model.fleet import HealthRule
from fleetdeploy.objects.yaml_nodes import Pairs, Scalar


def read_checked(path: Path) -> InventorySpec:
    """Return the inventory's keys, without making targets or running a command.

    Raises InputError.
    """
    resolver = Resolver(path)
    with resolver.report.catching():
        spec = read_spec(resolver)
        if not resolver.report.failed:
            return spec
    raise resolver.report.error()


def read_spec(resolver: Resolver) -> InventorySpec:
    """Return the inventory's keys, with the included entries after its own.

    Problems go to the report, or are raised.
    """
    report, path = resolver.report, resolver.inventory
    hint = "It needs `chart` and `clusters`. `fleetdeploy init` writes one to start from."
    spec = InventorySpec.read(_top_level(path, str(path), "", "the inventory", hint), report)
    parts: list[IncludedSpec] = []
    seen = {os.path.realpath(path)}
    for template in spec.include:
        with report.catching(template.line, entry=template):
            if template.lookups:
                hint = "Write a name or a glob."
                raise ProblemError("expressions do not work in `include`", hint)
            for name in resolver.matches(template, Scope([], {})):
                file, shown = resolver.locate(name, template.line)
                real = os.path.realpath(file)
                if real not in seen:
                    seen.add(real)
                    with report.catching(template.line):
                        parts.append(_included(file, shown, posixpath.dirname(name), report))
    if not parts:
        return spec
    clusters = (*spec.clusters, *(cluster for part in parts for cluster in part.clusters))
    overrides = (*spec.overrides, *(layer for part in parts for layer in part.overrides))
    return spec.replaced(clusters=clusters, overrides=overrides)


def read_health_rules(path: Path) -> tuple[HealthRule, ...]:
    """Return the health rules of every layer, from the top level down. Raises InputError."""
    spec = read_checked(path)
    namespaces = (entry for owner in (spec, *spec.clusters) for entry in owner.namespaces)
    layers = with_releases([spec, *spec.overrides, *spec.clusters, *namespaces])
    return tuple(rule for layer in layers if layer.health for rule in layer.health.rules)


def _included(path: Path, name: str, folder: str, report: Report) -> IncludedSpec:
    hint = "It needs `clusters` or `overrides`."
    return IncludedSpec.read(_top_level(path, name, folder, "the included file", hint), report)


def _top_level(path: Path, name: str, folder: str, what: str, hint: str) -> Pairs:
    text = files.yaml_text(files.read_bytes(path, name), name)
    root = document.with_expressions(text, name, folder)
    if root is None:
        raise ProblemError(f"{what} is empty", hint, FileLine(1, name))
    if not isinstance(root, Pairs):
        raise ProblemError(f"{what} is not a YAML mapping", hint, root.line)
    # Refuse a newer format at once, as it would give a list of misleading errors.
    version = next((value for key, value in root.pairs if key.text == "formatVersion"), None)
    if isinstance(version, Scalar) and version.text != str(FORMAT_VERSION):
        cause = f"this fleetdeploy cannot read formatVersion {quoted(version.text)}"
        hint = f"It reads version {FORMAT_VERSION}. Upgrade it to read a newer one."
        raise ProblemError(cause, hint, version.line)
    return root
