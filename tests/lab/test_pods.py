"""The simulated node gives each pod the fate that its spec asks for."""

import pytest

from tests.support.api import ApiError
from tests.support.waiting import eventually
from tests.support.workloads import PROBE

PROBED = {"readinessProbe": PROBE}


class Pods:
    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.namespace = namespace

    def create(self, image="app:1", notes=None, container=None, **spec):
        annotations = {f"lab.fleetdeploy.io/{key}": text for key, text in (notes or {}).items()}
        spec["containers"] = [{"name": "app", "image": image, **(container or {})}]
        self.apply("v1", "Pod", "p", annotations, spec=spec)

    def apply(self, api_version, kind, name, annotations=None, **fields):
        metadata = {"name": name, "namespace": self.namespace, "annotations": annotations or {}}
        self.cluster.apply({"apiVersion": api_version, "kind": kind, "metadata": metadata} | fields)

    def job(self, name, image="app:1", restart="Never", **spec):
        pod = {"restartPolicy": restart, "containers": [{"name": "app", "image": image}]}
        self.apply("batch/v1", "Job", name, spec={"template": {"spec": pod}, **spec})

    def claim(self, **spec):
        size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        self.apply("v1", "PersistentVolumeClaim", "data", spec=size | spec)

    def status(self, kind="Pod", name="p"):
        return self.cluster.get(kind, name, self.namespace)["status"]

    def container(self, group="containerStatuses"):
        return self.status()[group][0]

    def condition(self, name, *subject):
        return {each["type"]: each for each in self.status(*subject)["conditions"]}[name]

    def becomes_ready(self):
        return eventually(lambda: self.condition("Ready")["status"] == "True")

    def waits_with(self, reason, group="containerStatuses"):
        def waiting():
            status = self.container(group)
            return status["state"]["waiting"]["reason"] == reason and status

        return eventually(waiting)

    def event(self, reason, about="p"):
        def events():
            return {each["reason"]: each for each in self.cluster.events(self.namespace, about)}

        return eventually(lambda: events()[reason])

    def logs(self, **options):
        return self.cluster.logs("p", self.namespace, **options).splitlines()


@pytest.fixture
def pods(east, unique):
    east.create_namespace(unique)
    return Pods(east, unique)


USES_CLAIM = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


def test_an_ordinary_pod_runs_logs_and_can_be_deleted(pods, east, unique):
    pods.create(notes={"log": "one\ntwo"}, initContainers=[{"name": "setup", "image": "setup"}])
    assert pods.becomes_ready()
    assert pods.status()["phase"] == "Running"
    assert pods.container("initContainerStatuses")["state"]["terminated"]["exitCode"] == 0
    assert pods.logs(container="app") == ["starting app:1", "one", "two", "ready"]
    assert pods.logs(container="app", tailLines=2) == ["two", "ready"]
    with pytest.raises(ApiError, match="previous terminated container"):
        pods.logs(container="app", previous="true")

    east.delete("Pod", "p", unique)
    eventually(lambda: east.get("Pod", "p", unique) is None)


def test_a_missing_image_backs_off_until_the_image_is_changed(pods):
    pods.create("app:missing")
    assert "app:missing" in pods.waits_with("ImagePullBackOff")["state"]["waiting"]["message"]
    assert pods.status()["phase"] == "Pending"
    assert pods.event("Pulling")["type"] == "Normal"
    assert pods.event("BackOff")["involvedObject"]["fieldPath"] == "spec.containers{app}"
    with pytest.raises(ApiError, match="waiting to start"):
        pods.logs()

    pods.create("app:2")
    pods.becomes_ready()


def test_an_invalid_image_name_is_refused(pods):
    pods.create("App:1")
    assert "invalid reference" in pods.waits_with("InvalidImageName")["state"]["waiting"]["message"]


@pytest.mark.parametrize(
    ("image", "code", "reason"), [("crash:1", 1, "Error"), ("oom:1", 137, "OOMKilled")]
)
def test_a_crash_loop_shows_its_last_exit_and_its_log(pods, image, code, reason):
    pods.create(image)
    status = pods.waits_with("CrashLoopBackOff")
    ended = status["lastState"]["terminated"]
    assert (ended["exitCode"], ended["reason"]) == (code, reason)
    assert status["restartCount"] >= 1
    assert pods.status()["phase"] == "Running"
    assert pods.logs(previous="true")[0] == f"starting {image}"


def test_a_crashing_init_container_holds_the_pod_up(pods):
    pods.create(initContainers=[{"name": "setup", "image": "crash"}])
    pods.waits_with("CrashLoopBackOff", "initContainerStatuses")
    assert pods.container()["state"] == {"waiting": {"reason": "PodInitializing"}}
    assert pods.condition("Initialized")["reason"] == "ContainersNotInitialized"


def test_a_sidecar_does_not_keep_a_pod_from_completing(pods):
    sidecar = {"name": "proxy", "image": "proxy", "restartPolicy": "Always"}
    pods.create(restartPolicy="Never", initContainers=[sidecar])
    eventually(lambda: pods.status()["phase"] == "Succeeded")
    assert pods.condition("Ready")["reason"] == "PodCompleted"
    assert pods.container("initContainerStatuses")["state"]["terminated"]["exitCode"] == 143


def test_an_unready_sidecar_is_among_the_reasons_why_its_pod_is_unready(pods):
    sidecar = {"name": "proxy", "image": "unready", "restartPolicy": "Always", **PROBED}
    pods.create(initContainers=[sidecar])
    eventually(lambda: pods.status()["phase"] == "Running")
    assert pods.condition("Ready")["message"] == "containers with unready status: [proxy]"


@pytest.mark.parametrize("fate", [{"image": "unready"}, {"notes": {"ready-after": "3600"}}])
def test_a_container_with_no_probe_is_ready_while_it_runs(pods, fate):
    pods.create(**fate)
    assert pods.becomes_ready()


def test_a_container_has_not_started_until_its_startup_probe_passes(pods):
    pods.create("unready", container={"startupProbe": PROBE})
    assert "Startup probe failed" in pods.event("Unhealthy")["message"]
    eventually(lambda: pods.container()["state"]["running"])
    assert not pods.container()["started"]


def test_a_container_that_crashes_late_is_ready_again_after_its_restart(pods):
    pods.create(notes={"crash-after": "2"})
    assert eventually(lambda: (status := pods.container())["restartCount"] and status["ready"])


def test_an_unready_pod_runs_and_fails_its_probe(pods):
    pods.create("unready", container=PROBED)
    assert "Readiness probe failed" in pods.event("Unhealthy")["message"]
    eventually(lambda: pods.status()["phase"] == "Running")
    assert pods.condition("Ready")["status"] == "False"


def test_a_slow_pod_runs_before_it_is_ready(pods):
    pods.create(notes={"ready-after": "3600"}, container=PROBED)
    eventually(lambda: pods.container()["started"])
    assert pods.condition("Ready")["status"] == "False"
    pods.create(notes={"ready-after": "0.2"}, container=PROBED)
    pods.becomes_ready()


def test_a_pod_can_crash_after_it_has_been_ready(pods):
    pods.create(notes={"crash-after": "3600"})
    pods.becomes_ready()
    pods.create(notes={"crash-after": "0.2"})
    pods.waits_with("CrashLoopBackOff")
    assert pods.condition("Ready")["status"] == "False"


def test_a_pod_that_needs_a_job_is_ready_only_after_it(pods):
    pods.create(notes={"needs-job": "migrate"}, container=PROBED)
    eventually(lambda: pods.container()["started"])
    assert not pods.container()["ready"]
    pods.job("migrate")
    pods.becomes_ready()
    assert pods.status("Job", "migrate")["succeeded"] == 1


@pytest.mark.parametrize("restart", ["Never", "OnFailure"])
def test_a_crashing_job_fails(pods, restart):
    pods.job("j", "crash", restart, backoffLimit=0)
    failed = eventually(lambda: pods.condition("Failed", "Job", "j"))
    assert failed["reason"] == "BackoffLimitExceeded"


def test_a_pod_is_unschedulable_on_a_node_that_it_does_not_select(pods):
    pods.create(nodeSelector={"disk": "fast"})
    assert "didn't match" in pods.event("FailedScheduling")["message"]
    assert pods.condition("PodScheduled")["reason"] == "Unschedulable"


def test_a_missing_secret_or_key_stops_a_container_until_it_appears(pods, unique):
    reference = {"secretKeyRef": {"name": "db", "key": "password"}}
    optional = {"configMapRef": {"name": "absent", "optional": True}}
    pods.create(container={"env": [{"name": "P", "valueFrom": reference}], "envFrom": [optional]})
    waiting = pods.waits_with("CreateContainerConfigError")["state"]["waiting"]
    assert waiting["message"] == 'secret "db" not found'

    pods.apply("v1", "Secret", "db", stringData={"user": "x"})
    no_key = f"couldn't find key password in Secret {unique}/db"
    eventually(lambda: pods.container()["state"]["waiting"]["message"] == no_key)
    pods.apply("v1", "Secret", "db", stringData={"password": "x"})
    pods.becomes_ready()


def test_a_missing_config_map_fails_the_mount_until_it_appears(pods):
    pods.create(volumes=[{"name": "settings", "configMap": {"name": "conf"}}])
    assert 'configmap "conf" not found' in pods.event("FailedMount")["message"]
    pods.waits_with("ContainerCreating")
    pods.apply("v1", "ConfigMap", "conf")
    pods.becomes_ready()


def test_a_certificate_hook_leaves_the_secret_that_it_names(pods, east, unique):
    args = ["create", "--secret-name=admission", "--key-name=tls.key"]
    pods.create("kube-webhook-certgen:1", container={"args": args}, restartPolicy="OnFailure")
    eventually(lambda: pods.status()["phase"] == "Succeeded")
    assert set(east.get("Secret", "admission", unique)["data"]) == {"ca", "cert", "tls.key"}


def test_a_default_claim_binds_at_once_and_its_volume_goes_with_it(pods, east, unique):
    pods.claim()
    eventually(lambda: pods.status("PersistentVolumeClaim", "data")["phase"] == "Bound")
    volume = east.get("PersistentVolumeClaim", "data", unique)["spec"]["volumeName"]
    assert east.get("PersistentVolume", volume)
    east.delete("PersistentVolumeClaim", "data", unique)
    eventually(lambda: east.get("PersistentVolume", volume) is None)


def test_an_on_demand_claim_binds_for_its_first_pod(pods):
    pods.claim(storageClassName="on-demand")
    pods.event("WaitForFirstConsumer", about="data")
    assert pods.status("PersistentVolumeClaim", "data")["phase"] == "Pending"
    pods.create(volumes=USES_CLAIM)
    pods.becomes_ready()


def test_a_claim_of_another_class_keeps_its_pod_unschedulable(pods):
    pods.claim(storageClassName="gold")
    pods.create(volumes=USES_CLAIM)
    assert "gold" in pods.event("ProvisioningFailed", about="data")["message"]
    assert "unbound immediate" in pods.event("FailedScheduling")["message"]


def test_a_load_balancer_gets_an_address_unless_it_asks_for_none(pods):
    spec = {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": False, "ports": [{"port": 80}]}
    pods.apply("v1", "Service", "never", {"lab.fleetdeploy.io/address": "never"}, spec=spec)
    pods.apply("v1", "Service", "web", spec=spec)
    ingress = eventually(lambda: pods.status("Service", "web")["loadBalancer"]["ingress"])
    assert ingress[0]["ip"] == "127.0.0.1"
    assert pods.status("Service", "never")["loadBalancer"] == {}
