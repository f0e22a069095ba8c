"""Health on the lab, with objects applied directly: one look, a waiter, a soak and hooks."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import anyio
import pytest

from fleetdeploy.health.monitor import HealthMonitor
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.connection import connect
from fleetdeploy.kube.http.session import Session
from fleetdeploy.kube.limits import Limits
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import TargetOutput, TargetWaiting
from fleetdeploy.model.fleet import Cluster, KubeconfigAccess
from fleetdeploy.model.reasons import Reason
from tests.support.cases import GATED
from tests.support.operators import owned_by, widget_crd
from tests.support.waiting import until
from tests.support.workloads import claim, job, manifest, subject, thing, workload

pytestmark = pytest.mark.anyio

SETTINGS = thing("v1", "ConfigMap", "settings")
HOOK = {"helm.sh/hook": "pre-upgrade"}


@pytest.fixture
def watch_over(tmp_path, monkeypatch):
    """Gives `.health`, the `.events` that it emits and the `.requests` that it sends."""
    requests, send = [], Session.send

    async def recording(self, request, **options):
        requests.append(request)
        return await send(self, request, **options)

    monkeypatch.setattr(Session, "send", recording)

    @asynccontextmanager
    async def open_health(cluster, kubeconfig=None, **limits):
        access = KubeconfigAccess(cluster.name, (kubeconfig or cluster.lab.kubeconfig,))
        described = Cluster(cluster.name, access)
        async with connect(described, tmp_path, lambda _: None, Limits(**limits)) as kube:
            info, events = ClusterInfo(kube), []
            await info.rediscover()
            requests.clear()
            with anyio.fail_after(120):
                monitor = HealthMonitor(info, grace=600, emit=events.append)
                async with monitor.running() as health:
                    yield SimpleNamespace(health=health, events=events, requests=requests)

    return open_health


def install(cluster, namespace, *bodies):
    cluster.create_namespace(namespace)
    for body in bodies:
        cluster.apply(body, namespace)
    return subject(namespace, *bodies)


def reason(waiter):
    return waiter.waiting_for and waiter.waiting_for.reason


async def wait_for(health, release):
    waiter = health.waiter(release.namespace, release)
    waiter.expect(release, applied=True)
    return await waiter.until_healthy()


async def test_targets_share_watches_and_healthy_ones_cost_next_to_nothing(
    east, unique, watch_over
):
    bodies = [workload(fate=GATED), SETTINGS]
    releases = {f"{unique}-{n}": install(east, f"{unique}-{n}", *bodies) for n in range(5)}
    shared = "/apis/apps/v1/deployments"
    async with watch_over(east) as seen:
        async with anyio.create_task_group() as tasks:
            for release in releases.values():
                tasks.start_soon(wait_for, seen.health, release)
            await until(lambda: any(r.stream and r.path == shared for r in seen.requests))
            for namespace in releases:
                east.apply(job("gate"), namespace)
        watched = {request.path: request.query for request in seen.requests if request.stream}
        assert watched[shared]["fieldSelector"] == "metadata.name=web"
        assert all({"fieldSelector", "labelSelector"} & query.keys() for query in watched.values())

        seen.requests.clear()
        release = releases[f"{unique}-0"]
        waiter = seen.health.waiter("a", release)
        await waiter.before_writing(release)
        waiter.expect(release, applied=True)
        assert await waiter.until_healthy() is None
        reads = [request.path for request in seen.requests if "/namespaces/" in request.path]
        assert reads == [f"/apis/apps/v1/namespaces/{unique}-0/deployments/web"]

        seen.requests.clear()
        verdicts = await seen.health.check(releases)
        assert [verdict.waiting_for for verdict in verdicts.values()] == [None] * 5
        assert not [each for each in seen.requests if f"{unique}-0/pods" in each.path]


async def test_one_look_tells_missing_from_broken_and_from_gone_by_design(east, unique, watch_over):
    install(east, unique, workload(image="crash:1", fate={"log": "no database"}), SETTINGS)
    releases = {
        "broken": subject(unique, workload()),
        "missing": subject(unique, SETTINGS, thing("v1", "Secret", "absent")),
        "unserved": subject(unique, thing("nowhere.example/v1", "Widget", "w")),
        "tidy": subject(unique, SETTINGS, job(spec={"ttlSecondsAfterFinished": 0})),
    }
    async with watch_over(east) as seen:
        while not (verdicts := await seen.health.check(releases))["broken"].waiting_for.evidence:
            await anyio.sleep(0.2)
    assert verdicts["broken"].waiting_for.reason is Reason.CRASH_LOOP
    assert "no database" in verdicts["broken"].waiting_for.evidence
    missing = {name: list(map(str, verdict.missing)) for name, verdict in verdicts.items()}
    assert missing == {
        "broken": [],
        "missing": ["Secret/absent"],
        "unserved": ["Widget/w"],
        "tidy": [],
    }
    assert verdicts["tidy"].waiting_for is None
    assert all("Partial" in each.accept for each in seen.requests if "secrets" in each.path)


async def test_a_container_with_no_probe_is_not_healthy_between_two_crashes(
    east, unique, watch_over
):
    release = install(east, unique, workload(probe=None))
    await until(lambda: east.get("Deployment", "web", unique)["status"].get("availableReplicas"))
    (pod,) = east.list("Pod", unique)
    (status,) = pod["status"]["containerStatuses"]
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    status["state"] = {"running": {"startedAt": now}}
    status["lastState"] = {"terminated": {"exitCode": 1, "finishedAt": now}}
    restarted = {"status": {"containerStatuses": [status]}}
    east.patch("Pod", pod["metadata"]["name"], unique, restarted, subresource="status")
    async with watch_over(east) as seen:
        verdicts = await seen.health.check({"a": release})
    assert verdicts["a"].waiting_for.reason is Reason.CRASH_LOOP


async def test_a_stall_is_explained_without_asking_for_anything_of_others(east, unique, watch_over):
    release = install(east, unique, workload(image="unready:1"))
    async with watch_over(east) as seen, anyio.create_task_group() as tasks:
        waiter = seen.health.waiter("a", release)
        tasks.start_soon(waiter.until_healthy)
        await until(lambda: reason(waiter) is Reason.PROBE_FAILING)
        tasks.cancel_scope.cancel()
    assert all(f"/namespaces/{unique}/" in each.path for each in seen.requests)
    asked = {
        (
            each.path.rpartition("/")[2],
            each.query.get("labelSelector") or each.query["fieldSelector"],
        )
        for each in seen.requests
        if each.query and each.query.get("limit") != "1"
    }
    pod = east.list("Pod", unique)[0]["metadata"]["name"]
    assert asked == {
        ("deployments", "metadata.name=web"),
        ("replicasets", "app=web"),
        ("pods", "app=web"),
        ("events", f"involvedObject.kind=Pod,involvedObject.name={pod}"),
    }


async def test_every_kind_of_workload_turns_healthy_with_rights_to_one_namespace(
    east, unique, limited_user, watch_over
):
    kubeconfig = limited_user([unique], role="view")
    release = install(
        east,
        unique,
        *(workload(kind, kind.lower()) for kind in ("StatefulSet", "DaemonSet", "ReplicaSet")),
        job(spec={"ttlSecondsAfterFinished": 0}),
        claim("unused", "on-demand"),
        thing("v1", "ConfigMap", "settings"),
    )
    async with watch_over(east, kubeconfig) as seen:
        assert await wait_for(seen.health, release) is None
        elsewhere = subject("default", workload())
        verdicts = await seen.health.check({"here": release, "elsewhere": elsewhere})
    assert verdicts["here"].waiting_for is None
    assert verdicts["elsewhere"].waiting_for.reason is Reason.FORBIDDEN
    assert verdicts["elsewhere"].missing == ()


async def test_the_right_to_get_a_workload_is_enough_to_wait_for_it(
    east, west, unique, limited_user, watch_over
):
    rules = [{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get"]}]
    for cluster in (east, west):
        cluster.apply(thing("rbac.authorization.k8s.io/v1", "ClusterRole", unique, rules=rules))
    kubeconfig = limited_user([unique], role=unique)
    release = install(east, unique, workload(image="crash:1"))
    async with watch_over(east, kubeconfig) as seen, anyio.create_task_group() as tasks:
        waiter = seen.health.waiter("a", release)
        tasks.start_soon(waiter.until_healthy)
        await until(lambda: any(each.path.endswith("/pods") for each in seen.requests))
        assert reason(waiter) is Reason.PROGRESSING
        east.apply(workload(), unique)
    assert waiter.waiting_for is None


async def test_a_soak_sits_out_a_scale_up_and_catches_a_crash_loop(east, unique, watch_over):
    release = install(east, unique, workload(fate=GATED))
    east.apply(job("gate"), unique)
    failures = []
    async with watch_over(east) as seen:
        waiter = seen.health.waiter("a", release)

        async def soak():
            failures.append(await waiter.until_unhealthy())

        assert await waiter.until_healthy() is None
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(soak)
            east.delete("Job", "gate", unique)
            east.patch("Deployment", "web", unique, {"spec": {"replicas": 2}})
            await until(lambda: waiter.waiting_for)
            east.apply(job("gate"), unique)
            await until(lambda: not waiter.waiting_for)
            assert failures == []
            doom = {"metadata": {"annotations": {"lab.fleetdeploy.io/crash-after": "0"}}}
            first, *_ = east.list("Pod", unique, "app=web")
            east.patch("Pod", first["metadata"]["name"], unique, doom)
    assert [failure.reason for failure in failures] == [Reason.CRASH_LOOP]
    waits = [(e.holdup, e.objects) for e in seen.events if isinstance(e, TargetWaiting)]
    assert all(one != following for one, following in pairwise(waits))
    assert "logs" in {event.source for event in seen.events if isinstance(event, TargetOutput)}


async def test_a_hook_shows_its_log_and_another_of_its_name_is_not_taken_for_it(
    east, unique, watch_over
):
    hook = job(fate={"needs-job": "go", "log": "step 1"}, annotations=HOOK)
    release = install(east, unique, hook)
    uid = east.get("Job", "migrate", unique)["metadata"]["uid"]
    async with watch_over(east) as seen:
        waiter = seen.health.waiter("a", release)
        follow = partial(waiter.until_hook_succeeds, manifest(hook, unique), is_test=False)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(follow, uid)
            await until(lambda: waiter.waiting_for and "step 1" in waiter.waiting_for.evidence)
            assert waiter.waiting_for.reason is Reason.HOOK_RUNNING
            east.apply(job("go"), unique)
        assert waiter.waiting_for is None
        with pytest.raises(FailureError, match="deleted before it had finished"):
            await follow("an-earlier-uid")


async def test_a_custom_resource_is_followed_by_its_conditions(east, unique, watch_over):
    group = f"{unique}.example.com"

    def widget(type_, status):
        conditions = [{"type": type_, "status": status, "message": "no licence"}]
        return thing(f"{group}/v1", "Widget", "w", status={"conditions": conditions})

    # The kind is newer than the discovery that `health` was given.
    async with watch_over(east) as seen:
        east.apply(widget_crd(group))
        release = install(east, unique, widget("Ready", "False"))
        waiter = seen.health.waiter("a", release)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(waiter.until_healthy)
            await until(lambda: reason(waiter) is Reason.NOT_READY)
            east.apply(widget("Stalled", "True"), unique)
    assert waiter.waiting_for.message == "Widget/w: has stalled: no licence"


async def test_a_job_that_an_operator_makes_for_a_change_is_followed(east, unique, watch_over):
    group = f"{unique}.example.com"
    east.apply(widget_crd(group))
    release = install(east, unique, thing(f"{group}/v1", "Widget", "w", status={"phase": "Up"}))
    owner = east.request("GET", f"/apis/{group}/v1/namespaces/{unique}/widgets/w")
    migration = owned_by(owner, job(image="crash:1", spec={"backoffLimit": 0}))
    migration["metadata"]["ownerReferences"][0]["controller"] = True
    async with watch_over(east) as seen, anyio.create_task_group() as tasks:
        waiter = seen.health.waiter("a", release)
        waiter.expect(release, applied=True)
        east.apply(migration, unique)
        await until(lambda: east.get("Job", "migrate", unique)["status"].get("conditions"))
        tasks.start_soon(waiter.until_healthy)
        await until(lambda: reason(waiter) is Reason.LOOKS_UNHEALTHY)
        assert waiter.waiting_for.message.startswith("Widget/w: Job/migrate: failed")
        east.delete("Job", "migrate", unique)
    assert waiter.waiting_for is None


async def test_a_canary_of_another_release_must_test_a_changed_secret(solo, watch_over):
    crd = widget_crd("flagger.app")
    crd["metadata"]["name"] = "canaries.flagger.app"
    crd["spec"]["names"] = {"kind": "Canary", "plural": "canaries"}
    solo.apply(crd)

    def login(password):
        return thing("v1", "Secret", "login", stringData={"password": password})

    def flagger_says(phase, checksum):
        spec = {"targetRef": {"kind": "Deployment", "name": "web"}}
        status = {"phase": phase, "trackedConfigs": {"secret/login": checksum}}
        solo.apply(thing("flagger.app/v1", "Canary", "web", spec=spec, status=status), "blue")

    install(solo, "blue", workload(spec={"replicas": 0}), login("old"))
    flagger_says("Succeeded", "1")
    release = subject("blue", workload(), login("new"))
    async with watch_over(solo) as seen:
        assert (await seen.health.check({"a": release}))["a"].waiting_for is None
        waiter = seen.health.waiter("a", release)
        await waiter.before_writing(release)
        solo.apply(login("new"), "blue")
        waiter.expect(release, applied=True)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(waiter.until_healthy)
            await until(lambda: reason(waiter) is Reason.LOOKS_UNHEALTHY)
            assert "has not noticed the change to Secret/login" in waiter.waiting_for.message
            flagger_says("Failed", "2")
            await until(lambda: reason(waiter) is Reason.NOT_READY)
            assert (await seen.health.check({"a": release}))["a"].waiting_for
            flagger_says("Succeeded", "2")
    assert waiter.waiting_for is None


async def test_a_wait_outlasts_a_restart_of_the_api_server(private_lab, solo, watch_over):
    release = install(solo, "blue", workload(image="unready:1"))
    async with watch_over(solo, retry_timeout=0.5) as seen, anyio.create_task_group() as tasks:
        waiter = seen.health.waiter("a", release)
        tasks.start_soon(waiter.until_healthy)
        await until(lambda: reason(waiter) is Reason.PROBE_FAILING)
        with private_lab.api_server_down("solo"):
            await until(lambda: not waiter.in_contact)
            with pytest.raises(FailureError, match=solo.server.rpartition("/")[2]):
                await wait_for(seen.health, release)
        solo.apply(workload(), "blue")
    assert (waiter.waiting_for, waiter.in_contact) == (None, True)
