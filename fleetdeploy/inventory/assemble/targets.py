"""Applies the layers to make a target. Targets with equal settings share the same objects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from fleetdeploy.inventory.assemble import holds, namespace_metadata
from fleetdeploy.inventory.assemble.lost_values import GivenValues, LostValues, is_for_tenant
from fleetdeploy.inventory.assemble.release_settings import ReleaseSettings
from fleetdeploy.inventory.assemble.roster import Member
from fleetdeploy.inventory.assemble.selector_index import SelectorIndex, by_cluster
from fleetdeploy.inventory.assemble.stack import Slot, for_release
from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.inventory.parse.inline_values import InlineValues
from fleetdeploy.inventory.resolve.demand import Effort
from fleetdeploy.inventory.resolve.early_secrets import UnusedSecrets, fetch_ahead
from fleetdeploy.inventory.resolve.expansion import Expansion, check_total
from fleetdeploy.inventory.resolve.file_entries import documents_of, patches_of, values_of
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope, is_fixed
from fleetdeploy.inventory.schema.layer_spec import HealthSpec, Layer
from fleetdeploy.inventory.schema.spec import InventorySpec, OverrideSpec
from fleetdeploy.inventory.selection import could_match, could_select, matches
from fleetdeploy.model.fleet import HealthPolicy, HelmOptions, Patch, Target

T = TypeVar("T")


class TargetBuilder:
    """Builds targets. Problems go to the report, and leave the target incomplete."""

    def __init__(self, spec: InventorySpec, resolver: Resolver) -> None:
        self._spec = spec
        self._resolver = resolver
        self._demand = resolver.demand
        self._overrides = SelectorIndex((layer.selector, layer) for layer in spec.overrides)
        self.releases = ReleaseSettings(spec, resolver)
        self.unused_secrets = UnusedSecrets(spec, resolver)
        self.lost_values = LostValues(spec)
        self.scopes: dict[str, Scope] = {}
        """The scope of each target that has been built, by target id."""

    def build(self, slots: Sequence[Slot]) -> list[Target]:
        """Return the slots' targets, with all of their layers applied."""
        scopes = []
        for key, labels, cluster, entry in slots:
            places = (self._spec, *self._overrides.matching(labels), cluster, entry)
            scopes.append(Scope(for_release(places, key), labels))
        if self._demand.values is not None:
            check_total(self._scopes_by_document(scopes), self._resolver)
        pairs = zip(slots, scopes, strict=True)
        targets = [self._target(slot.target, scope.layers) for slot, scope in pairs]
        self.unused_secrets.fetch()
        return targets

    def read_ahead(self, member: Member) -> None:
        """Fetch the secrets and read the values files of a cluster that has no targets yet.

        This cannot wait until the namespaces are known, because a secret's command may need the
        terminal.
        """
        resolver, labels = self._resolver, member.possible_labels
        selected = could_select(labels, self._demand.selection)
        effort = self._effort(selected=selected)
        if effort is None:
            return
        candidates = self._overrides_by_cluster.matching(labels)
        overrides = [layer for layer in candidates if could_match(labels, layer.selector)]
        for key in self._possible_keys(labels):
            scope = replace(member.scope, layers=for_release((self._spec, member.spec), key))
            chart = _last(layer.chart for layer in scope.release_layers)
            if chart and is_fixed(chart, scope):
                self.releases.chart(scope, selected=selected)
            scope = scope.with_effort(effort)
            self.unused_secrets.note(scope)
            for layer in (*scope.layers, *for_release(overrides, key)):
                fetch_ahead(list(documents_of(layer, resolver, scope)), resolver, scope)
            for spec in (spec for layer in scope.layers for spec in layer.values_files):
                if is_fixed(spec) and not spec.expand:
                    values_of(spec, Expansion(resolver, scope, selected=selected))

    @cached_property
    def _overrides_by_cluster(self) -> SelectorIndex[OverrideSpec]:
        return by_cluster(self._spec.overrides)

    def _possible_keys(self, labels: Mapping[str, str]) -> list[str | None]:
        """Return the keys of the selected releases that a cluster's live namespaces may get."""
        if not self._spec.is_stack:
            return [None]
        chosen = self._demand.selection.releases or self._spec.releases
        return [
            key
            for key, release in self._spec.releases.items()
            if key in chosen and release.per != "cluster" and could_match(labels, release.selector)
        ]

    def _scopes_by_document(self, scopes: Sequence[Scope]) -> dict[InlineValues, list[Scope]]:
        """Return the scopes that each document with expressions will be filled in for."""
        of_layer = defaultdict(list)
        for scope in scopes:
            for layer in scope.layers:
                if layer.values or layer.values_files or layer.patches:
                    of_layer[layer].append(scope)
        of_document = defaultdict(list)
        for layer, own in of_layer.items():
            withholding = own[0].with_effort(Effort.WITHHOLD)
            for document in documents_of(layer, self._resolver, withholding):
                of_document[document].extend(own)
        return of_document

    def _target(self, bare: Target, layers: Sequence[Layer]) -> Target:
        resolver = self._resolver
        scope = self.scopes[bare.id] = Scope(layers, bare.labels, bare.id)
        selected = matches(bare, self._demand.selection)
        effort = self._effort(selected=selected)
        for_values = scope.with_effort(effort or Effort.WITHHOLD)
        expansion = Expansion(resolver, for_values, selected=selected)
        given, patches = self._values_and_patches(expansion) if effort else ([], [])
        rollouts = [layer.rollout for layer in layers if layer.rollout]
        of_release = scope.release_layers
        # In a stack, the top level is followed by its entry under `releases`.
        top_count = 2 if bare.key else 1
        name = resolver.setting(_last(layer.release for layer in layers), scope, names.RELEASE)
        chart, versions = self.releases.chart(scope, selected=selected)
        helm = self.releases.helm(scope)
        return replace(
            bare,
            release=name or bare.key,
            chart=chart,
            chart_version=resolver.setting(_last(versions), scope, names.VERSION),
            helm=helm,
            shared=self._spec.shared + tuple(p for layer in of_release for p in layer.shared),
            hooks=_last(layer.hooks for layer in of_release) or self._spec.rollout.hooks,
            namespace_metadata=namespace_metadata.of_layers(scope, resolver),
            values=tuple(entry.values for entry in given),
            patches=tuple(patches),
            common_texts=expansion.common_texts(own=Scope(layers[top_count:], {})),
            health=self._health(layers),
            test=self._runs_tests(scope, helm),
            timeout=_last(rollout.timeout for rollout in rollouts) or bare.timeout,
            on_failure=_last(rollout.on_failure for rollout in rollouts) or bare.on_failure,
            preflight=_last(rollout.preflight for rollout in rollouts) or bare.preflight,
            drift=_last(layer.drift for layer in layers) or bare.drift,
            hold=holds.of_layers(scope, resolver),
            top_level_values=sum(entry.layer in layers[:top_count] for entry in given),
            own_release=any(layer.release for layer in layers[top_count:]),
        )

    def _effort(self, *, selected: bool) -> Effort | None:
        """Return the effort for a target's secrets, or None if no values are read at all."""
        wanted = self._demand.values
        return wanted if selected or wanted is None else Effort.WITHHOLD

    def _values_and_patches(self, expansion: Expansion) -> tuple[list[GivenValues], list[Patch]]:
        scope, report = expansion.scope, self._resolver.report
        given: list[GivenValues] = []
        patches: list[Patch] = []
        for layer in scope.layers:
            for spec in layer.values_files:
                found, for_tenant = values_of(spec, expansion), is_for_tenant(spec, layer, scope)
                given += (GivenValues(values, layer, spec.line, for_tenant) for values in found)
            if layer.values:
                origin = report.where(layer.values.line)
                with report.catching():
                    found = expansion.layers(layer.values, origin)
                    given += (GivenValues(values, layer, layer.line, False) for values in found)
            for patch in layer.patches:
                patches += patches_of(patch, expansion)
        self.unused_secrets.note(scope)
        self.lost_values.note(given)
        return given, patches

    def _runs_tests(self, scope: Scope, helm: HelmOptions) -> bool:
        layer = _last(layer for layer in scope.layers if layer.test is not None)
        if layer and layer.test and helm.no_hooks:
            cause = "`test` and `helm.noHooks` do not go together, as a chart's tests are hooks"
            error = ProblemError(cause, "Set one of them to false.")
            self._resolver.report.add(error, layer.line, scope.subject)
        return bool(layer and layer.test)

    def _health(self, layers: Sequence[Layer]) -> HealthPolicy:
        specs = [layer.health for layer in layers if layer.health]
        return self._resolver.once(("health", *specs), lambda: _health_policy(specs))


def _health_policy(specs: Sequence[HealthSpec]) -> HealthPolicy:
    """Merge the `health` of a target's layers. Rules add up, and otherwise the last layer wins."""
    default = HealthPolicy()
    wait, settle = _last(spec.wait for spec in specs), _last(spec.settle for spec in specs)
    return HealthPolicy(
        wait=default.wait if wait is None else wait,
        ignore=_last(spec.ignore for spec in specs) or default.ignore,
        settle=default.settle if settle is None else settle,
        rules=tuple(rule for spec in specs for rule in spec.rules),
    )


def _last(values: Iterable[T | None]) -> T | None:
    """Return the last value that is not None."""
    last = None
    for value in values:
        if value is not None:
            last = value
    return last
