"""An operator, a database and an app, from an empty cluster to three tenants in one run."""

import yaml

from tests.support.one_run import OneRun, once
from tests.support.real_node import widgets
from tests.support.real_node.pods import HTTP_PROBE, IDLE, service, shell
from tests.support.workloads import workload

TENANTS = ("a", "b", "c")
# The app is told what the operator has said about its database, which no plan can know.
ANSWER = """\
{{- $db := lookup "GROUP/v1" "Widget" .Release.Namespace "main" }}
{{- $answer := first (dig "status" "conditions" list $db) | required "the database is not up" }}
"""
SERVE = "echo {{ $answer.reason }} > /tmp/index.html; httpd -p 8080 -h /tmp; " + IDLE


class TestThreeTenants(OneRun):
    @once
    def result(fleet, write_chart, node, unique):
        group, system = f"{unique}.example.com", f"{unique}-system"
        objects = {f"{n}.yaml": o for n, o in enumerate(widgets.operator_objects(system, group))}
        operator = write_chart(
            objects, name="operator", files={"crds/widget.yaml": widgets.definition(group)}
        )
        db = write_chart({"db.yaml": widgets.widget(group=group, answerAfter=2)}, name="db")
        web = workload(**shell(SERVE, container={"readinessProbe": HTTP_PROBE}))
        web = ANSWER.replace("GROUP", group) + yaml.dump(web, width=1000)
        app = write_chart({"web.yaml": web, "service.yaml": service()}, name="app")
        releases = {
            "operator": {"chart": operator, "per": "cluster", "namespace": system},
            "db": {"chart": db, "needs": ["operator"], "health": {"settle": "90s"}},
            "app": {"chart": app, "needs": ["db"]},
        }
        cluster = {"name": "east", "namespaces": [f"{unique}-{each}" for each in TENANTS]}
        fleet.write({"name": unique, "releases": releases, "clusters": [cluster]})
        return fleet.json("run", timeout=480).expect(0)

    def test_all_seven_targets_are_deployed(self, result):
        assert list(result.states.values()) == ["deployed"] * 7

    def test_each_app_serves_what_the_operator_said_of_its_database(self, result, node, unique):
        assert [node.fetch("web", f"{unique}-{each}") for each in TENANTS] == ["Reconciled\n"] * 3
