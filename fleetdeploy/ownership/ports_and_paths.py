"""Finds the node ports and Ingress paths that more than one release asks for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import Json, Manifest, Resource
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.status import Status
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.manifests import metadata
from fleetdeploy.ownership.conflicts import Claim, Claimant, Clash, Ownership, sole_owner

SERVICES = Resource("", "v1", "Service", "services", True)

PORT_ADVICE = (
    "Give each target a port of its own, or leave `nodePort` out so that the cluster chooses."
)
_ALLOCATED = re.compile(r"(\d+): provided port is already allocated")

_INGRESS = ("networking.k8s.io", "Ingress")


def ports_asked_for(manifests: Iterable[Manifest]) -> set[int]:
    """Return the node ports that the Services among these objects ask for."""
    services = (m for m in manifests if m.ref.group_kind == SERVICES.group_kind)
    return {port for service in services for port in _ports(service.body)}


def port_clashes(claimants: Sequence[Claimant], live_services: Iterable[Json]) -> Iterator[Clash]:
    """Yield a clash for each node port that is taken, or that several Services ask for."""
    claims: dict[int, dict[str, Claim]] = defaultdict(dict)
    for claimant in sorted(claimants, key=lambda candidate: candidate.id):
        for manifest in claimant.contents.objects:
            for port in ports_asked_for([manifest]):
                claims[port].setdefault(claimant.id, Claim(claimant, manifest, Ownership.SOLE))
    holders = {port: service for service in live_services for port in _ports(service)}
    for port, by_target in sorted(claims.items()):
        wanting, holder = tuple(by_target.values()), holders.get(port)
        owner = None if holder is None else sole_owner(holder)
        ref, services = wanting[0].manifest.ref, {claim.manifest.ref for claim in wanting}
        if holder:
            held_by = SERVICES.ref_of(holder)
            # A release may be moving the port between its own Services. The dry run judges that.
            own = owner == str(wanting[0].claimant.release) or held_by == ref
            if own and len(services) == 1:
                continue
            message = f"the node port {port} is taken by {held_by.with_namespace}"
        elif len(services) > 1:
            message = f"the node port {port} is claimed by {len(wanting)} targets"
        else:
            continue
        yield Clash(ref, wanting, message, owner, port=port)


def port_refused(manifest: Manifest, status: Status, own: Iterable[Manifest]) -> Failure | None:
    """Return a failure if a dry run was refused because another Service has the node port.

    Not every user may list Services, so this can be the only sign of the clash.
    """
    found = (_ALLOCATED.search(cause.message) for cause in status.causes)
    if taken := {int(match[1]) for match in found if match} - ports_asked_for(own):
        message = f"{manifest.ref}: the node port {min(taken)} is taken by another Service"
        return Failure(Reason.CONFLICT, message, PORT_ADVICE, manifest.ref)
    return None


def _ports(service: Json) -> set[int]:
    spec = section(service, "spec")
    if spec.get("type") not in ("NodePort", "LoadBalancer"):
        return set()
    ports = [port.get("nodePort") for port in mappings(spec.get("ports"))]
    return {p for p in (*ports, spec.get("healthCheckNodePort")) if isinstance(p, int) and p > 0}


def ingress_warnings(claimants: Sequence[Claimant]) -> dict[str, list[str]]:
    """Return, by target, a warning for each host and path that others on its cluster claim too.

    Every target gets the same wording, so that the plan shows the warning only once.
    """
    routes: dict[tuple[str, str], set[str]] = defaultdict(set)
    for claimant in claimants:
        for manifest in claimant.contents.objects:
            for route in _routes(manifest):
                routes[route].add(claimant.id)
    found: dict[str, list[str]] = defaultdict(list)
    for (_, address), targets in routes.items():
        if len(targets) > 1:
            claim = f"the Ingresses of {len(targets)} targets claim {address}"
            for target in targets:
                found[target].append(f"{claim}, and only one may get its requests")
    return found


def _routes(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """Yield an Ingress's addresses with its class, since two controllers do not compete."""
    if manifest.ref.group_kind != _INGRESS:
        return
    spec = section(manifest.body, "spec")
    annotated = metadata(manifest.body, "annotations").get("kubernetes.io/ingress.class")
    ingress_class = str(spec.get("ingressClassName") or annotated or "")
    for rule in mappings(spec.get("rules")):
        for path in mappings(section(rule, "http").get("paths")):
            yield ingress_class, f"{rule.get('host') or '*'}{path.get('path') or '/'}"
