"""What targets can contend for besides names: node ports, and the paths of a host."""

from tests.support.one_run import OneRun, once
from tests.support.tenants import by_tenant, tenants, when
from tests.support.workloads import thing

SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: NodePort, ports: [{port: 80, nodePort: {{ .Values.port }}}]}
"""
INGRESS = """\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - host: {{ .Values.host }}
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
"""


class TestContendedPorts(OneRun):
    @once
    def ports(east, unique):
        """The cluster chooses two, and the second is given back."""
        east.create_namespace(namespace := f"{unique}-stranger")
        spec = {"type": "NodePort", "ports": [{"port": 80}]}
        for name in ("taken", "free"):
            east.apply(thing("v1", "Service", name, spec=spec), namespace)
        found = {
            each["metadata"]["name"]: each["spec"]["ports"][0]["nodePort"]
            for each in east.list("Service", namespace)
        }
        east.delete("Service", "free", namespace)
        return found

    @once
    def chart(write_chart):
        templates = {
            "s.yaml": when(".Values.port", SERVICE),
            "i.yaml": when(".Values.host", INGRESS),
        }
        return write_chart(templates)

    @once
    def result(fleet, chart, ports, unique):
        values = {
            **{name: {"port": ports["free"]} for name in ("a", "b")},
            "late": {"port": ports["taken"]},
            **{name: {"host": "shop.example.org"} for name in ("c", "d")},
            "apart": {"host": "other.example.org"},
        }
        entries = ({"name": name, "values": each} for name, each in values.items())
        fleet.write(tenants(chart, unique, *entries, rollout={"preflight": "warn"}))
        return fleet.json("plan").expect(3)

    @once
    def limited(result, fleet, chart, ports, limited_user, unique):
        env = {"KUBECONFIG": limited_user([f"{unique}-mine"])}
        values, rollout = {"port": ports["taken"]}, {"preflight": "warn"}
        fleet.write(tenants(chart, unique, "mine", values=values, rollout=rollout))
        return fleet.json("plan", env=env).expect(3)

    def test_two_targets_that_want_one_node_port_conflict(self, result, ports):
        assert [by_tenant(result, "reason")[name] for name in "ab"] == ["Conflict"] * 2
        assert f"node port {ports['free']} is claimed by 2" in by_tenant(result, "message")["a"]

    def test_a_live_service_keeps_its_port_and_is_named(self, result, unique):
        assert by_tenant(result, "reason")["late"] == "Conflict"
        assert f"Service/taken in {unique}-stranger" in by_tenant(result, "message")["late"]

    def test_no_renaming_is_offered_as_a_fix(self, result):
        assert [conflict["fixes"] for conflict in result.json["conflicts"]] == [[], []]

    def test_a_user_who_cannot_list_services_meets_the_conflict_too(self, limited):
        assert by_tenant(limited, "reason") == {"mine": "Conflict"}

    def test_one_host_and_path_claimed_twice_is_a_warning(self, result):
        warnings = by_tenant(result, "warnings")
        warned = {name for name, said in warnings.items() if any("Ingresses" in w for w in said)}
        assert warned == {"c", "d"}
        assert by_tenant(result, "reason")["c"] is None
