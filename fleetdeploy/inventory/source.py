"""Reads an inventory in two steps: all that the files say, then what only clusters can tell."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fleetdeploy.inventory.assemble import (
    holds,
    ignored_settings,
    namespace_metadata,
    roster,
    settings,
    stack,
)
from fleetdeploy.inventory.assemble.access import identity
from fleetdeploy.inventory.assemble.chart_source import name_in_folder
from fleetdeploy.inventory.assemble.roster import LiveNamespaces
from fleetdeploy.inventory.assemble.targets import TargetBuilder
from fleetdeploy.inventory.assemble.wave_checks import CheckBuilder
from fleetdeploy.inventory.includes import read_spec
from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.inventory.resolve.demand import EVERYTHING, Demand
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Cluster, Inventory, Target
from fleetdeploy.model.text import listed


class Unusable(InputError):
    """The inventory has problems, but enough of it was read to notify its webhooks."""

    def __init__(self, source: "Source", *problems: Problem) -> None:
        super().__init__(*problems)
        self.source = source


def read(path: Path, demand: Demand = EVERYTHING) -> "Source":
    """Read an inventory, and check all that needs no cluster.

    Raises InputError with every problem that it finds. Whatever `demand` does not ask for, such as
    the values of unselected targets and the access to their clusters, is left incomplete.
    """
    resolver = Resolver(path, demand)
    report = resolver.report
    with report.catching():
        source = Source(read_spec(resolver), resolver)
        if not report.failed:
            return source
        raise Unusable(source, *report.error().problems)
    raise report.error()


class Source:
    """An inventory as read from its files. `inventory` completes it with live namespaces."""

    def __init__(self, spec: InventorySpec, resolver: Resolver) -> None:
        self._spec = spec
        self._resolver = resolver
        self._report = report = resolver.report
        stack.check_stack(spec, report)
        self._members = members = roster.members(spec, resolver)
        self.webhooks = tuple(settings.webhooks(spec, resolver))
        self._builder = builder = TargetBuilder(spec, resolver)
        self._rollout = settings.rollout(spec.rollout, report)
        self._holds = tuple(holds.rules(spec, members, resolver))
        for member in members:
            if member.live_selector or not (member.namespaces or spec.is_stack):
                builder.read_ahead(member)
        self._listed_targets = builder.build([slot for member in members for slot in member.slots])
        targets = self._cross_checked(self._listed_targets)
        if not report.failed:
            roster.reach_required_waves(members, targets, self._rollout.waves, resolver)
        self._check_required_keys()
        self._checks = CheckBuilder(spec, resolver, builder.scopes)
        self._checks.prepare(self._rollout, targets, members)
        for text, line in ignored_settings.warnings(spec, builder.releases.only_chart):
            report.warn(text, line)

    @property
    def live_queries(self) -> Sequence[tuple[Cluster, str]]:
        """The clusters whose namespaces are those that match a label selector."""
        asked = (member for member in self._members if member.is_asked)
        return [(member.cluster, str(member.live_selector)) for member in asked if member.cluster]

    @property
    def live_clusters(self) -> list[str]:
        """The names of the clusters with live namespaces, even those that cannot be reached."""
        return [member.spec.name for member in self._members if member.is_asked]

    @property
    def secrets(self) -> frozenset[str]:
        """The secrets that are known so far. Live namespaces can bring more."""
        return frozenset(self._resolver.secrets - {""})

    @property
    def name(self) -> str | None:
        """The inventory's name, or None if it must come from a chart that is not fetched yet."""
        chart = self._builder.releases.only_chart
        if self._spec.name or chart is None:
            return self._spec.name
        return name_in_folder(chart.location) if chart.kind == "folder" else chart.name

    def inventory(
        self, live: Mapping[str, LiveNamespaces] | None = None, unknown: Sequence[Target] = ()
    ) -> Inventory:
        """Return the whole inventory, or raise InputError.

        `live` answers the `live_queries`, by cluster name. The `unknown` targets stand for the
        namespaces of clusters that did not answer, and take part in waves.
        """
        spec, report, live = self._spec, self._report, live or {}
        slots: list[stack.Slot] = []
        warnings = []
        for member in self._members:
            name = member.spec.name
            if member.live_selector and name in live:
                count = len(self._listed_targets) + len(slots)
                with report.catching(member.spec.line):
                    slots += roster.live_slots(member, live[name], spec, count, report)
            elif member.is_asked:
                which = f"the namespaces that match {member.live_selector}"
                if member.live_labels and member.namespaces:
                    which += " and the listed ones"
                warnings.append(f"{name}: {which} are left out, as the cluster was not asked.")
            elif member.listing_skipped:
                warnings.append(f"{name}: the namespaces that a command lists are left out.")
        order = {member.spec.name: number for number, member in enumerate(self._members)}
        targets = sorted(
            self._listed_targets + self._builder.build(slots), key=lambda t: order[t.cluster]
        )
        complete = all(m.spec.name in live for m in self._members if m.has_unknown_namespaces)
        for text, line in self._ineffective_settings(targets, complete=complete):
            warnings.append(report.located(text, line))
        targets = self._cross_checked(targets)
        rollout = self._checks.with_checks(self._rollout, [*targets, *unknown])
        if report.failed:
            raise report.error()
        return Inventory(
            path=self._resolver.inventory.absolute(),
            chart=self._builder.releases.only_chart,
            clusters=tuple(member.cluster for member in self._members if member.cluster),
            targets=tuple(targets),
            name=spec.name,
            state_namespace=spec.state_namespace,
            rollout=rollout,
            schedule=spec.schedule,
            notify=self.webhooks,
            helm=self._builder.releases.top_helm,
            secrets=self.secrets,
            warnings=(*report.warnings, *warnings),
            holds=self._holds,
            complete=complete,
        )

    def listed_twice(
        self, targets: Sequence[Target], identity_by_cluster: Mapping[str, str]
    ) -> list[Problem]:
        """Return a problem for each pair of entries that list the same namespace of one cluster.

        A cluster without an identity is not compared.
        """
        errors = self._repeated_namespaces(targets, identity_by_cluster)
        return [Problem(e.cause, e.hint, *self._report.position(e.line)) for e in errors]

    def _repeated_namespaces(
        self, targets: Sequence[Target], identity_by_cluster: Mapping[str, str]
    ) -> Iterator[ProblemError]:
        firsts: dict[tuple[str, str, str | None], str] = {}
        repeated: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for target in targets:
            if target.cluster in identity_by_cluster:
                key = identity_by_cluster[target.cluster], target.namespace, target.key
                first = firsts.setdefault(key, target.cluster)
                if first != target.cluster:
                    repeated[first, target.cluster][target.namespace] = None
        lines = {member.spec.name: member.spec.line for member in self._members}
        for (first, second), names in repeated.items():
            yield ProblemError(
                f"{first} and {second} are the same cluster, and both list {listed(list(names))}",
                "List each namespace once, "
                "or check the context and the server of the two clusters.",
                lines[second],
            )

    def _ineffective_settings(
        self, targets: Sequence[Target], *, complete: bool
    ) -> Iterator[tuple[str, int]]:
        """Yield a warning, with its line, for each setting that has no effect on these targets."""
        spec = self._spec
        read_all = complete and self._resolver.demand.values is not None
        if read_all or not ignored_settings.expands_files(spec):
            yield from ignored_settings.unread_vars(spec, self._resolver.expandable_files)
        yield from self._builder.lost_values.warnings()
        if complete:
            applied = {layer for scope in self._builder.scopes.values() for layer in scope.layers}
            yield from ignored_settings.unmatched(spec, targets, applied)

    def _cross_checked(self, targets: Sequence[Target]) -> list[Target]:
        """Check the targets against each other, and return them with their `needs`."""
        identities = {m.spec.name: identity(m.cluster.access) for m in self._members if m.cluster}
        for error in self._repeated_namespaces(targets, identities):
            self._report.add(error)
        targets = namespace_metadata.joined(self._spec, targets, self._report)
        return stack.linked(self._spec, targets, self._report)

    def _check_required_keys(self) -> None:
        spec, report = self._spec, self._report
        if not (spec.gives("chart") or spec.is_stack):
            report.add(ProblemError("`chart` is missing", "Add `chart: ./charts/web`.", spec.line))
        if not spec.gives("clusters", "include"):
            hint = "Add `clusters: [{name: ..., namespaces: [...]}]`."
            report.add(ProblemError("`clusters` is missing", hint, spec.line))
        may_get_more = any(member.has_unknown_namespaces for member in self._members)
        if not (report.failed or may_get_more or self._listed_targets):
            hint = "List at least one cluster with a namespace."
            report.add(ProblemError("the inventory has no targets", hint, spec.line))
