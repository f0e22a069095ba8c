"""Works out the labels and annotations that a namespace gets. Problems go to the report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import ProblemError, Report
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
    labels, annotations = {}, {}
    for key, template in {k: v for spec in specs for k, v in spec.labels.items()}.items():
        with resolver.report.catching(template.line, scope.subject, template):
            labels[key] = names.METADATA_LABEL.check(resolver.public(template, scope))
    for key, template in {k: v for spec in specs for k, v in spec.annotations.items()}.items():
        with resolver.report.catching(template.line, scope.subject, template):
            annotations[key] = resolver.public(template, scope)
    return NamespaceMetadata(labels, annotations)


def joined(top: InventorySpec, targets: Sequence[Target], report: Report) -> list[Target]:
    """Give each target the merged metadata of all the releases in its namespace.

    Any of those releases may be the first to start. A held release is left out of the merge.
    """
    places: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    first: dict[tuple[str, str, str], Target] = {}
    for target in targets:
        if target.hold or not target.key:
            continue
        for field, entries in target.namespace_metadata.fields.items():
            for key, value in entries.items():
                other = first.setdefault((target.place, field, key), target)
                if places[target.place][field].setdefault(key, value) != value:
                    cause = f"`{other.key}` and `{target.key}` share a namespace, and disagree on "
                    cause += f"`{key}` in its {field}"
                    hint = "Give it one value in `namespaceMetadata`, outside `releases`."
                    release = top.releases[str(target.key)]
                    error = ProblemError(cause, hint, topic=key)
                    report.add(error, release.line, target.place, release)
    wanted = {place: NamespaceMetadata(**fields) for place, fields in places.items()}
    return [
        replace(target, namespace_metadata=wanted[target.place])
        if target.place in wanted and not target.hold
        else target
        for target in targets
    ]
