"""Works out the labels and annotations that a namespace gets. Problems go to the report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import ProblemError, Report
from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.model.fleet import NamespaceMetadata, Target

_NONE = NamespaceMetadata()


def of_layers(scope: Scope, resolver: Resolver) -> NamespaceMetadata:
    """Merge the `namespaceMetadata` of a target's layers. For each key, the last layer wins."""
    specs = [layer.namespace_metadata for layer in scope.layers if layer.namespace_metadata]
    if not specs:
        return _NONE

    def merged(given: list[dict[str, Template]], rule: names.NameRule | None) -> dict[str, str]:
        templates = {key: template for entries in given for key, template in entries.items()}
        texts = {key: resolver.setting(templates[key], scope, rule) for key in templates}
        return {key: text for key, text in texts.items() if text is not None}

    return NamespaceMetadata(
        labels=merged([spec.labels for spec in specs], names.METADATA_LABEL),
        annotations=merged([spec.annotations for spec in specs], None),
    )


def joined(top: InventorySpec, targets: Sequence[Target], report: Report) -> list[Target]:
    """Give each target the merged metadata of all the releases in its namespace.

    Any of those releases may be the first to start. A held release is left out of the merge.
    """
    wanted: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    setters: dict[tuple[str, str, str], str] = {}
    for target in targets:
        if target.hold or not target.key:
            continue
        for field, entries in target.namespace_metadata.fields.items():
            for key, value in entries.items():
                first = setters.setdefault((target.place, field, key), target.key)
                if wanted[target.place][field].setdefault(key, value) != value:
                    cause = f"`{first}` and `{target.key}` share a namespace, and disagree on "
                    cause += f"`{key}` in its {field}"
                    hint = "Give it one value in `namespaceMetadata`, outside `releases`."
                    release = top.releases[target.key]
                    error = ProblemError(cause, hint, release.line, topic=key)
                    report.add(error, subject=target.place, entry=release)
    return [
        replace(target, namespace_metadata=NamespaceMetadata(**wanted[target.place]))
        if target.place in wanted and not target.hold
        else target
        for target in targets
    ]
