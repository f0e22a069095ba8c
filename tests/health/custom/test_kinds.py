import pytest

from tests.support.statuses import conditions, custom, read

ROLLOUT = "argoproj.io/v1alpha1 Rollout"
CONFIG = "apps.openshift.io/v1 DeploymentConfig"
GATEWAY = "gateway.networking.k8s.io/v1 Gateway"
ROUTE = "gateway.networking.k8s.io/v1 HTTPRoute"
POSTGRES = "postgresql.cnpg.io/v1 Cluster"
ELASTIC = "elasticsearch.k8s.elastic.co/v1 Elasticsearch"
RABBIT = "rabbitmq.com/v1beta1 RabbitmqCluster"
BUCKET = "s3.aws.upbound.io/v1beta1 Bucket"
CERTIFICATE = "cert-manager.io/v1 Certificate"
KIBANA = "kibana.k8s.elastic.co/v1 Kibana"
PROMETHEUS = "monitoring.coreos.com/v1 Prometheus"
VOLUME = "cdi.kubevirt.io/v1beta1 DataVolume"
MINIO = "minio.min.io/v2 Tenant"
UPSTREAM = "gloo.solo.io/v1 Upstream"
SUBSCRIPTION = "operators.coreos.com/v1alpha1 Subscription"
REALM = "k8s.keycloak.org/v2alpha1 KeycloakRealmImport"
IP_POOL = "cilium.io/v2 CiliumLoadBalancerIPPool"
FREE_IPS = {"type": "cilium.io/IPsAvailable", "status": "Unknown", "message": "55"}
OVERLAP = {"type": "cilium.io/PoolConflict", "status": "True"}
SPEC = {"replicas": 3, "nodeSets": [{"count": 1}, {"count": 2}]}
OLD_PODS = {"replicas": 3, "availableReplicas": 3}
NEW_PODS = {**OLD_PODS, "updatedReplicas": 3}
ABORTED = conditions("Available", "Progressing=False/RolloutAborted", **OLD_PODS)


@pytest.mark.parametrize(
    ("kind", "status", "health"),
    [
        (ROLLOUT, conditions("Available", phase="Healthy"), "ready"),
        (ROLLOUT, conditions("Available", phase="Degraded"), "failed"),
        (ROLLOUT, ABORTED, "failed"),
        (ROLLOUT, conditions("Available", **OLD_PODS), "progressing"),
        (ROLLOUT, NEW_PODS | {"replicas": 4}, "progressing"),
        (ROLLOUT, NEW_PODS, "ready"),
        (ROLLOUT, {"phase": "Healthy", "observedGeneration": "1"}, "progressing"),
        (ROLLOUT, None, "silent"),
        (CONFIG, conditions("Progressing/NewReplicationControllerAvailable", **NEW_PODS), "ready"),
        (CONFIG, conditions("Available", "Progressing=False", **OLD_PODS), "failed"),
        (CONFIG, conditions("Available", updatedReplicas=1, **OLD_PODS), "progressing"),
        ("route.openshift.io/v1 Route", {"ingress": [conditions("Admitted=False")]}, "failed"),
        ("flagger.app/v1beta1 Canary", {"phase": "Initialized"}, "ready"),
        ("flagger.app/v1beta1 Canary", {"phase": "Promoting"}, "progressing"),
        (GATEWAY, conditions("Accepted", "Programmed"), "ready"),
        (GATEWAY, conditions("Accepted"), "progressing"),
        (GATEWAY, conditions("Accepted", "Programmed=False/AddressNotUsable"), "failed"),
        (GATEWAY, conditions("Programmed", listeners=[conditions("Conflicted")]), "failed"),
        (ROUTE, {"parents": [conditions("Accepted", "ResolvedRefs")]}, "ready"),
        (ROUTE, {"parents": [conditions("Accepted"), conditions("Accepted=False")]}, "failed"),
        (ROUTE, {"parents": []}, "silent"),
        (CERTIFICATE, conditions("Ready", "Issuing"), "progressing"),
        ("external-secrets.io/v1 ExternalSecret", conditions("Ready=False"), "failed"),
        ("bitnami.com/v1alpha1 SealedSecret", conditions("Synced=False"), "failed"),
        (POSTGRES, conditions("Ready", phase="Cluster in healthy state"), "ready"),
        (POSTGRES, conditions("Ready", phase="Failing over"), "progressing"),
        ("acid.zalan.do/v1 postgresql", {"PostgresClusterStatus": "SyncFailed"}, "failed"),
        ("kafka.strimzi.io/v1beta2 Kafka", conditions("Warning", "Ready"), "ready"),
        ("kafka.strimzi.io/v1beta2 Kafka", conditions("NotReady/Creating"), "progressing"),
        ("kafka.strimzi.io/v1beta2 KafkaTopic", conditions("NotReady"), "failed"),
        (RABBIT, conditions("AllReplicasReady", "ClusterAvailable", "NoWarnings=False"), "ready"),
        (RABBIT, conditions("AllReplicasReady=False", "ClusterAvailable"), "failed"),
        (ELASTIC, {"phase": "Ready", "health": "green", "availableNodes": 3}, "ready"),
        (ELASTIC, {"phase": "Ready", "health": "green", "availableNodes": 2}, "progressing"),
        (KIBANA, {"health": "red"}, "failed"),
        (PROMETHEUS, conditions("Available=Degraded"), "failed"),
        ("keda.sh/v1alpha1 ScaledObject", conditions("Ready", "Active=False"), "ready"),
        ("keda.sh/v1alpha1 ScaledObject", conditions("Ready", "Fallback"), "failed"),
        ("pkg.crossplane.io/v1 Provider", conditions("Installed"), "progressing"),
        (BUCKET, conditions("Ready", "Synced=False"), "failed"),
        (BUCKET, conditions("Synced"), "progressing"),
        ("serving.knative.dev/v1 Service", conditions("Ready=Unknown"), "progressing"),
        (POSTGRES, conditions("Ready=False", phase="Upgrading cluster"), "progressing"),
        (POSTGRES, {"phase": "Invalid cluster definition"}, "failed"),
        (POSTGRES, {"phase": "Cluster has incomplete or invalid image catalog"}, "failed"),
        ("postgresql.cnpg.io/v1 Backup", {"phase": "invalid backup definition"}, "failed"),
        (CERTIFICATE, conditions("Ready=False/DoesNotExist", "Issuing"), "progressing"),
        (CERTIFICATE, conditions("Ready", "Issuing=False/Failed"), "ready"),
        ("cert-manager.io/v1 ClusterIssuer", conditions("Ready=False"), "failed"),
        ("rabbitmq.com/v1beta1 Queue", conditions("Ready=False/FailedCreateOrUpdate"), "failed"),
        ("kafka.strimzi.io/v1beta2 KafkaRebalance", conditions("ProposalReady"), "ready"),
        ("kafka.strimzi.io/v1beta2 KafkaRebalance", conditions("Rebalancing"), "progressing"),
        (KIBANA, {"health": "green", "availableNodes": 1, "count": 1}, "ready"),
        (KIBANA, {"health": "green", "availableNodes": 1, "count": 2}, "progressing"),
        (PROMETHEUS, conditions("Available", "Reconciled", **NEW_PODS), "ready"),
        (PROMETHEUS, conditions("Available", updatedReplicas=1, **OLD_PODS), "progressing"),
        (BUCKET, conditions("Ready", "Synced", "AsyncOperation=False/Ongoing"), "progressing"),
        (MINIO, {"currentState": "Initialized", "healthStatus": "green"}, "ready"),
        (MINIO, {"currentState": "Provisioning initial users"}, "progressing"),
        (MINIO, {"currentState": "Tenant credentials are not set properly"}, "failed"),
        ("agones.dev/v1 Fleet", {"readyReplicas": 1, "allocatedReplicas": 2}, "ready"),
        ("agones.dev/v1 Fleet", {"readyReplicas": 1, "reservedReplicas": 1}, "progressing"),
        (VOLUME, conditions("Ready=False", phase="WaitForFirstConsumer"), "ready"),
        (VOLUME, conditions("Ready=False", phase="ImportInProgress"), "progressing"),
        (UPSTREAM, {"state": 1}, "ready"),
        (UPSTREAM, {"statuses": {"gloo-system": {"state": 2, "reason": "no port"}}}, "failed"),
        (SUBSCRIPTION, conditions("InstallPlanMissing", state="AtLatestKnown"), "ready"),
        (SUBSCRIPTION, conditions("ResolutionFailed", state="AtLatestKnown"), "failed"),
        (REALM, conditions("Done", "Started=False", "HasErrors=False"), "ready"),
        (REALM, conditions("Done=False", "Started", "HasErrors=False"), "progressing"),
        (REALM, conditions("Done=False", "Started=False", "HasErrors"), "failed"),
        (IP_POOL, {"conditions": [FREE_IPS, OVERLAP | {"status": "False"}]}, "ready"),
        (IP_POOL, {"conditions": [FREE_IPS, OVERLAP]}, "failed"),
        ("helm.toolkit.fluxcd.io/v2 HelmRelease", conditions("Ready", "Stalled"), "failed"),
    ],
)
def test_a_common_kind_is_read_without_a_guess(kind, status, health):
    reading = read(custom(kind, status, spec=SPEC))
    assert reading.health == health
    assert reading.reason != "LooksUnhealthy"


def test_an_aborted_rollout_is_final_and_a_degraded_one_is_not():
    assert read(custom(ROLLOUT, ABORTED, spec=SPEC)).final
    assert not read(custom(ROLLOUT, {"phase": "Degraded"})).final


@pytest.mark.parametrize(
    ("kind", "status"),
    [
        (ROLLOUT, {"phase": "Paused"}),
        (POSTGRES, conditions("Ready=False", phase="Waiting for user action")),
        (POSTGRES, conditions("Ready=False", phase="Cluster upgrade delayed")),
    ],
)
def test_what_waits_for_a_person_or_its_turn_is_not_certain_to_be_unhealthy(kind, status):
    reading = read(custom(kind, status))
    assert (reading.health, reading.reason) == ("progressing", "LooksUnhealthy")


@pytest.mark.parametrize(("seen", "health"), [("4", "progressing"), ("5", "ready")])
def test_a_rollout_must_have_seen_the_workload_that_it_refers_to(seen, health):
    rollout = custom(ROLLOUT, {"phase": "Healthy", "workloadObservedGeneration": seen})
    rollout["metadata"]["annotations"] = {"rollout.argoproj.io/workload-generation": "5"}
    assert read(rollout).health == health


def test_a_certificate_that_is_due_says_why_issuing_failed():
    status = conditions("Ready=False/DoesNotExist", "Issuing=False/Failed")
    assert read(custom(CERTIFICATE, status)).summary == "Issuing is False: Failed"


def test_a_nested_condition_about_an_earlier_generation_does_not_count():
    accepted = {"type": "Accepted", "status": "True", "observedGeneration": 1}
    status = {"parents": [{"conditions": [accepted]}]}
    assert read(custom(ROUTE, status)).health == "progressing"


@pytest.mark.parametrize(
    ("node_sets", "reason"),
    [
        ([{"count": 1}], None),
        ([{"count": 1}, {"count": 3, "config": {"node.roles": ["master"]}}], None),
        ([{"count": 2, "config": {"node.roles": ["data_hot"]}}], "LooksUnhealthy"),
        ([{"count": 3}], "LooksUnhealthy"),
    ],
)
def test_elasticsearch_may_stay_yellow_only_with_one_data_node(node_sets, reason):
    status = {"phase": "Ready", "health": "yellow"}
    assert read(custom(ELASTIC, status, spec={"nodeSets": node_sets})).reason == reason
