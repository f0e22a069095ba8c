"""Works out a target's chart, Helm options and shared objects from its layers."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Literal

from fleetdeploy.inventory.assemble.chart_source import chart_source
from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.resolve.demand import Demand, Effort
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope, lookups
from fleetdeploy.inventory.schema.release_spec import HelmSpec, ReleaseLayer
from fleetdeploy.inventory.schema.sections import Section
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.model.fleet import ChartSource, HelmOptions, ObjectPattern

_NO_CHART = ChartSource("folder", "")


class ReleaseSettings:
    """Resolves the settings of releases. Targets that agree share one object.

    Problems go to the report.
    """

    def __init__(self, spec: InventorySpec, resolver: Resolver, demand: Demand) -> None:
        self._spec = spec
        self._top = Scope([spec], {})
        self._resolver = resolver
        self._demand = demand

    @cached_property
    def only_chart(self) -> ChartSource | None:
        """The top level's `chart`, which is read once for all targets."""
        spec, demand = self._spec, self._demand
        # A command that renders nothing fetches the chart only for its name, which is the default
        # for `name` and `release`. If both are given, no login is needed.
        named = demand.values is None and spec.name and spec.release
        login = Effort.WITHHOLD if named else demand.chart
        return chart_source(spec.chart, self._resolver, self._top, login) if spec.chart else None

    @cached_property
    def top_helm(self) -> HelmOptions:
        """The top level's `helm`, which is read once for all targets that add nothing to it."""
        return _helm_options([self._spec.helm], self._resolver, self._top)

    def chart(self, scope: Scope, *, selected: bool) -> tuple[ChartSource, list[Template | None]]:
        """Return a target's chart, and the overrides of its version, of which the last wins."""
        for layer in reversed(_of_release(scope)):
            if layer.chart:
                needed = selected and self._demand.values is not None
                login = self._demand.chart if needed else Effort.WITHHOLD
                read = partial(chart_source, layer.chart, self._resolver, scope, login)
                with self._resolver.making(None if needed else Effort.WITHHOLD):
                    source = self._resolver.once((needed, self._key(layer.chart, scope)), read)
                # An earlier `chartVersion` was meant for the chart that this one replaces.
                from_here = scope.layers[scope.layers.index(layer) :]
                return source, [later.chart_version for later in from_here]
        versions = [self._own_version(scope), *(layer.chart_version for layer in scope.layers)]
        return self.only_chart or _NO_CHART, versions

    def helm(self, scope: Scope) -> HelmOptions:
        """Return the top level's Helm options, as the release's layers change them."""
        own = [layer.helm for layer in _of_release(scope) if layer.helm]
        if not own:
            return self.top_helm
        specs = [self._spec.helm, *own]
        read = partial(_helm_options, specs, self._resolver, scope)
        return self._resolver.once(("helm", *(self._key(spec, scope) for spec in specs)), read)

    def shared(self, scope: Scope) -> tuple[ObjectPattern, ...]:
        """Return the top level's shared objects, and those that the release adds."""
        shared = self._spec.shared
        for layer in _of_release(scope):
            shared += layer.shared
        return shared

    def hooks(self, scope: Scope) -> Literal["immediate", "after-ready"]:
        """Return when the release's post hooks run."""
        general = self._spec.rollout.hooks
        return next((layer.hooks for layer in reversed(_of_release(scope)) if layer.hooks), general)

    def _own_version(self, scope: Scope) -> Template | None:
        """Return the top level's `chart.version` if a later layer has changed one of its vars."""
        version = self._spec.chart.version if self._spec.chart else None
        used = version.lookups if version else ()
        changed = any(self._top.find(lookup) not in (None, scope.find(lookup)) for lookup in used)
        return version if changed else None

    def _key(self, section: Section, scope: Scope) -> tuple[object, ...]:
        """Return a cache key that is equal for scopes in which the section resolves alike."""
        used = self._resolver.once(("lookups", section), lambda: list(lookups(section)))
        # A secret's source can itself depend on the target.
        own = scope.subject if any(lookup.root == "secrets" for lookup in used) else None
        # A setting takes only a scalar. Any other value is an error, so its type is enough for the
        # key.
        values = (str(v) if isinstance(v, str | int) else type(v) for v in map(scope.find, used))
        return section, own, *values


def _of_release(scope: Scope) -> list[ReleaseLayer]:
    return [layer for layer in scope.layers if isinstance(layer, ReleaseLayer)]


def _helm_options(specs: Sequence[HelmSpec], resolver: Resolver, scope: Scope) -> HelmOptions:
    """Return the Helm options of these layers. A later one replaces the keys that it gives."""
    given: dict[str, Any] = {}
    for spec in specs:
        # `skipCrds: true` means `crds: skip`, and `skipCrds: false` undoes an earlier skip.
        if spec.gives("skip_crds") and (spec.skip_crds or given.get("crds") == "skip"):
            given["crds"] = "skip" if spec.skip_crds else "create"
        given |= spec.given
    given.pop("skip_crds", None)
    binary = _command([given["binary"]] if given.get("binary") else [], resolver, scope)
    given["binary"] = binary[0] if binary else None
    given["post_renderer"] = _command(given.get("post_renderer", ()), resolver, scope)
    return HelmOptions(**given)


def _command(templates: Sequence[Template], resolver: Resolver, scope: Scope) -> tuple[str, ...]:
    with resolver.report.catching():
        words = [resolver.word(template, scope) for template in templates]
        # As in a shell, a program without a slash is looked up on PATH.
        if words and "/" in words[0]:
            words[0] = str(resolver.locate(words[0], templates[0].line)[0])
        return tuple(words)
    return ()
