"""Lists an inventory's clusters, and the namespaces in each, before any layer is applied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fleetdeploy.inventory import waves
from fleetdeploy.inventory.assemble import namespace_files, stack
from fleetdeploy.inventory.assemble.access import cluster_access
from fleetdeploy.inventory.parse.errors import ProblemError, Report, file_of, mention
from fleetdeploy.inventory.resolve.demand import Demand, Effort
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.spec import (
    ClusterSpec,
    InventorySpec,
    NamespaceOwner,
    NamespaceSpec,
)
from fleetdeploy.inventory.selection import could_match, is_known
from fleetdeploy.model.fleet import ANY_VALUE, Cluster, Target
from fleetdeploy.model.rollout import Wave
from fleetdeploy.objects import selectors


@dataclass(slots=True)
class Member:
    """One cluster of the inventory, with what is known of its namespaces."""

    spec: ClusterSpec
    scope: Scope
    cluster: Cluster | None = None
    """None if its access settings have a problem, or need a secret that was not fetched."""
    namespaces: dict[str, NamespaceSpec] = field(default_factory=dict)
    live_selector: str | None = None
    live_labels: tuple[str, ...] = ()
    """The keys of the labels to take from its live namespaces."""
    unlisted: bool = False
    """Whether the program that lists its namespaces was skipped."""
    needed: bool = True
    """Whether the command may have to reach it."""

    @property
    def open_labels(self) -> tuple[str, ...]:
        """The label keys that vary among the namespaces built after the cluster has listed them."""
        waiting = self.namespaces.values() if self.live_labels else ()
        return (*self.live_labels, *{key for namespace in waiting for key in namespace.labels})

    @property
    def possible_labels(self) -> dict[str, str]:
        """Its targets' labels before the live namespaces are known, with ANY_VALUE if they vary."""
        return {**self.scope.labels, **dict.fromkeys(self.open_labels, ANY_VALUE)}


def members(spec: InventorySpec, resolver: Resolver, demand: Demand) -> list[Member]:
    """Return the clusters. Problems go to the report."""
    found: dict[str, Member] = {}
    count = 0
    for cluster in spec.clusters:
        if cluster.name in found:
            first = mention(found[cluster.name].spec.line, cluster.line, resolver.report.file)
            hint = f"It is also on {first}. Join the two entries."
            error = ProblemError(f"the cluster `{cluster.name}` is listed twice", hint)
            resolver.report.add(error, cluster.line)
            continue
        found[cluster.name] = member = _member(cluster, spec, resolver, demand)
        member.needed = _is_needed(member, spec, demand)
        effort = demand.clusters if member.needed else Effort.WITHHOLD
        find_access(member, resolver, effort)
        count += len(member.namespaces)
        resolver.report.check_target_count(count, cluster.line)
    return list(found.values())


def find_access(member: Member, resolver: Resolver, effort: Effort) -> None:
    """Work out how to reach a cluster, and set the member's `cluster` if that succeeds."""
    spec = member.spec
    with resolver.report.catching(spec.line, spec.name), resolver.making(effort):
        access = cluster_access(spec, resolver, member.scope)
        member.cluster = Cluster(spec.name, access, spec.windows, spec.labels, member.open_labels)


def _member(spec: ClusterSpec, top: InventorySpec, resolver: Resolver, demand: Demand) -> Member:
    report = resolver.report
    member = Member(spec, Scope([top, spec], {**spec.labels, "cluster": spec.name}, spec.name))
    owner: NamespaceOwner = spec if spec.names_namespaces else top
    needs_none = top.is_stack and all(release.per == "cluster" for release in top.releases.values())
    if not (owner.names_namespaces or needs_none):
        hint = "Add `namespaces: [...]` or `namespacesFrom`, here or at the top level."
        report.add(ProblemError(f"the cluster `{spec.name}` has no namespaces", hint), spec.line)
    listed = [(file_of(entry.line, report.file), entry) for entry in owner.namespaces]
    if source := owner.namespaces_from:
        member.live_selector = source.selector
        member.live_labels = source.labels if source.selector else ()
        member.unlisted = bool(source.command) and not demand.listed
        if not (source.selector or member.unlisted):
            with report.catching(source.line, spec.name):
                name, entries = namespace_files.read(source, resolver, member.scope)
                listed += ((name, entry) for entry in entries)
    member.namespaces = {namespace.name: namespace for namespace in _unique(listed, report)}
    return member


def live_entries(member: Member, found: Mapping[str, Mapping[str, str]]) -> list[NamespaceSpec]:
    """Return an entry for each namespace that could not be built until the cluster was asked.

    A namespace that is also listed keeps its entry, whose own labels win over the live ones.
    """
    blank = NamespaceSpec(line=0)
    names = list(member.namespaces) if member.live_labels else []
    names += sorted(found.keys() - member.namespaces.keys())
    entries = []
    for name in names:
        entry, live = member.namespaces.get(name, blank), found.get(name, {})
        labels = {key: live[key] for key in member.live_labels if key in live}
        entries.append(entry.replaced(name=name, labels=labels | entry.labels))
    return entries


def _is_needed(member: Member, top: InventorySpec, demand: Demand) -> bool:
    """Tell whether the command may have to reach this cluster."""
    if not demand.selection.narrows:
        return True
    # A wave with a `size` takes a share of the whole fleet, so its members are known only when
    # every cluster has listed its namespaces.
    sized = any(wave.size for wave in top.rollout.waves)
    if member.live_selector and (sized or demand.could_take(member.possible_labels)):
        return True
    slots = stack.slots(top, member.spec, [None, *member.namespaces.values()])
    return any(demand.takes(slot.target) for slot in slots)


def _unique(listed: Sequence[tuple[str, NamespaceSpec]], report: Report) -> Iterator[NamespaceSpec]:
    positions: dict[str, tuple[str, int]] = {}
    for file, namespace in listed:
        if first := positions.get(namespace.name):
            hint = f"It is also at {first[0]}:{first[1]}. A cluster lists each namespace once."
            cause = f"the namespace `{namespace.name}` is listed twice"
            report.add(ProblemError(cause, hint, file=file, line=namespace.line))
        else:
            positions[namespace.name] = file, namespace.line
            yield namespace


def required_clusters(
    members: Sequence[Member], listed: Sequence[Target], written: Sequence[Wave], demand: Demand
) -> Iterator[Member]:
    """Yield the unselected clusters that may have targets in a wave that the selection requires.

    `listed` has the targets that are known before any cluster has been asked.
    """
    left_out = [member for member in members if not member.needed]
    if not (demand.required_waves and left_out and any(wave.requires for wave in written)):
        return
    assigned = waves.assign(listed, written)
    names = waves.required_by(assigned, {t.id for t in listed if demand.takes(t)})
    # Live namespaces are not known yet. They can fall into any wave, and can change which targets a
    # wave with a `size` takes.
    live = [member for member in members if member.live_selector and member.needed]
    shifting = bool(live) and any(wave.size for wave in written)
    for member in live:
        names |= set(_may_require(member, written))
    if shifting:
        names = {wave.requires for wave in written if wave.requires}
    chosen = [wave.selector for wave in written if wave.name in names]

    def may_be_in(target: Target) -> bool:
        return any(selectors.matches(text, target.labels) for text in chosen)

    clusters = waves.clusters_of(names, assigned, listed)
    clusters.update(target.cluster for target in listed if shifting and may_be_in(target))
    for member in left_out:
        fits = any(could_match(member.possible_labels, selector) for selector in chosen)
        if (member.live_selector and fits) or member.spec.name in clusters:
            yield member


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
