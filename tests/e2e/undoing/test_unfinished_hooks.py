"""A hook that its Helm leaves behind must not start after the undo, nor be cut short by it."""

import pytest

from tests.support.cases import GATED, config_map, ending
from tests.support.one_run import OneRunPerHelm, once
from tests.support.workloads import claim, job, pod_spec, thing

OLD, NEW = config_map("settings", version="1"), config_map("settings", version="2")
NO_IMAGE = "missing:1"
DELETED = "the hook had not started, and was deleted"
RUNNING = "Job/hook: the hook was left, and it has started, and may still be running"
NO_HOOKS = "the undo ran no hooks, as one would have replaced Job/hook"


def hook(events="pre-upgrade", **pod):
    """It has the default `backoffLimit`, so a pod that is deleted would be replaced."""
    policy = {"helm.sh/hook-delete-policy": "before-hook-creation,hook-failed"}
    return job("hook", None, {"helm.sh/hook": events, **policy}, **pod)


def refuse_to_delete_pods(cluster, namespace):
    group = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    where = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    match = {"resourceRules": [rule | {"operations": ["DELETE"]}], "namespaceSelector": where}
    policy = {"matchConstraints": match, "validations": [{"expression": "false"}]}
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    cluster.apply(thing(group, "ValidatingAdmissionPolicy", namespace, spec=policy))
    cluster.apply(thing(group, "ValidatingAdmissionPolicyBinding", namespace, spec=binding))


@pytest.mark.extended
class TestHooksThatOutliveHelm(OneRunPerHelm):
    @once
    def targets(cases, fleet, east, eventually):
        bare = pod_spec(NO_IMAGE, restartPolicy="Never")
        prepare = [{"name": "prepare", "image": "app:1"}]
        upgrades = {
            "job": [hook(image=NO_IMAGE)],
            "pod": [thing("v1", "Pod", "hook", {"helm.sh/hook": "post-upgrade"}, spec=bare)],
            "init": [hook(image=NO_IMAGE, initContainers=prepare)],
            "running": [hook("pre-upgrade,pre-rollback", fate=GATED)],
            "kept": [hook(image=NO_IMAGE), {"rollout": {"onFailure": "keep"}}],
            "owner": [hook(image=NO_IMAGE)],
            "refused": [hook(image=NO_IMAGE)],
        }
        refuse_to_delete_pods(east, cases.namespace("refused"))
        first = {case: [OLD] for case in upgrades} | {"running": [OLD, hook("pre-rollback")]}
        cases.deploy(first)
        second = {case: [NEW, *parts] for case, parts in upgrades.items()}
        cases.write(second | {"install": [NEW, hook("pre-install", image=NO_IMAGE)]}, timeout="25s")
        process = fleet.start("run", "--output", "json")
        owner = eventually(lambda: cases.get("owner", "Job", "hook"))
        reference = {"apiVersion": "batch/v1", "kind": "Job", "name": "hook"}
        data = claim()
        data["metadata"]["ownerReferences"] = [reference | {"uid": owner["metadata"]["uid"]}]
        east.apply(data, cases.namespace("owner"))
        return cases.targets(process.finish().expect(1))

    @pytest.mark.parametrize(("case", "kind"), [("job", "Job"), ("pod", "Pod"), ("install", "Job")])
    def test_one_that_has_not_started_is_deleted(
        self, targets, cases, east, eventually, case, kind
    ):
        assert ending(targets[case]) == "rolled-back ImagePullBackOff"
        assert targets[case]["notes"][1:] == [f"{kind}/hook: {DELETED}"]
        assert any(NO_IMAGE in line for line in targets[case]["evidence"])
        assert cases.get(case, "Job", "hook") is None
        eventually(lambda: not east.list("Pod", cases.namespace(case)))

    @pytest.mark.parametrize(
        ("case", "state", "words"),
        [
            ("init", "rolled-back", RUNNING),
            ("running", "rolled-back", RUNNING),
            ("kept", "failed", "it has not started, and may yet"),
            ("owner", "rolled-back", "would delete data"),
            ("refused", "rolled-back", "denied request"),
        ],
    )
    def test_any_other_is_left_and_named(self, targets, cases, east, case, state, words):
        assert targets[case]["state"] == state
        assert words in targets[case]["notes"][1]
        assert cases.get(case, "Job", "hook")["status"]["active"] == 1
        (pod,) = east.list("Pod", cases.namespace(case))
        assert "deletionTimestamp" not in pod["metadata"]

    def test_a_rollback_does_not_replace_one_that_is_running(self, targets):
        assert targets["running"]["notes"][1:] == [RUNNING, NO_HOOKS]
