from tests.support.charts import DEPLOYMENT
from tests.support.tenants import by_tenant, tenants
from tests.support.workloads import thing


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
