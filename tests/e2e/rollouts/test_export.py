"""Exported manifests on a real API server. The lab runs no container, so the tests start the
command of each pod that the Job controller makes, on the files that the pod would see."""

import base64

import pytest

from tests.support.charts import DEPLOYMENT, write_file
from tests.support.exports import command_line, exported, mount, pod_of

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


@pytest.fixture
def write(lab, fleet, write_chart, unique):
    write_chart({"web.yaml": DEPLOYMENT})
    write_file(fleet.folder / "prod/namespaces.csv", f"namespace,note\n{unique},hello\n")

    def write(image="app:1", **top):
        write_file(fleet.folder / "values/base.yaml", {"image": image})
        usual = {
            "chart": f"../charts/{unique}-1.0.0",
            "secrets": {"key": {"env": "APP_KEY"}},
            "valuesFiles": ["../values/base.yaml"],
            "values": {"key": "${{ secrets.key }}", "note": "${{ vars.note }}"},
            "namespacesFrom": {"file": "namespaces.csv"},
            "clusters": ["east", "west"],
            "rollout": {"waves": [{"name": "canary", "selector": "cluster=east"}]},
        }
        return fleet.write({**usual, **top}, "prod/inventory.yaml")

    return write


@pytest.fixture
def run_shards(lab, fleet, east, unique, eventually, tmp_path_factory):
    def run(inventory):
        home, root = f"{unique}-jobs", tmp_path_factory.mktemp("pod")
        objects = exported(inventory, "--shards=2", f"--namespace={home}", "--name=deploy")
        secret = {"kubeconfig": lab.kubeconfig.read_bytes(), "APP_KEY": b"s3cret-key"}
        data = {key: base64.b64encode(value).decode() for key, value in secret.items()}
        east.create_namespace(home, RESTRICTED)
        named = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "deploy"}}
        for each in ({**named, "data": data}, *objects.values()):
            east.apply(each, home)
        job = objects["Job"]["metadata"]["name"]
        # On the simulated node, a pod succeeds once all that it refers to is there.
        eventually(lambda: east.get("Job", job, home)["status"]["succeeded"] == 2)

        pods = sorted(east.list("Pod", home), key=lambda pod: pod["metadata"]["name"])
        files = east.get("ConfigMap", objects["ConfigMap"]["metadata"]["name"], home)
        mount(pods[0], files, secret, root)
        shards = [
            fleet.start(*args, "-o", "json", env=env, inventory=False)
            for args, env in (command_line(pod, secret, root) for pod in pods)
        ]
        results = [shard.finish() for shard in shards]
        (run_id,) = {result.json["run"] for result in results}
        assert run_id.startswith(job)
        return results

    return run


@pytest.mark.parametrize("flags", [[], ["--shards=2"]], ids=["whole", "sharded"])
@pytest.mark.parametrize("cron", [None, "30 2 * * mon-fri", "@Daily"])
def test_the_api_server_accepts_the_manifests_and_their_pod(write, east, unique, cron, flags):
    own = {"name": "west", "kubeconfig": "~/.kube/prod"}
    inventory = write(
        clusters=[{"name": "east", "inCluster": True}, own],
        schedule={"timezone": "Europe/Berlin", **({"cron": cron} if cron else {})},
    )
    objects = exported(inventory, f"--namespace={unique}", *flags)
    kinds = ["ServiceAccount", "ConfigMap", "ClusterRoleBinding", "CronJob" if cron else "Job"]
    assert list(objects) == kinds

    east.create_namespace(unique, RESTRICTED)
    east.apply(objects["ServiceAccount"])
    pod = {**pod_of(objects), "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}}
    for each in (*list(objects.values())[1:], pod):
        path = east.path(each["kind"], None, unique)
        accepted = east.request("POST", f"{path}?dryRun=All&fieldValidation=Strict", each)
        assert accepted["metadata"]["name"] == each["metadata"]["name"]


def test_two_exported_shards_finish_a_rollout_together(write, run_shards, west, unique):
    states = [result.expect(0).states for result in run_shards(write())]
    assert states == [{f"east/{unique}": "deployed"}, {f"west/{unique}": "deployed"}]
    assert west.values(unique, unique) == {"image": "app:1", "key": "s3cret-key", "note": "hello"}


def test_both_exported_shards_halt_when_a_canary_fails_in_one(write, run_shards, west, unique):
    canary, rest = (result.expect(1).targets for result in run_shards(write("Not An Image")))
    assert canary[f"east/{unique}"]["state"] == "rolled-back"
    assert rest[f"west/{unique}"]["reason"] == "FailureBudgetSpent"
    assert west.get("Namespace", unique) is None


@pytest.mark.extended
def test_exported_shards_roll_a_stack_out(lab, fleet, write_chart, run_shards, unique):
    for name in ("agent", "app"):
        write_chart({"web.yaml": DEPLOYMENT}, name=name)
    agent = {"chart": "./charts/agent-1.0.0", "per": "cluster", "namespace": f"{unique}-system"}
    inventory = {
        "name": unique,
        "releases": {"agent": agent, "app": {"chart": "./charts/app-1.0.0", "needs": ["agent"]}},
        "namespaces": [unique],
        "clusters": ["east", "west"],
        "rollout": {"waves": [{"name": "canary", "selector": "cluster=east"}]},
    }
    results = run_shards(fleet.write(inventory))
    for result, cluster in zip(results, ("east", "west"), strict=True):
        ids = [f"{cluster}/{unique}-system:agent", f"{cluster}/{unique}:app"]
        assert result.expect(0).states == dict.fromkeys(ids, "deployed")

    app = fleet.json("status", "-r", "app").expect(0).targets[f"west/{unique}:app"]
    assert (app["state"], app["chart"]) == ("unchanged", "app")
    assert app["needs"] == [f"west/{unique}-system:agent"]
