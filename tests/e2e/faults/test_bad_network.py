"""What a bad link, a slow login or a sleeping machine may cost: time, and nothing else."""

import json
import sys
import time
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from fleetdeploy.kube.locks import LockKey
from tests.faults.strikes import events, suspended
from tests.support.cases import GATED, config_map, endings, hook
from tests.support.proxy import FaultProxy, Reply, Reword
from tests.support.workloads import claim, thing, workload


@pytest.fixture
def env(proxy, tmp_path):
    return {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}


def outcomes(process):
    found = (event["outcome"] for event in events(process, "TargetFinished"))
    return {each["target"]: each["state"] for each in found}


@pytest.mark.parametrize(
    ("times", "soak", "state"), [(1, "2s", "deployed"), (None, "1h", "failed")]
)
@pytest.mark.extended
def test_a_500_as_a_soak_starts_removes_nothing(cases, proxy, env, times, soak, state):
    cases.write({"web": [config_map("a"), claim()]}, waves=[{"name": "all", "soak": soak}])

    def at_the_soak(seen):
        # Once Helm has completed its record, nothing reads the ConfigMap before the soak does.
        if seen.matches("PUT", "/secrets/") and proxy.count("PUT", "/secrets/") == 1:
            proxy.inject(Reply(500), "GET", f"{cases.namespace('web')}/configmaps/a", times)

    proxy.choose = at_the_soak
    assert cases.run("run", code=int(state == "failed"), env=env)["web"]["state"] == state
    assert cases.statuses("web") == ["deployed"]
    assert "deletionTimestamp" not in cases.get("web", "PersistentVolumeClaim", "data")["metadata"]


@pytest.mark.extended
def test_an_outage_of_a_minute_is_waited_out_while_other_clusters_carry_on(
    cases, fleet, proxy, env, unique, eventually
):
    def on(cluster, **values):
        return {"name": cluster, "namespaces": namespaces[cluster], "values": values}

    namespaces = {"east": [cases.namespace("web")], "west": [f"{unique}-{n}" for n in range(3)]}
    clusters = [on("east", objects=[hook("pre-install", fate=GATED)]), on("west", objects=[])]
    rollout = {"timeout": "55s", "parallel": 2}
    fleet.write({"chart": cases.chart, "rollout": rollout, "clusters": clusters})
    process = fleet.start("run", "-o", "jsonl", env=env)
    eventually(lambda: cases.get("web", "Job", "hook"))
    proxy.cut()
    time.sleep(60)
    eventually(lambda: list(outcomes(process).values()) == ["deployed"] * 3)
    assert "no contact" in json.dumps(events(process, "TargetWaiting"))
    cases.open_gate("web")
    proxy.heal()
    assert "east: contact is back" in process.finish().expect(0).output
    assert cases.statuses("web") == ["deployed"]


@pytest.mark.extended
def test_an_outage_does_not_count_as_a_soak(cases, fleet, proxy, env, eventually):
    cases.write({"web": [workload()]}, waves=[{"name": "all", "soak": "15s"}])
    process = fleet.start("run", "-o", "jsonl", env=env)
    eventually(lambda: events(process, "WaveSoaking"))
    proxy.cut(silently=True)
    eventually(lambda: len(events(process, "WaveSoaking")) > 1)
    assert not events(process, "WaveFinished")
    proxy.heal()
    process.finish().expect(0)


@pytest.mark.extended
def test_a_cached_token_may_expire_during_a_hook(
    cases, fleet, lab, proxy, tmp_path, eventually, helm_major
):
    cache, version = tmp_path / "token", "client.authentication.k8s.io/v1beta1"
    expiry = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")

    def issue(token):
        status = {"token": token, "expirationTimestamp": expiry}
        cache.write_text(json.dumps({"apiVersion": version, "status": status}))
        valid = Reword({"Authorization": f"Bearer {lab.token()}"})
        proxy.choose = lambda seen: (
            valid if seen.headers.get("Authorization") == f"Bearer {token}" else Reply(401)
        )

    issue("the-first-token")
    script = f"print(open({str(cache)!r}).read())"
    user = {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-Sc", script]}}
    cases.write({"web": [config_map("a"), hook("pre-install", fate=GATED)]})
    config = proxy.kubeconfig(tmp_path / "config", user)
    process = fleet.start("run", "-o", "json", env={"KUBECONFIG": config})
    eventually(lambda: cases.get("web", "Job", "hook"))
    issue("the-second-token")
    cases.open_gate("web")
    assert endings(cases.targets(process.finish().expect(0))) == {"web": "deployed"}
    assert cases.statuses("web") == ["deployed"]


@pytest.mark.extended
def test_a_run_that_wakes_after_another_took_over_writes_nothing(cases, fleet, eventually):
    def inventory(note, *more):
        return cases.write({"web": [config_map("a", note=note), *more]}, file=f"{note}.yaml")

    fleet.run("run", inventory=inventory("first")).expect(0)
    older = inventory("older", hook("pre-upgrade", fate=GATED))
    sleeper = fleet.start("run", "-o", "json", inventory=older)
    eventually(lambda: cases.get("web", "Job", "hook"))
    with suspended(psutil.Process(sleeper.pid), with_children=True):
        cases.open_gate("web")
        fleet.run("run", inventory=inventory("newer")).expect(0)
        written = cases.revisions("web")
    assert endings(cases.targets(sleeper.finish().expect(1))) == {"web": "unknown LockLost"}
    assert cases.get("web", "ConfigMap", "a")["data"] == {"note": "newer"}
    assert cases.revisions("web") == written


def test_a_500_is_not_remembered_against_a_change(cases, proxy, env):
    cases.write({"web": [config_map("a")]})
    proxy.inject(Reply(500), "POST", "/secrets", times=None)
    assert cases.run("run", "--skip-failed", code=1, env=env)["web"]["state"] == "failed"
    assert endings(cases.run("run", "--skip-failed")) == {"web": "deployed"}


@pytest.mark.extended
def test_a_wait_for_a_lock_is_not_remembered_against_a_change(cases, fleet, east, unique):
    role = thing("rbac.authorization.k8s.io/v1", "ClusterRole", unique)
    name = LockKey("", f"ClusterRole/{unique}/rbac.authorization.k8s.io").name
    east.apply(thing("v1", "Namespace", "fleetdeploy"))
    spec = {"holderIdentity": "another", "leaseDurationSeconds": 3600}
    east.apply(thing("coordination.k8s.io/v1", "Lease", name, spec=spec), "fleetdeploy")
    cases.write({"web": [role]}, timeout="15s", perCluster=1)
    assert endings(cases.run("run", "--skip-failed", code=1)) == {"web": "failed Locked"}
    east.delete("Lease", name, "fleetdeploy")
    cases.write({"web": [role]})
    assert endings(cases.run("run", "--skip-failed")) == {"web": "deployed"}


@pytest.mark.extended
def test_hooks_run_over_a_link_of_256_kbits(cases, proxy, env, helm_major):
    cases.write({"web": [config_map("a"), hook("pre-install")]})
    proxy.bytes_per_second = 32_000
    assert endings(cases.run("run", env=env)) == {"web": "deployed"}


@pytest.mark.extended
def test_without_leases_a_run_leaves_the_live_revision_of_another_alone(
    cases, fleet, proxy, env, tmp_path, lab, eventually
):
    cases.write({"web": [config_map("a"), hook("pre-install", fate=GATED)]})
    with FaultProxy(lab, "east") as slow:
        for each in (proxy, slow):
            each.inject(Reply(403), path="/leases", times=None)
        # Both have decided to install, before either Helm has made a revision.
        slow.inject(Reply(429, retry_after=1), "POST", "/secrets", times=None)
        late = fleet.start("run", env={"KUBECONFIG": slow.kubeconfig(tmp_path / "slow")})
        eventually(lambda: slow.count("POST", "/secrets"))
        with suspended(psutil.Process(late.pid)):
            early = fleet.start("run", env=env)
            eventually(lambda: cases.get("web", "Job", "hook"))
            slow.heal()
        late.finish().expect(1)
    assert cases.statuses("web") == ["pending-install"]
    cases.open_gate("web")
    early.finish().expect(0)
