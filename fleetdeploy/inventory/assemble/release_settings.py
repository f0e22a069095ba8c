"""Works out a target's chart and Helm options from its layers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fleetdeploy.inventory.assemble.chart_source import chart_source
from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.resolve.demand import Effort
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope, lookups
from fleetdeploy.inventory.schema.release_spec import HelmSpec
from fleetdeploy.inventory.schema.sections import Section
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.model.fleet import NO_CHART, ChartSource, HelmOptions


class ReleaseSettings:
    """Resolves the settings of releases. Targets that agree share one object.

    Problems go to the report.
    """

    def __init__(self, spec: InventorySpec, resolver: Resolver) -> None:
        self._spec = spec
        self._top = top = Scope([spec], {})
        self._resolver = resolver
        # A command that renders nothing fetches the chart only for its name, which is the default
        # for `name` and `release`. If both are given, no login is needed.
        needs_no_login = resolver.demand.values is None and spec.name and spec.release
        login = Effort.WITHHOLD if needs_no_login else resolver.demand.chart
        self.only_chart = chart_source(spec.chart, resolver, top, login) if spec.chart else None
        """The top level's `chart`, which is read once for all targets."""
        self.top_helm = _helm_options([spec.helm], resolver, top)
        """The top level's `helm`, which is read once for all targets that add nothing to it."""

    def chart(self, scope: Scope, *, selected: bool) -> tuple[ChartSource, list[Template | None]]:
        """Return a target's chart, and the overrides of its version, of which the last wins."""
        demand = self._resolver.demand
        for layer in reversed(scope.release_layers):
            if layer.chart:
                needed = selected and demand.values is not None
                login = demand.chart if needed else Effort.WITHHOLD
                own = scope if needed else scope.with_effort(Effort.WITHHOLD)
                read = partial(chart_source, layer.chart, self._resolver, own, login)
                source = self._resolver.once((needed, self._cache_key(layer.chart, scope)), read)
                # An earlier `chartVersion` was meant for the chart that this one replaces.
                from_here = scope.layers[scope.layers.index(layer) :]
                return source, [later.chart_version for later in from_here]
        versions = [self._own_version(scope), *(layer.chart_version for layer in scope.layers)]
        return self.only_chart or NO_CHART, versions

    def helm(self, scope: Scope) -> HelmOptions:
        """Return the top level's Helm options, as the release's layers change them."""
        own = [layer.helm for layer in scope.release_layers if layer.helm]
        if not own:
            return self.top_helm
        specs = [self._spec.helm, *own]
        read = partial(_helm_options, specs, self._resolver, scope)
        return self._resolver.once(
            ("helm", *(self._cache_key(spec, scope) for spec in specs)), read
        )

    def _own_version(self, scope: Scope) -> Template | None:
        """Return the top level's `chart.version` if a later layer has changed one of its vars."""
        version = self._spec.chart.version if self._spec.chart else None
        used = version.lookups if version else ()
        at_top = {lookup: self._top.find(lookup) for lookup in used}
        changed = any(old is not None and old != scope.find(name) for name, old in at_top.items())
        return version if changed else None

    def _cache_key(self, section: Section, scope: Scope) -> tuple[object, ...]:
        """Return a cache key that is equal for scopes in which the section resolves alike."""
        used = self._resolver.once(("lookups", section), lambda: list(lookups(section)))
        # A secret's source can itself depend on the target.
        target = scope.subject if any(lookup.root == "secrets" for lookup in used) else None
        # A value that is not a scalar is an error in a setting, so its type is enough for the key.
        values = (str(v) if isinstance(v, str | int) else type(v) for v in map(scope.find, used))
        return section, target, *values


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
