"""The fixes that a plan offers for a conflict."""

import yaml

from tests.support.tenants import ACCOUNT, BINDING, CONFIG, ROLE, VOLUME, by_tenant, tenants, when
from tests.support.workloads import thing

READER = "and .Values.rbac.create .Values.reader.enabled"
TEMPLATES = {
    "role.yaml": when(READER, ROLE),
    "binding.yaml": when(READER, BINDING),
    "account.yaml": when(".Values.reader.enabled", ACCOUNT),
    "config.yaml": when(".Values.reader.enabled", CONFIG),
}
VALUES = {"rbac": {"create": True}, "reader": {"enabled": True}}


def role(name):
    return yaml.dump(thing("rbac.authorization.k8s.io/v1", "ClusterRole", name))


def patches(conflict):
    return [fix["patch"] for fix in conflict["fixes"]]


def test_each_printed_fix_clears_the_conflict_when_it_is_pasted(lab, fleet, write_chart, unique):
    inventory = tenants(write_chart(TEMPLATES, VALUES), unique, "a", "b")
    fleet.write(inventory)
    printed = fleet.run("plan").expect(3).stdout.partition("into the inventory:\n\n")[2]
    fixes = [yaml.safe_load(block) for block in printed.split("\n\n")[:-1]]

    per_namespace = unique + "-${{ namespace }}"
    kinds = ("ClusterRole", "ClusterRoleBinding")
    assert fixes == [
        {"release": per_namespace},
        {"values": {"fullnameOverride": per_namespace}},
        # `rbac.create` would remove fewer objects, but leave the service account powerless.
        {"values": {"reader": {"enabled": False}}},
        {"shared": [{"kind": kind, "name": f"{unique}-reader"} for kind in kinds]},
    ]
    assert "# turns off ServiceAccount/reader" in printed
    for fix in fixes:
        fleet.write({**inventory, **fix})
        fleet.run("plan").expect(0)


def test_a_fix_is_offered_only_on_the_clusters_where_it_works(lab, fleet, write_chart, unique):
    clusters = [{"name": "east"}, {"name": "west", "values": {"reader": {"enabled": True}}}]
    namespaces = [f"{unique}-a", f"{unique}-b"]
    chart = write_chart(TEMPLATES, VALUES)
    fleet.write(tenants(chart, unique, clusters=clusters, namespaces=namespaces))

    found = fleet.json("plan").expect(3).json["conflicts"]

    switches = {c["cluster"]: c["fixes"][2] for c in found if c["kind"] == "ClusterRole"}
    assert switches["east"]["patch"] == {"values": {"reader": {"enabled": False}}}
    assert switches["west"]["patch"] == {"values": {"rbac": {"create": False}}}
    assert "takes rights from ServiceAccount/reader" in switches["west"]["notes"][1]


def test_no_fix_deletes_a_volume_and_a_new_name_says_what_it_leaves_behind(
    lab, fleet, write_chart, unique
):
    templates = {
        name: when(".Values.on", t) for name, t in {"r.yaml": ROLE, "v.yaml": VOLUME}.items()
    }
    chart = write_chart(templates, {"on": True})
    fleet.write(tenants(chart, unique, "a"))
    fleet.run("run").expect(0)
    fleet.write(tenants(chart, unique, "a", "b"))

    result = fleet.json("plan").expect(3)

    [conflict] = result.json["conflicts"]
    assert conflict["owner"] == f"{unique}-a/{unique}"
    assert by_tenant(result) == {"a": "planned", "b": "blocked"}
    assert [next(iter(patch)) for patch in patches(conflict)] == ["release", "shared"]
    assert "leaves 1 installed release behind" in conflict["fixes"][0]["notes"][0]

    [alone] = fleet.json("plan", "-t", "*-b").expect(3).json["conflicts"]
    assert (alone["claimants"], alone["owner"]) == ([f"east/{unique}-b"], conflict["owner"])


def test_the_search_combines_switches_and_says_where_it_stopped(lab, fleet, write_chart, unique):
    either = "or .Values.one .Values.other"
    templates = {f"{n}.yaml": when(either, role(f"{unique}-{n}")) for n in range(9)}
    differing = role(f"{unique}-stuck") + "rules: [{nonResourceURLs: [/{{.Release.Namespace}}]}]\n"
    values = {"one": True, "other": True}
    fleet.write(tenants(write_chart({**templates, "z.yaml": differing}, values), unique, "a", "b"))

    text = fleet.run("plan").expect(3).stdout

    cleared, _, stuck = text.partition(f"Conflict: ClusterRole/{unique}-stuck")
    assert "To clear these 9 conflicts" in cleared
    assert "# Set one to false and other to false" in cleared
    assert "values were tried only for the first 8 conflicts" in stuck
    assert "No inventory lines were found that clear this conflict" in stuck
