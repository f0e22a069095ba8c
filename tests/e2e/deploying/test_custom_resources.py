"""How a custom resource's status ends a run. Its CRD has no status subresource, so a chart can
write the status that an operator would."""

import pytest
import yaml

from tests.support.cases import BROKEN, config_map, ending, endings
from tests.support.one_run import OneRun, once
from tests.support.real_node.widgets import definition, widget
from tests.support.statuses import conditions, needs_cel
from tests.support.waiting import eventually
from tests.support.workloads import pod_spec, thing, workload

BRIEF = {"rollout": {"timeout": "30s"}}


def define(east, unique):
    """Returns a maker of Widgets with a given status."""
    group = f"{unique}.example.com"
    crd = definition(group)
    del crd["spec"]["versions"][0]["subresources"]
    east.apply(crd)
    return lambda **status: {**widget(group=group), "status": status}


def set_phase(east, obj, namespace, phase):
    path = f"/apis/{obj['apiVersion']}/namespaces/{namespace}/widgets/main"
    merge = {"Content-Type": "application/merge-patch+json"}
    east.request("PATCH", path, {"status": {"phase": phase}}, merge)


def rule(obj, **expressions):
    entry = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **expressions}
    return {"health": {"rules": [entry]}}


@needs_cel
class TestVerdicts(OneRun):
    @once
    def runs(cases, east, unique):
        saying = define(east, unique)
        failed, lost, settings = saying(phase="Failed"), saying(phase="Lost"), config_map("x")
        first = cases.deploy(
            {
                "guess": [failed, BRIEF],
                "both": [failed, BROKEN],
                "plain": [saying(**conditions("Ready=False")), BRIEF],
                "excused": [failed, rule(failed, current="has(status.phase)")],
                "lost": [lost, rule(lost, current="true", failed="status.phase == 'Lost'"), BRIEF],
                "typo": [failed, rule(failed, current="status.pahse == 'Up'"), BRIEF],
                "builtin": [settings, rule(settings, current="true", failed="kind != ''"), BRIEF],
            },
            code=1,
            maxFailures="100%",
        )
        pasted = yaml.safe_load(first["guess"]["hint"].partition("inventory: ")[2])
        set_phase(east, failed, cases.namespace("guess"), "Running")
        return first, cases.deploy({"guess": [failed, pasted]})

    @pytest.mark.parametrize(
        ("case", "expected"),
        [
            ("guess", "failed LooksUnhealthy"),
            ("both", "rolled-back InvalidImageName"),
            ("plain", "rolled-back NotReady"),
            ("excused", "deployed"),
            ("lost", "rolled-back NotReady"),
            ("typo", "failed HealthRuleError"),
            ("builtin", "rolled-back NotReady"),
        ],
    )
    def test_only_what_is_certain_is_undone(self, runs, cases, case, expected):
        assert ending(runs[0][case]) == expected
        assert cases.statuses(case) == ([] if "rolled-back" in expected else ["deployed"])

    def test_a_rules_error_is_shown(self, runs):
        assert "there is no field `pahse`" in runs[0]["typo"]["message"]

    def test_pasting_the_rule_upgrades_nothing(self, runs):
        assert ending(runs[1]["guess"]) == "unchanged"


@pytest.mark.extended
def test_a_guess_in_a_soak_fails_the_target_and_leaves_it_in_place(cases, fleet, east, unique):
    running = define(east, unique)(phase="Running")
    cases.write({"soak": [running]}, grace="1s", waves=[{"name": "all", "soak": "1h"}])
    process = fleet.start("run", "-o", "jsonl")
    eventually(lambda: "WaveSoaking" in process.output(), timeout=120)
    set_phase(east, running, cases.namespace("soak"), "Failed")

    assert "LooksUnhealthy" in process.finish().expect(1).stdout
    assert cases.statuses("soak") == ["deployed"]


@pytest.mark.extended
def test_a_failure_from_before_the_change_fails_the_target_and_undoes_nothing(cases, east, unique):
    broken = define(east, unique)(**conditions("Ready=False/DiskFull"))
    cases.helm("silent", "install", broken)
    changed = {**broken, "spec": {"size": 2}}
    target = cases.deploy({"silent": [changed]}, "--adopt", code=1, timeout="10s")["silent"]

    assert ending(target) == "failed LooksUnhealthy"
    assert "DiskFull" in target["message"]
    assert cases.statuses("silent") == ["superseded", "deployed"]


@pytest.mark.extended
def test_a_first_word_that_sounds_well_is_not_the_last(cases, fleet, east, unique):
    created = define(east, unique)(phase="Created")
    cases.write({"early": [created, {"health": {"settle": "1h"}}]}, timeout="20s")
    process = fleet.start("run", "-o", "jsonl")
    eventually(lambda: "so it must look well for 1h" in process.output(), timeout=120)
    set_phase(east, created, cases.namespace("early"), "Error")

    assert "LooksUnhealthy" in process.finish().expect(1).stdout


def controlled_by(owner, obj):
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    link = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    return {**obj, "metadata": {**obj["metadata"], "ownerReferences": [{**link, **identity}]}}


@pytest.mark.extended
class TestAnOperatorsWorkloads(OneRun):
    """The operator says `Running` as soon as it has created them. The test plays its part."""

    @once
    def runs(cases, east, unique):
        saying = define(east, unique)
        running, ready = saying(phase="Running"), saying(**conditions("Ready=True"))
        late_crash = workload(probe=None, fate={"crash-after": 5})
        situations = {
            "well": (running, workload()),
            "broken": (running, BROKEN),
            "nested": (running, workload("StatefulSet", image="missing:1")),
            "unprobed": (running, late_crash),
            "standby": (running, workload(image="unready:1")),
            "bare": (running, thing("v1", "Pod", "worker", spec=pod_spec("crash:1"))),
            "vouched": (ready, BROKEN),
            "unrelated": (running, BROKEN),
        }
        cases.deploy({case: [resource] for case, (resource, _) in situations.items()})
        for case, (resource, made) in situations.items():
            namespace = cases.namespace(case)
            path = f"/apis/{resource['apiVersion']}/namespaces/{namespace}/widgets"
            owner = east.request("GET", f"{path}/main")
            if case in ("nested", "unrelated"):
                group = {**running, "metadata": {"name": "group"}}
                group = controlled_by(owner, group) if case == "nested" else group
                owner = east.request("POST", path, group)
            east.apply(controlled_by(owner, made), namespace)

        changed = {case: [{**pair[0], "spec": {"size": 2}}] for case, pair in situations.items()}
        rollout = {"timeout": "30s", "grace": "3s", "onFailure": "keep", "maxFailures": "100%"}
        return cases.deploy(changed, code=1, **rollout), cases.run("status", code=1)

    def test_they_count_unless_a_condition_vouches_for_the_resource(self, runs):
        assert endings(runs[0]) == {
            "well": "deployed",
            "broken": "failed InvalidImageName",
            "nested": "failed ImagePullBackOff",
            "unprobed": "failed CrashLoopBackOff",
            "standby": "failed LooksUnhealthy",
            "bare": "failed CrashLoopBackOff",
            "vouched": "deployed",
            "unrelated": "deployed",
        }

    def test_the_message_names_the_resource_and_the_workload(self, runs):
        for targets in runs:
            expected = "Widget/main: StatefulSet/web: cannot pull image missing:1"
            assert expected in targets["nested"]["message"]
