"""Lists an inventory's clusters, and the namespaces in each, before any layer is applied."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from fleetdeploy.inventory import waves
from fleetdeploy.inventory.assemble import namespace_files, stack
from fleetdeploy.inventory.assemble.access import cluster_access
from fleetdeploy.inventory.parse.errors import MAX_TARGETS, ProblemError, Report, describe_line
from fleetdeploy.inventory.resolve.demand import Effort
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import ClusterSpec, InventorySpec, NamespaceSpec
from fleetdeploy.inventory.selection import could_match, could_select, is_known, matches
from fleetdeploy.model.fleet import Cluster, Target, with_any_value, with_cluster
from fleetdeploy.model.options import Selection
from fleetdeploy.model.rollout import Wave
from fleetdeploy.objects import selectors

LiveNamespaces = Mapping[str, Mapping[str, str]]
"""The labels of each namespace that a cluster has listed, by its name."""


@dataclass(slots=True)
class Member:
    """One cluster of the inventory, with what is known of its namespaces."""

    spec: ClusterSpec
    scope: Scope
    cluster: Cluster | None = None
    """None if its access settings have a problem, or need a secret that was not fetched."""
    namespaces: dict[str, NamespaceSpec] = field(default_factory=dict)
    slots: list[stack.Slot] = field(default_factory=list)
    """The slots that are known without asking the cluster."""
    live_selector: str | None = None
    live_labels: tuple[str, ...] = ()
    """The keys of the labels to take from its live namespaces."""
    listing_skipped: bool = False
    """Whether the program that lists its namespaces was skipped."""
    needed: bool = True
    """Whether the command may have to reach it."""

    @property
    def is_asked(self) -> bool:
        """Whether the command asks it for its live namespaces."""
        return bool(self.live_selector) and self.needed

    @property
    def has_unknown_namespaces(self) -> bool:
        """Whether only the cluster, or a program that was skipped, can list its namespaces."""
        return bool(self.live_selector) or self.listing_skipped

    @property
    def varying_labels(self) -> tuple[str, ...]:
        """The label keys that vary among the namespaces built after the cluster has listed them."""
        waiting = self.namespaces.values() if self.live_labels else ()
        return (*self.live_labels, *{key for namespace in waiting for key in namespace.labels})

    @property
    def possible_labels(self) -> dict[str, str]:
        """Its targets' labels before the live namespaces are known, with ANY_VALUE if they vary."""
        return with_any_value(self.scope.labels, self.varying_labels)


def members(top: InventorySpec, resolver: Resolver) -> list[Member]:
    """Return the clusters. Problems go to the report."""
    report = resolver.report
    found: dict[str, Member] = {}
    # Namespaces and then slots are counted first, so that too many are refused quickly.
    count = 0
    for cluster in top.clusters:
        if cluster.name in found:
            first = describe_line(found[cluster.name].spec.line, cluster.line)
            cause = f"the cluster `{cluster.name}` is listed twice"
            hint = f"It is also on {first}. Join the two entries."
            report.add(ProblemError(cause, hint, cluster.line))
        else:
            found[cluster.name] = member = _member(cluster, top, resolver)
            count += len(member.namespaces)
            report.check_target_count(count, cluster.line)
    count = 0
    for member in found.values():
        # If labels come from the live namespaces, even the listed ones must wait for the cluster.
        known = () if member.live_labels else member.namespaces.values()
        tenants = stack.tenant_slots(top, member.spec, known)
        slots = chain(stack.cluster_slots(top, member.spec), tenants)
        member.slots = _within_limit(slots, count, member, report)
        count += len(member.slots)
    for member in found.values():
        member.needed = _is_needed(member, top, resolver.demand.selection)
        effort = resolver.demand.clusters if member.needed else Effort.WITHHOLD
        _find_access(member, resolver, effort)
    return list(found.values())


def live_slots(
    member: Member, found: LiveNamespaces, top: InventorySpec, count: int, report: Report
) -> list[stack.Slot]:
    """Return the slots that had to wait for a cluster's answer. There are `count` others already.

    A namespace that is also listed keeps its entry, whose own labels win over the live ones.
    """
    if not found:
        raise ProblemError(
            f"no namespace of {member.spec.name} matches {member.live_selector}",
            "An empty result is never taken to mean that nothing should run. "
            "Check the selector, and the labels of the namespaces.",
        )
    blank = NamespaceSpec(line=0)
    names = list(member.namespaces) if member.live_labels else []
    names += sorted(found.keys() - member.namespaces.keys())
    entries = []
    for name in names:
        entry, live = member.namespaces.get(name, blank), found.get(name, {})
        labels = {key: live[key] for key in member.live_labels if key in live}
        entries.append(entry.replaced(name=name, labels=labels | entry.labels))
    return _within_limit(stack.tenant_slots(top, member.spec, entries), count, member, report)


def _within_limit(
    slots: Iterable[stack.Slot], count: int, member: Member, report: Report
) -> list[stack.Slot]:
    found = list(islice(slots, MAX_TARGETS + 1))
    report.check_target_count(count + len(found), member.spec.line)
    return found


def _find_access(member: Member, resolver: Resolver, effort: Effort) -> None:
    """Work out how to reach a cluster, and set the member's `cluster` if that succeeds."""
    spec = member.spec
    with resolver.report.catching(spec.line, spec.name):
        access = cluster_access(spec, resolver, member.scope.with_effort(effort))
        member.cluster = Cluster(
            spec.name, access, spec.windows, spec.labels, member.varying_labels
        )


def _member(spec: ClusterSpec, top: InventorySpec, resolver: Resolver) -> Member:
    report = resolver.report
    member = Member(spec, Scope([top, spec], with_cluster(spec.labels, spec.name), spec.name))
    owner = top.namespace_owner(spec)
    all_per_cluster = top.is_stack and all(r.per == "cluster" for r in top.releases.values())
    if not (owner.has_namespaces or all_per_cluster):
        hint = "Add `namespaces: [...]` or `namespacesFrom`, here or at the top level."
        report.add(ProblemError(f"the cluster `{spec.name}` has no namespaces", hint, spec.line))
    entries = list(owner.namespaces)
    if source := owner.namespaces_from:
        member.live_selector = source.selector
        member.live_labels = source.labels if source.selector else ()
        member.listing_skipped = bool(source.command) and not resolver.demand.runs_listings
        if not (source.selector or member.listing_skipped):
            with report.catching(source.line, spec.name):
                entries += namespace_files.read(source, resolver, member.scope)
    for entry in entries:
        if first := member.namespaces.get(entry.name):
            cause = f"the namespace `{entry.name}` is listed twice"
            hint = f"It is also at {report.where(first.line)}. A cluster lists each namespace once."
            report.add(ProblemError(cause, hint, entry.line))
        else:
            member.namespaces[entry.name] = entry
    return member


def _is_needed(member: Member, top: InventorySpec, selection: Selection) -> bool:
    """Tell whether the command may have to reach this cluster."""
    if not selection.narrows:
        return True
    # A wave with a `size` takes a share of the whole fleet, so its members are known only when
    # every cluster has listed its namespaces.
    sized = any(wave.size for wave in top.rollout.waves)
    if member.live_selector and (sized or could_select(member.possible_labels, selection)):
        return True
    return any(matches(slot.target, selection) for slot in member.slots)


def reach_required_waves(
    members: Sequence[Member], listed: Sequence[Target], written: Sequence[Wave], resolver: Resolver
) -> None:
    """Find access to the unselected clusters of the waves that the selection may require.

    `listed` has the targets that are known before any cluster has been asked.
    """
    demand = resolver.demand
    left_out = [member for member in members if not member.needed]
    if not (demand.required_waves and left_out and any(wave.requires for wave in written)):
        return
    assigned = waves.assign(listed, written)
    names = waves.required_by(assigned, {t.id for t in listed if matches(t, demand.selection)})
    # Live namespaces are not known yet. They can fall into any wave, and can change which targets a
    # wave with a `size` takes.
    live = [member for member in members if member.is_asked]
    membership_unknown = bool(live) and any(wave.size for wave in written)
    for member in live:
        names |= set(_may_require(member, written))
    if membership_unknown:
        names = {wave.requires for wave in written if wave.requires}
    required_selectors = [wave.selector for wave in written if wave.name in names]
    clusters = waves.clusters_of(names, assigned, listed)
    if membership_unknown:
        for selector in required_selectors:
            clusters.update(t.cluster for t in listed if selectors.matches(selector, t.labels))
    for member in left_out:
        may_be_in_wave = any(
            could_match(member.possible_labels, selector) for selector in required_selectors
        )
        if (member.live_selector and may_be_in_wave) or member.spec.name in clusters:
            member.needed = True
            # A cluster with live namespaces is not optional: without them, the required wave would
            # seem to have fewer targets than it has.
            _find_access(member, resolver, demand.clusters if member.live_selector else Effort.TRY)


def _may_require(member: Member, written: Sequence[Wave]) -> Iterator[str]:
    """Yield the waves that the live namespaces of this cluster may require."""
    labels = member.possible_labels
    for wave in written:
        if not could_match(labels, wave.selector):
            continue
        if wave.requires:
            yield wave.requires
        terms = selectors.terms(wave.selector)
        if not wave.size and all(is_known(term.key, labels) for term in terms):
            return  # This wave takes all the remaining namespaces.
