import base64
import json
from types import SimpleNamespace

from tests.support.cases import GATED, config_map, ending, endings
from tests.support.charts import DEPLOYMENT
from tests.support.notifications import receiving
from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.operators import widget_crd
from tests.support.tenants import by_tenant, tenants
from tests.support.waiting import eventually
from tests.support.workloads import PROBE, thing, workload


def test_replicas_are_drift_only_where_no_autoscaler_owns_them(fleet, east, write_chart, unique):
    chart = write_chart({"web.yaml": DEPLOYMENT})
    fleet.write(tenants(chart, unique, "auto", "manual", health={"wait": False}))
    fleet.run("run").expect(0)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": unique}
    spec = {"scaleTargetRef": target, "maxReplicas": 3}
    east.apply(
        thing("autoscaling/v1", "HorizontalPodAutoscaler", "web", spec=spec), f"{unique}-auto"
    )
    for name in ("auto", "manual"):
        east.patch("Deployment", unique, f"{unique}-{name}", {"spec": {"replicas": 2}})

    assert by_tenant(fleet.json("status", "--drift"), "drift") == {
        "auto": [],
        "manual": [f"Deployment/{unique}: spec.replicas is 2, the release has 1"],
    }


REPAIR, REPORT = {"drift": "repair"}, {"drift": "report"}
LOGIN = thing("v1", "Secret", "login", stringData={"password": "first-password"})
POD = "spec.template.spec"
EDITS = [
    f'Deployment/web: {POD}.containers[app].image is "app:edited", the release has "app:1"',
    f"Deployment/web: {POD}.containers[debug] was added by kubectl-edit",
    f"Deployment/web: {POD}.containers[app].env[TOKEN] was added by kubectl-edit",
]
GROWN = "Widget/w: spec.size is 2, the release has 1 (not repaired: that could lose data)"


def edit(cluster, namespace, manager, *containers):
    path = f"{cluster.path('Deployment', 'web', namespace)}?fieldManager={manager}"
    patch = {"spec": {"template": {"spec": {"containers": containers}}}}
    cluster.request(
        "PATCH", path, patch, {"Content-Type": "application/strategic-merge-patch+json"}
    )


def containers(cases, case):
    found = cases.get(case, "Deployment", "web")["spec"]["template"]["spec"]["containers"]
    return {c["name"]: [c["image"], *(each["name"] for each in c.get("env", ()))] for c in found}


def test_a_repair_waits_for_the_end_of_a_freeze(cases, fleet, east):
    cases.deploy({"a": [config_map("c", colour="blue"), REPAIR]})
    east.patch("ConfigMap", "c", cases.namespace("a"), {"data": {"colour": "red"}})
    with fleet.inventory.open("a") as file:
        file.write("schedule: {freezes: [{from: 2000-01-01, to: 2999-01-01}]}\n")

    assert endings(cases.run("run", code=5)) == {"a": "deferred Frozen"}
    assert cases.get("a", "ConfigMap", "c")["data"] == {"colour": "red"}


def test_a_repair_under_a_saved_plan_is_checked_again(cases, fleet, east, tmp_path):
    calls, saved = tmp_path / "calls", tmp_path / "saved.json"
    check = {"name": "smoke", "command": ["sh", "-c", f"echo call >> {calls}"]}
    with cases.write({"a": [config_map("c", token="blue"), REPAIR]}).open("a") as file:
        file.write(f"rollout: {json.dumps({'waves': [{'name': 'all', 'checks': [check]}]})}\n")
    cases.run("run")
    east.patch("ConfigMap", "c", cases.namespace("a"), {"data": {"token": "typed-by-hand"}})

    planned = fleet.run("plan", "-o", "markdown", "--out", str(saved)).expect(0)
    fleet.run("run", "--plan", str(saved)).expect(0)

    assert "data.token" in planned.output
    assert "typed-by-hand" not in planned.output + saved.read_text()
    assert cases.get("a", "ConfigMap", "c")["data"] == {"token": "blue"}
    assert calls.read_text().split() == ["call", "call"]


class TestRepairsThatFail(OneRun):
    """`refused` would get a limit below the request that was added. `back` is edited again."""

    @once
    def result(cases, fleet, east):
        no_wait = {"health": {"wait": False}}
        limited = workload(container={"resources": {"limits": {"memory": "1Mi"}}})
        back = [config_map("c", colour="blue"), workload(fate=GATED), REPAIR]
        cases.deploy({"refused": [limited, no_wait], "back": [*back, no_wait]})
        more = {"limits": {"memory": "8Gi"}, "requests": {"memory": "7777Mi"}}
        edit(east, cases.namespace("refused"), "kubectl-edit", {"name": "app", "resources": more})
        by_hand = ("ConfigMap", "c", cases.namespace("back"), {"data": {"colour": "red"}})
        east.patch(*by_hand)

        cases.write({"refused": [limited, no_wait, REPAIR], "back": back}, maxFailures=2)
        process = fleet.start("run", "--skip-blocked", "-o", "json", "--log-level", "debug")
        eventually(lambda: cases.get("back", "ConfigMap", "c")["data"]["colour"] == "blue", 240)
        east.patch(*by_hand)
        cases.open_gate("back")
        return process.finish().expect(1)

    def test_a_refusal_blocks_its_target_and_names_the_field(self, result, cases):
        target = cases.targets(result)["refused"]
        assert ending(target) == "blocked Rejected"
        assert f"{POD}.containers[0].resources.requests" in target["message"]
        assert target["drift"][0].endswith("(not repaired: the cluster refuses it)")

    def test_a_refusal_quotes_no_live_value(self, result):
        assert "7777Mi" not in result.output

    def test_drift_that_is_back_fails_and_names_its_writer(self, result, cases):
        target = cases.targets(result)["back"]
        assert ending(target) == "failed Drifted"
        assert 'data.colour is "***"' in target["message"]
        assert "field manager: tests" in target["hint"]
        assert cases.statuses("back") == ["deployed"]


class TestReportAndRepair(OneRunPerHelm):
    @once
    def webhook_bodies(cases, east, unique, helm_major):
        """Deploy the fleet, make it drift, and collect what its webhook receives from then on."""
        group = f"{unique}.example.org"
        east.apply(widget_crd(group))
        widget = thing(f"{group}/v1", "Widget", "w", spec={"colour": "blue", "size": 1})
        fleet_of = {
            "repaired": [workload(), LOGIN, REPAIR],
            "upgraded": [workload(), REPAIR],
            "reported": [workload(), REPORT],
            "held": [workload(), REPAIR],
            "custom": [widget, config_map("c", a="b"), REPAIR, {"health": {"wait": False}}],
            # Helm 3 lets the server drop a field that it does not know.
            "clean": [config_map("c", a="b") | ({"typo": 1} if helm_major == 3 else {}), REPAIR],
        }
        cases.deploy(fleet_of)
        variable = {"name": "TOKEN", "value": "typed-by-hand"}
        for case in ("repaired", "upgraded", "reported", "held"):
            edited = {"name": "app", "image": "app:edited", "env": [variable]}
            debug = {"name": "debug", "image": "debug:1", "readinessProbe": PROBE}
            edit(east, cases.namespace(case), "kubectl-edit", edited, debug)
        by_controller = {"name": "app", "env": [{"name": "CHECKSUM", "value": "1"}]}
        edit(east, cases.namespace("repaired"), "reload-controller", by_controller)
        changed = {"stringData": {"password": "second-password"}}
        east.patch("Secret", "login", cases.namespace("repaired"), changed)
        east.patch(
            f"Widget.{group}",
            "w",
            cases.namespace("custom"),
            {"spec": {"colour": "red", "size": 2}},
        )
        # As a repair leaves it that is cut off after its first write.
        east.apply(config_map("c", a="b"), cases.namespace("custom"), "fleetdeploy-repair")
        fleet_of["upgraded"][0] = workload(image="app:2")
        fleet_of["held"].append({"hold": "INC-42"})
        with receiving("hook", 200) as (url, bodies):
            with cases.write(fleet_of).open("a") as file:
                file.write(f"notify: [{{url: '{url}', when: [drifted]}}]\n")
            yield bodies

    @once
    def plan(webhook_bodies, fleet):
        return fleet.json("plan", "--diff", "--exit-code")

    @once
    def run(plan, fleet):
        return fleet.json("run")

    @once
    def after_run(run, cases, fleet):
        edited = ("repaired", "upgraded", "reported", "held")
        return SimpleNamespace(
            containers={case: containers(cases, case) for case in edited},
            statuses=cases.statuses("repaired"),
            plan=fleet.json("plan", "--exit-code"),
        )

    @once
    def upgrade(after_run, cases):
        cases.deploy({"repaired": [workload(image="app:3"), LOGIN]})

    def test_the_plan_shows_the_drift(self, plan, cases):
        targets = cases.targets(plan.expect(4))
        for case in ("upgraded", "reported", "held"):
            assert targets[case]["drift"] == EDITS
        assert {*targets["repaired"]["drift"]} == {*EDITS, "Secret/login: data.password differs"}
        assert targets["clean"]["drift"] == []
        assert targets["held"]["hold"]["action"] == "repair"

    def test_the_diff_shows_the_repair(self, plan, cases):
        targets = cases.targets(plan)
        changes = {each["title"]: each["diff"] for each in targets["repaired"]["changes"]}
        assert "+  template.spec.containers[app].image: app:1" in changes["Deployment/web (drift)"]
        assert "changes" not in targets["reported"]

    def test_only_drifted_targets_that_ask_for_it_are_repaired(self, run, after_run, cases):
        targets = cases.targets(run.expect(0))
        assert {case: (t["action"], t["state"]) for case, t in targets.items()} == {
            "repaired": ("repair", "deployed"),
            "upgraded": ("upgrade", "deployed"),
            "reported": ("none", "unchanged"),
            "held": ("none", "held"),
            "custom": ("repair", "deployed"),
            "clean": ("none", "unchanged"),
        }
        as_edited = {"app": ["app:edited", "TOKEN"], "debug": ["debug:1"]}
        assert after_run.containers == {
            "repaired": {"app": ["app:1", "CHECKSUM"]},
            "upgraded": {"app": ["app:2"]},
            "reported": as_edited,
            "held": as_edited,
        }
        assert after_run.statuses == ["deployed"]

    def test_the_run_says_what_is_left_and_the_next_has_nothing_to_do(self, run, after_run, cases):
        again = cases.targets(after_run.plan.expect(4))
        for targets in (cases.targets(run), again):
            left = {case: each["drift"] for case, each in targets.items() if each["drift"]}
            assert left == {"reported": EDITS, "held": EDITS, "custom": [GROWN]}
        assert {each["action"] for each in again.values()} == {"none"}

    def test_helm_has_the_fields_again(self, upgrade, cases):
        assert cases.image("repaired") == "app:3"

    def test_the_webhook_is_told(self, run, webhook_bodies):
        (body,) = webhook_bodies
        assert len(body["drift"]) == len(EDITS) + 4

    def test_no_secret_is_printed(self, plan, run, webhook_bodies):
        printed = plan.expect(4).output + run.expect(0).output + json.dumps(webhook_bodies)
        coded = (base64.b64encode(f"{n}-password".encode()).decode() for n in ("first", "second"))
        for secret in ("typed-by-hand", "-password", *coded):
            assert secret not in printed
