"""Reads an inventory in two steps: all that the files say, then what only clusters can tell."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from fleetdeploy.inventory.assemble import (
    holds,
    ignored_settings,
    namespace_metadata,
    roster,
    settings,
    stack,
)
from fleetdeploy.inventory.assemble.access import identity, listed_twice
from fleetdeploy.inventory.assemble.chart_source import name_in_folder
from fleetdeploy.inventory.assemble.release_settings import ReleaseSettings
from fleetdeploy.inventory.assemble.targets import TargetBuilder
from fleetdeploy.inventory.assemble.wave_checks import CheckBuilder
from fleetdeploy.inventory.includes import read_spec
from fleetdeploy.inventory.parse.errors import MAX_TARGETS, ProblemError, Report
from fleetdeploy.inventory.resolve.demand import EVERYTHING, Demand, Effort
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import InventorySpec, NamespaceSpec
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import Cluster, Inventory, Target, Webhook

LiveNamespaces = Mapping[str, Mapping[str, str]]
"""The labels of each namespace that a cluster has listed, by its name."""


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
    report = Report(str(path))
    resolver = Resolver(path, report)
    with report.catching():
        spec = read_spec(resolver)
        source = Source(path, spec, resolver, demand)
        if not report.failed:
            return source
        raise Unusable(source, *report.error().problems)
    raise report.error()


class Source:
    """An inventory as read from its files. `inventory` completes it with live namespaces."""

    def __init__(
        self, path: Path, spec: InventorySpec, resolver: Resolver, demand: Demand = EVERYTHING
    ) -> None:
        self._spec = spec
        self._resolver = resolver
        self._demand = demand
        self._report = resolver.report
        stack.check_stack(spec, self._report)
        self._releases = ReleaseSettings(spec, resolver, demand)
        self._builder = TargetBuilder(spec, resolver, demand, self._releases)
        self._checks = CheckBuilder(spec, resolver, demand, self._builder.scopes)
        self._members = roster.members(spec, resolver, demand)
        self._base = self._settings(path)
        self._listed = self._listed_targets()
        targets = [target for listed in self._listed.values() for target in listed]
        self._builder.unused_secrets.fetch()
        targets = self._checked(targets)
        self._reach_required_waves(targets)
        self._check_completeness()
        self._checks.prepare(self._base.rollout, targets, self._members)
        for text, line in ignored_settings.warnings(spec, self._base.chart, self._report.file):
            self._report.warn(text, line)

    @property
    def live_queries(self) -> Sequence[tuple[Cluster, str]]:
        """The clusters whose namespaces are those that match a label selector."""
        return [
            (m.cluster, m.live_selector)
            for m in self._members
            if m.cluster and m.live_selector and m.needed
        ]

    @property
    def needs_to_ask(self) -> list[str]:
        """The names of the clusters with live namespaces, even those that cannot be reached."""
        return [m.spec.name for m in self._members if m.live_selector and m.needed]

    @property
    def secrets(self) -> frozenset[str]:
        """The secrets that are known so far. Live namespaces can bring more."""
        return frozenset(self._resolver.secrets - {""})

    @property
    def name(self) -> str | None:
        """The inventory's name, or None if it must come from a chart that is not fetched yet."""
        chart = self._base.chart
        if self._base.name or chart is None:
            return self._base.name
        if chart.name or chart.kind != "folder":
            return chart.name
        return name_in_folder(chart.location)

    @property
    def webhooks(self) -> tuple[Webhook, ...]:
        """The webhooks that the inventory's `notify` lists."""
        return self._base.notify

    def inventory(
        self, live: Mapping[str, LiveNamespaces] | None = None, unknown: Sequence[Target] = ()
    ) -> Inventory:
        """Return the whole inventory, or raise InputError.

        `live` answers the `live_queries`, by cluster name. The `unknown` targets stand for the
        namespaces of clusters that did not answer, and take part in waves.
        """
        live = live or {}
        targets: list[Target] = []
        warnings = []
        for member in self._members:
            name = member.spec.name
            targets += self._listed[name]
            if member.live_selector and name in live:
                with self._report.catching(member.spec.line):
                    targets += self._live_targets(member, live[name], len(targets))
            elif member.live_selector and member.needed:
                which = f"the namespaces that match {member.live_selector}"
                if member.live_labels and member.namespaces:
                    which += " and the listed ones"
                warnings.append(f"{name}: {which} are left out, as the cluster was not asked.")
            elif member.unlisted:
                warnings.append(f"{name}: the namespaces that a command lists are left out.")
        self._builder.unused_secrets.fetch()
        complete = all(m.spec.name in live for m in self._members if m.live_selector or m.unlisted)
        for text, line in self._idle_settings(targets, complete=complete):
            warnings.append(str(Problem(text, None, *self._report.position(line))))
        targets = self._checked(targets)
        rollout = self._checks.with_checks(self._base.rollout, [*targets, *unknown])
        if self._report.failed:
            raise self._report.error()
        return replace(
            self._base,
            targets=tuple(targets),
            rollout=rollout,
            secrets=self.secrets,
            warnings=(*self._report.warnings, *warnings),
            complete=complete,
        )

    def listed_twice(
        self, targets: Sequence[Target], identity_by_cluster: Mapping[str, str]
    ) -> list[Problem]:
        """Return a problem for each pair of entries that list the same namespace of one cluster."""
        positions = {m.spec.name: self._report.position(m.spec.line) for m in self._members}
        return listed_twice(targets, identity_by_cluster, positions)

    def _idle_settings(
        self, targets: Sequence[Target], *, complete: bool
    ) -> Iterator[tuple[str, int]]:
        """Yield the warnings about ineffective settings that depend on the targets, with lines."""
        spec = self._spec
        read_all = complete and self._demand.values is not None
        if read_all or not ignored_settings.expands_files(spec):
            yield from ignored_settings.unread_vars(spec, self._resolver.expandable_files)
        yield from self._builder.lost_values.warnings()
        if complete:
            yield from ignored_settings.unmatched(spec, targets, self._builder.applied)

    def _settings(self, path: Path) -> Inventory:
        spec, resolver = self._spec, self._resolver
        scope = Scope([spec], {})
        with resolver.making(self._demand.webhooks):
            webhooks = tuple(settings.webhooks(spec.notify, resolver, scope))
        return Inventory(
            path.absolute(),
            self._releases.only_chart,
            tuple(member.cluster for member in self._members if member.cluster),
            targets=(),
            name=spec.name,
            state_namespace=spec.state_namespace,
            rollout=settings.rollout(spec.rollout, self._report),
            schedule=spec.schedule,
            notify=webhooks,
            helm=self._releases.top_helm,
            holds=tuple(holds.rules(spec, self._members, resolver)),
        )

    def _reach_required_waves(self, listed: Sequence[Target]) -> None:
        """Resolve access to the unselected clusters whose waves a selected wave requires."""
        if self._report.failed:
            return
        waves, demand = self._base.rollout.waves, self._demand
        for member in roster.required_clusters(self._members, listed, waves, demand):
            # A cluster with live namespaces is not optional: without them, the required wave would
            # seem to have fewer targets than it has.
            effort = demand.clusters if member.live_selector else Effort.TRY
            member.needed = True
            roster.find_access(member, self._resolver, effort)
        clusters = tuple(member.cluster for member in self._members if member.cluster)
        self._base = replace(self._base, clusters=clusters)

    def _listed_targets(self) -> dict[str, list[Target]]:
        """Build the targets that need no cluster's answer, and return them by cluster."""
        # All are counted before any is built, so that too many are refused quickly.
        slots, count = {}, 0
        for member in self._members:
            # If labels come from the live namespaces, even the listed ones cannot be built until
            # the cluster has been asked.
            known = [] if member.live_labels else member.namespaces.values()
            slots[member.spec.name] = self._slots(member, [None, *known], count)
            count += len(slots[member.spec.name])
        targets = {}
        for member in self._members:
            if member.live_selector or not (member.namespaces or self._spec.is_stack):
                self._builder.check_without_targets(member.scope, member.possible_labels)
            targets[member.spec.name] = list(map(self._builder.build, slots[member.spec.name]))
        return targets

    def _slots(
        self, member: roster.Member, namespaces: Sequence[NamespaceSpec | None], count: int
    ) -> list[stack.Slot]:
        """Return the slots of these namespaces. `count` is how many there are already."""
        slots = list(islice(stack.slots(self._spec, member.spec, namespaces), MAX_TARGETS + 1))
        self._report.check_target_count(count + len(slots), member.spec.line)
        return slots

    def _live_targets(
        self, member: roster.Member, found: LiveNamespaces, count: int
    ) -> list[Target]:
        if not found:
            raise ProblemError(
                f"no namespace of {member.spec.name} matches {member.live_selector}",
                "An empty result is never taken to mean that nothing should run. "
                "Check the selector, and the labels of the namespaces.",
            )
        slots = self._slots(member, roster.live_entries(member, found), count)
        return list(map(self._builder.build, slots))

    def _checked(self, targets: Sequence[Target]) -> list[Target]:
        """Check the targets against each other, and return them with their `needs`."""
        identities = {cluster.name: identity(cluster.access) for cluster in self._base.clusters}
        for problem in self.listed_twice(targets, identities):
            error = ProblemError(problem.cause, problem.hint, file=problem.file, line=problem.line)
            self._report.add(error)
        targets = namespace_metadata.joined(self._spec, targets, self._report)
        return stack.linked(self._spec, targets, self._report)

    def _check_completeness(self) -> None:
        spec, report = self._spec, self._report
        if not (spec.gives("chart") or spec.is_stack):
            report.add(ProblemError("`chart` is missing", "Add `chart: ./charts/web`."), spec.line)
        if not spec.gives("clusters", "include"):
            hint = "Add `clusters: [{name: ..., namespaces: [...]}]`."
            report.add(ProblemError("`clusters` is missing", hint), spec.line)
        live = any(member.live_selector or member.unlisted for member in self._members)
        if not (report.failed or live or any(self._listed.values())):
            hint = "List at least one cluster with a namespace."
            report.add(ProblemError("the inventory has no targets", hint), spec.line)
