"""Says what the status of common kinds means, according to their operators' source.

A kind is listed only if the conditions `Ready`, `Available`, `Reconciling` and `Stalled` are not
enough to judge it. They are enough for Flux, Knative, External Secrets and cert-manager's issuers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from fleetdeploy.health.custom.conditions import conditions_in, conditions_of
from fleetdeploy.health.custom.suggested_rules import rule_hint
from fleetdeploy.health.states import UNOBSERVED, Readiness, behind, failed, progressing, worst
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import explanation, mappings, section
from fleetdeploy.objects.manifests import group_kind

Globs = Sequence[str]
Criterion = Callable[[Json], Iterator[Readiness]]

OBSERVES_ONLY_SUCCESS = {("rabbitmq.com", "RabbitmqCluster")}
"""Kinds whose `observedGeneration` stays at its old value when the operator refuses a change."""


@dataclass(frozen=True, slots=True)
class Conditions:
    """Judges by conditions, each written as `Type`, or as `Type/Reason` with a glob."""

    needed: Globs = ()
    """Conditions that must be present and true."""
    wanted: Globs = ()
    """Conditions that must be true if they are present."""
    busy: Globs = ()
    """Conditions that mean work in progress while they are true."""
    bad: Globs = ()
    """Conditions that mean a failure while they are true."""
    final: Globs = ()
    """The failing conditions after which the operator does not try again."""
    within: str | None = None
    """A list in the status whose entries have the conditions, such as a Gateway's listeners."""

    def __call__(self, live: Json) -> Iterator[Readiness]:
        status = section(live, "status")
        for part in mappings(status.get(self.within)) if self.within else [status]:
            found = conditions_in(part.get("conditions"))
            for condition in found.values():
                name = f"{condition.type}/{condition.reason}"
                required = _among(name, (*self.needed, *self.wanted))
                if behind(live, condition.body):
                    if required:
                        yield UNOBSERVED
                elif condition.true and _among(name, self.busy):
                    yield progressing(str(condition))
                elif condition.true and _among(name, self.bad):
                    yield failed(str(condition), final=_among(name, self.final))
                elif required and condition.true:
                    yield Readiness(condition.type.lower())
                elif required and _among(name, self.final):
                    yield failed(str(condition), final=True)
                elif required:
                    yield condition.unmet()
            for name in self.needed:
                if found and name not in found:
                    yield progressing(f"has no condition {name} yet")


@dataclass(frozen=True, slots=True)
class State:
    """Judges by a field of the status. Any value that is not listed means progressing."""

    field: str
    ready: Globs
    failed: Globs = ()
    final: Globs = ()
    paused: Globs = ()
    """Values that mean waiting for a person or for a turn, which is no reason to undo a change."""

    def __call__(self, live: Json) -> Iterator[Readiness]:
        status = section(live, "status")
        value = str(status.get(self.field) or "")
        if not value:
            return
        summary = f"{self.field} is {value}"
        if _among(value, self.ready):
            yield Readiness(summary)
            return
        if why := status.get("message") or status.get("phaseReason") or status.get("error"):
            summary += ": " + " ".join(str(why).split())
        if _among(value, self.paused):
            hint = rule_hint(live, f"status.{self.field} in {[*self.ready, *self.paused]}")
            yield progressing(summary).as_guess(hint)
        elif _among(value, (*self.failed, *self.final)):
            yield failed(summary, final=_among(value, self.final))
        else:
            yield progressing(summary)


@dataclass(frozen=True, slots=True)
class Count:
    """Judges by a count in the status, which must reach the count at the path `of`."""

    field: str
    of: str

    def __call__(self, live: Json) -> Iterator[Readiness]:
        part, key = self.of.split(".")
        yield from _reaches(live, self.field, section(live, part).get(key))


def _reaches(live: Json, field: str, wanted: object) -> Iterator[Readiness]:
    count = section(live, "status").get(field)
    if isinstance(count, int) and isinstance(wanted, int) and count < wanted:
        yield progressing(f"{field} is {count} of {wanted}")


def _rollout_workload(live: Json) -> Iterator[Readiness]:
    """Wait for a Rollout to see a change to the workload whose template it uses."""
    annotations = section(live, "metadata", "annotations")
    generation = annotations.get("rollout.argoproj.io/workload-generation")
    seen = section(live, "status").get("workloadObservedGeneration")
    if generation and seen and seen != generation:
        yield UNOBSERVED


def _rollout_replicas(live: Json) -> Iterator[Readiness]:
    """Count a Rollout's replicas, as there was no phase before Argo Rollouts 1.0."""
    status, wanted = section(live, "status"), section(live, "spec").get("replicas", 1)
    if not status or status.get("phase"):
        return
    counts = [status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")]
    summary = "{} replicas, {} updated and {} available".format(*counts)
    yield Readiness(summary) if counts == [wanted] * 3 else progressing(summary)


def _certificate_issuing(live: Json) -> Iterator[Readiness]:
    """Judge a Certificate by `Issuing`, which gives the cause of a failure that `Ready` omits."""
    found = conditions_of(live)
    issuing, ready = found.get("Issuing"), found.get("Ready")
    if issuing is None or behind(live, issuing.body):
        return
    if issuing.true:
        yield progressing(str(issuing))
    elif issuing.reason != "Issued" and ready and not ready.true:
        yield failed(str(issuing))


def _elasticsearch_nodes(live: Json) -> Iterator[Readiness]:
    counts = [nodes.get("count") for nodes in mappings(section(live, "spec").get("nodeSets"))]
    yield from _reaches(live, "availableNodes", sum(n for n in counts if isinstance(n, int)))


def _elasticsearch_copies(live: Json) -> Iterator[Readiness]:
    """Wait while replica shards are unassigned, unless there is no second data node for them."""
    data_nodes = 0
    for nodes in mappings(section(live, "spec").get("nodeSets")):
        roles = section(nodes, "config").get("node.roles", ["data"])
        if "data" in str(roles) and isinstance(nodes.get("count"), int):
            data_nodes += nodes["count"]
    if data_nodes > 1 and section(live, "status").get("health") == "yellow":
        # Treat this as a guess, because an index may ask for more replicas than there are nodes,
        # and an undo would not change that.
        hint = rule_hint(live, "status.phase == 'Ready' && status.health in ['green', 'yellow']")
        yield progressing("health is yellow").as_guess(hint)


def _gloo_state(live: Json) -> Iterator[Readiness]:
    """Judge by Gloo's numeric `state`, of which newer versions keep one for each installation."""
    status = section(live, "status")
    for report in (status, *mappings(list(section(status, "statuses").values()))):
        match report.get("state"):
            case 0:
                yield progressing("is pending")
            case 1:
                yield Readiness("accepted")
            case 2 | 3:
                yield failed(f"is rejected, in whole or in part: {explanation(report)}")


def _game_servers(live: Json) -> Iterator[Readiness]:
    """Count Agones' servers, which are no longer `ready` once they are allocated or reserved."""
    status, wanted = section(live, "status"), section(live, "spec").get("replicas", 0)
    counts = [status.get(f"{state}Replicas") for state in ("ready", "allocated", "reserved")]
    up = sum(count for count in counts if isinstance(count, int))
    if status and isinstance(wanted, int):
        summary = f"{up} of {wanted} servers are ready, allocated or reserved"
        yield Readiness(summary) if up >= wanted else progressing(summary)


def _cilium_pool(live: Json) -> Iterator[Readiness]:
    """Judge an address pool by its conflicts. Its other conditions are counts, always `Unknown`."""
    found = conditions_of(live)
    conflict = found.get("cilium.io/PoolConflict")
    if conflict and conflict.true:
        yield failed(str(conflict))
    elif found:
        yield Readiness("overlaps no other pool")


_MANAGED = Conditions(["Ready"], wanted=["Synced", "LastAsyncOperation", "AsyncOperation"])

# Each key is an API group followed by kinds, all as globs. The first key that matches is used.
_TABLE: dict[str, Sequence[Criterion]] = {
    # `Available` counts the old pods of a Rollout, so it says nothing about a change.
    "argoproj.io Rollout": [
        _rollout_workload,
        Conditions(
            wanted=["Progressing/RolloutAborted", "Progressing/ProgressDeadlineExceeded"],
            bad=["InvalidSpec"],
            final=["Progressing/RolloutAborted"],
        ),
        State("phase", ["Healthy"], failed=["Degraded"], paused=["Paused"]),
        _rollout_replicas,
    ],
    "argoproj.io AnalysisRun Experiment": [
        State("phase", ["Successful"], failed=["Inconclusive"], final=["Failed", "Error"])
    ],
    "apps.openshift.io DeploymentConfig": [
        Conditions(
            wanted=["Progressing"],
            busy=["Progressing/*Created", "Progressing/*Updated"],
            bad=["ReplicaFailure"],
        ),
        Count("updatedReplicas", of="spec.replicas"),
        Count("availableReplicas", of="spec.replicas"),
    ],
    "route.openshift.io Route": [Conditions(["Admitted"], within="ingress")],
    "flagger.app Canary": [
        State(
            "phase",
            ["Initialized", "Succeeded"],
            failed=["Failed"],
            paused=["Waiting", "WaitingPromotion"],
        )
    ],
    "gateway.networking.k8s.io GatewayClass": [Conditions(["Accepted"])],
    "gateway.networking.k8s.io Gateway ListenerSet": [
        Conditions(["Programmed"], wanted=["Accepted", "ResolvedRefs"]),
        Conditions(
            wanted=["Accepted", "Programmed", "ResolvedRefs"],
            bad=["Conflicted"],
            within="listeners",
        ),
    ],
    "gateway.networking.k8s.io *Route": [
        Conditions(
            ["Accepted"],
            wanted=["ResolvedRefs", "Programmed"],
            bad=["PartiallyInvalid"],
            within="parents",
        )
    ],
    "gateway.networking.k8s.io *Policy": [
        Conditions(["Accepted"], wanted=["ResolvedRefs"], within="ancestors")
    ],
    "cert-manager.io Certificate": [_certificate_issuing, Conditions(["Ready"])],
    "cert-manager.io CertificateRequest": [
        Conditions(
            ["Ready"],
            bad=["Denied", "InvalidRequest"],
            final=["Denied", "InvalidRequest", "Ready/Failed"],
        )
    ],
    "bitnami.com SealedSecret": [Conditions(["Synced"])],
    # `Ready` only repeats whether the phase is the healthy one.
    "postgresql.cnpg.io Cluster": [
        State(
            "phase",
            ["Cluster in healthy state"],
            failed=["*unrecoverable*", "Cluster cannot *", "Unable to *", "*[Ii]nvalid *"],
            paused=["Waiting for user action", "Cluster upgrade delayed"],
        )
    ],
    "postgresql.cnpg.io Backup": [
        State(
            "phase",
            ["completed"],
            failed=["walArchivingFailing", "invalid backup definition"],
            final=["failed"],
        )
    ],
    "acid.zalan.do postgresql": [
        State("PostgresClusterStatus", ["Running"], failed=["*Failed", "Invalid"])
    ],
    "minio.min.io Tenant": [
        State(
            "currentState",
            ["Initialized"],
            failed=["* not *", "* Not Allowed", "* already exists *", "Different versions *"],
        ),
        State("healthStatus", ["green"], failed=["red"]),
    ],
    # A missing InstallPlan does no harm once the operator is installed.
    "operators.coreos.com Subscription": [
        Conditions(bad=["InstallPlanFailed", "ResolutionFailed", "BundleUnpackFailed"]),
        State("state", ["AtLatestKnown"], failed=["UpgradeFailed"], paused=["UpgradePending"]),
    ],
    "agones.dev Fleet GameServerSet": [_game_servers],
    # Like a claim, a DataVolume may stay empty until something uses it.
    "cdi.kubevirt.io DataVolume": [
        State(
            "phase",
            ["Succeeded", "WaitForFirstConsumer", "PendingPopulation"],
            failed=["Failed"],
            paused=["Paused", "UploadReady"],
        )
    ],
    "cilium.io CiliumLoadBalancerIPPool": [_cilium_pool],
    # `Started` is false again once the import is done.
    "k8s.keycloak.org KeycloakRealmImport": [
        Conditions(busy=["Started"], bad=["HasErrors"]),
        Conditions(["Done"]),
    ],
    "*.solo.io *": [_gloo_state],
    # A KafkaRebalance waits for approval in `ProposalReady`.
    "*.strimzi.io *": [
        Conditions(
            wanted=["Ready", "ProposalReady"],
            busy=["NotReady/Creating", "PendingProposal", "Rebalancing"],
            bad=["NotReady"],
        )
    ],
    "rabbitmq.com RabbitmqCluster": [
        Conditions(wanted=["ReconcileSuccess"]),
        Conditions(wanted=["AllReplicasReady", "ClusterAvailable"]),
    ],
    "elasticsearch.k8s.elastic.co Elasticsearch": [
        State("phase", ["Ready"], failed=["Invalid", "Stalled"]),
        State("health", ["green", "yellow"], failed=["red"]),
        _elasticsearch_nodes,
        _elasticsearch_copies,
    ],
    # Old pods keep `health` green during an update, so also compare the available nodes with
    # `status.count`, which includes the new pods.
    "*.k8s.elastic.co *": [
        State("health", ["green"], failed=["red"]),
        Count("availableNodes", of="spec.count"),
        Count("availableNodes", of="status.count"),
    ],
    # `Available` counts old pods here too.
    "monitoring.coreos.com Prometheus PrometheusAgent Alertmanager ThanosRuler": [
        Conditions(wanted=["Reconciled", "Available"]),
        Count("updatedReplicas", of="status.replicas"),
    ],
    # `Active` only says whether there is work to scale for.
    "keda.sh Scaled*": [Conditions(["Ready"], bad=["Fallback"])],
    "pkg.crossplane.io Provider Configuration Function": [Conditions(["Installed", "Healthy"])],
    "apiextensions.crossplane.io CompositeResourceDefinition": [
        Conditions(["Established"], wanted=["Offered"])
    ],
    "*.*.crossplane.io *": [_MANAGED],
    "*.*.upbound.io *": [_MANAGED],
    "*.crossplane.io *": [Conditions(wanted=["Ready", "Synced"])],
}


def read_known(live: Json) -> Readiness:
    """Judge an object by the table of known kinds, and report the first criterion that it fails.

    The result is silent if no criterion applies.
    """
    met = []
    for criterion in _criteria(*group_kind(live)):
        state = worst(criterion(live))
        if not state.ready:
            return state
        met.append(state)
    return worst(met)


@cache
def _criteria(group: str, kind: str) -> Sequence[Criterion]:
    for names, criteria in _TABLE.items():
        groups, *kinds = names.split()
        if fnmatchcase(group, groups) and _among(kind, kinds):
            return criteria
    return ()


def _among(text: str, globs: Globs) -> bool:
    return any(fnmatchcase(text, glob) or fnmatchcase(text, f"{glob}/*") for glob in globs)
