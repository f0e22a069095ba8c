"""Applies the layers to make a target. Targets with equal settings share the same objects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from fleetdeploy.inventory.assemble import holds, namespace_metadata
from fleetdeploy.inventory.assemble.lost_values import GivenValues, LostValues, is_for_tenant
from fleetdeploy.inventory.assemble.release_settings import ReleaseSettings
from fleetdeploy.inventory.assemble.selector_index import SelectorIndex, cluster_part
from fleetdeploy.inventory.assemble.stack import Slot, of_releases, with_releases
from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.errors import Consequence, ProblemError
from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.parse.inline_values import InlineValues
from fleetdeploy.inventory.resolve.demand import Demand, Effort
from fleetdeploy.inventory.resolve.early_secrets import UnusedSecrets, fetch_ahead
from fleetdeploy.inventory.resolve.expansion import Expansion
from fleetdeploy.inventory.resolve.file_entries import expandable, patches_of, values_of
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope, is_fixed, secret_names
from fleetdeploy.inventory.schema.layer_spec import Layer
from fleetdeploy.inventory.schema.spec import InventorySpec, OverrideSpec
from fleetdeploy.inventory.selection import could_match
from fleetdeploy.model.fleet import HealthPolicy, HelmOptions, Patch, Target

T = TypeVar("T")


class TargetBuilder:
    """Builds targets. Problems go to the report, and leave the target incomplete."""

    def __init__(
        self, spec: InventorySpec, resolver: Resolver, demand: Demand, releases: ReleaseSettings
    ) -> None:
        self._spec = spec
        self._releases = releases
        self._demand = demand
        self._resolver = resolver
        self._catching = resolver.report.catching
        self._overrides = SelectorIndex((layer.selector, layer) for layer in spec.overrides)
        self.unused_secrets = UnusedSecrets(spec, resolver)
        self.lost_values = LostValues(spec)
        self.applied: set[Layer] = set()
        """The layers that apply to at least one target."""
        self.scopes: dict[str, Scope] = {}
        """The scope of each target that has been built, by target id."""

    def build(self, slot: Slot) -> Target:
        """Return the slot's target, with all of its layers applied."""
        bare = slot.target
        layers = slot.layers(self._spec, self._overrides.matching(bare.labels))
        scope = self.scopes[bare.id] = Scope(layers, bare.labels, bare.id)
        selected = self._demand.takes(bare)
        self.applied.update(layers)
        # Keep what can be resolved of an unselected target's values, because a wave's `requires`
        # needs to know them.
        expansion = Expansion(self._resolver, scope, partly=not selected)
        given, patches = self._values_and_patches(expansion, selected=selected)
        rollouts = [layer.rollout for layer in layers if layer.rollout]
        # In a stack, the top level is followed by its entry under `releases`.
        top_count = 2 if bare.key else 1
        name = self._name((layer.release for layer in layers), names.RELEASE, scope)
        chart, versions = self._releases.chart(scope, selected=selected)
        helm = self._releases.helm(scope)
        return replace(
            bare,
            release=name or bare.key,
            chart=chart,
            chart_version=self._name(versions, names.VERSION, scope),
            helm=helm,
            shared=self._releases.shared(scope),
            hooks=self._releases.hooks(scope),
            namespace_metadata=namespace_metadata.of_layers(scope, self._resolver),
            values=tuple(entry.values for entry in given),
            patches=tuple(patches),
            common_texts=expansion.common_texts(own=Scope(layers[top_count:], {})),
            health=self._health(layers),
            test=self._test(scope, helm),
            timeout=_last(rollout.timeout for rollout in rollouts) or bare.timeout,
            on_failure=_last(rollout.on_failure for rollout in rollouts) or bare.on_failure,
            preflight=_last(rollout.preflight for rollout in rollouts) or bare.preflight,
            drift=_last(layer.drift for layer in layers) or bare.drift,
            hold=holds.of_layers(scope, self._resolver),
            top_level_values=sum(entry.layer in layers[:top_count] for entry in given),
            own_release=any(layer.release for layer in layers[top_count:]),
        )

    def check_without_targets(self, scope: Scope, labels: Mapping[str, str]) -> None:
        """Fetch the secrets and read the values files of a cluster that has no targets yet.

        This cannot wait until the namespaces are known, because a secret's command may need the
        terminal.
        """
        selected = self._demand.could_take(labels)
        effort = self._effort(selected=selected)
        if effort is None:
            return
        candidates = self._overrides_by_cluster.matching(labels)
        overrides = [layer for layer in candidates if could_match(labels, layer.selector)]
        chosen = self._demand.selection.releases
        key_lists = [
            [key]
            for key, release in self._spec.releases.items()
            if release.per != "cluster"
            and (not chosen or key in chosen)
            and could_match(labels, release.selector)
        ]
        for keys in key_lists if self._spec.is_stack else [[]]:
            own = replace(scope, layers=with_releases(scope.layers, keys))
            charts = [layer.chart for layer in of_releases(scope.layers, keys) if layer.chart]
            if charts and is_fixed(charts[-1], own):
                self._releases.chart(own, selected=selected)
            self.unused_secrets.note(own, effort)
            with self._resolver.making(effort):
                self._read_ahead(own, with_releases(overrides, keys), selected=selected)

    @cached_property
    def _overrides_by_cluster(self) -> SelectorIndex[OverrideSpec]:
        return SelectorIndex(
            (cluster_part(layer.selector), layer) for layer in self._spec.overrides
        )

    def _read_ahead(self, scope: Scope, overrides: Sequence[Layer], *, selected: bool) -> None:
        for layer in (*scope.layers, *overrides):
            documents = [layer.values, layer.patches, *self._expandable_files(layer, scope)]
            fetch_ahead(secret_names(documents), self._resolver, scope)
        expansion = Expansion(self._resolver, scope)
        for layer in scope.layers:
            for spec in layer.values_files:
                if is_fixed(spec) and not spec.expand:
                    values_of(spec, expansion, generate=selected and self._demand.generated)

    def _expandable_files(self, layer: Layer, scope: Scope) -> Iterator[InlineValues]:
        for spec in layer.file_entries:
            if spec.expand and spec.name and is_fixed(spec.name):
                # The layer may turn out to have no target, and then a missing file does no harm.
                with suppress(ProblemError, Consequence):
                    for name in self._resolver.matches(spec.name, scope):
                        yield expandable(spec, name, self._resolver)

    def _effort(self, *, selected: bool) -> Effort | None:
        wanted = self._demand.values
        return wanted if selected or wanted is None else Effort.WITHHOLD

    def _values_and_patches(
        self, expansion: Expansion, *, selected: bool
    ) -> tuple[list[GivenValues], list[Patch]]:
        scope = expansion.scope
        given: list[GivenValues] = []
        patches: list[Patch] = []
        effort = self._effort(selected=selected)
        if effort is None:
            return given, patches
        self.unused_secrets.note(scope, effort)
        with self._resolver.making(effort):
            for layer in scope.layers:
                given += self._values(layer, expansion, selected=selected)
                for spec in layer.patches:
                    patches += patches_of(spec, expansion)
        self.lost_values.note(given)
        return given, patches

    def _values(self, layer: Layer, expansion: Expansion, *, selected: bool) -> list[GivenValues]:
        given: list[GivenValues] = []
        for spec in layer.values_files:
            found = values_of(spec, expansion, generate=selected and self._demand.generated)
            for_tenant = is_for_tenant(spec, layer, expansion.scope)
            given += (GivenValues(values, layer, spec.line, for_tenant) for values in found)
        if layer.values:
            origin = "{}:{}".format(*self._resolver.report.position(layer.values.line))
            with self._catching():
                found = expansion.layers(layer.values, origin)
                given += (GivenValues(values, layer, layer.line, False) for values in found)
        return given

    def _name(
        self, given: Iterable[Template | None], rule: names.NameRule, scope: Scope
    ) -> str | None:
        if template := _last(given):
            with self._catching(template.line, scope.subject, template):
                return rule.check(self._resolver.public(template, scope))
        return None

    def _test(self, scope: Scope, helm: HelmOptions) -> bool:
        layer = _last(layer for layer in scope.layers if layer.test is not None)
        if layer and layer.test and helm.no_hooks:
            cause = "`test` and `helm.noHooks` do not go together, as a chart's tests are hooks"
            error = ProblemError(cause, "Set one of them to false.")
            self._resolver.report.add(error, layer.line, scope.subject)
        return bool(layer and layer.test)

    def _health(self, layers: Sequence[Layer]) -> HealthPolicy:
        specs = [layer.health for layer in layers if layer.health]
        return self._resolver.once(
            ("health", *specs),
            lambda: HealthPolicy(
                wait=_last(spec.wait for spec in specs) is not False,
                ignore=_last(spec.ignore for spec in specs) or (),
                settle=_last([HealthPolicy().settle, *(spec.settle for spec in specs)]) or 0,
                rules=tuple(rule for spec in specs for rule in spec.rules),
            ),
        )


def _last(values: Iterable[T | None]) -> T | None:
    """Return the last value that is not None."""
    last = None
    for value in values:
        if value is not None:
            last = value
    return last
