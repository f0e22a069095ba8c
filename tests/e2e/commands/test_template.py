"""`template` and `-o markdown`, against a cluster."""

import yaml

from tests.support.markdown import Page

SEEN = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: seen}
    data:
      upgrade: {{ .Release.IsUpgrade | quote }}
      system: {{ (lookup "v1" "Namespace" "" "kube-system").metadata.name | quote }}
      note: {{ .Values.note | default "none" | quote }}
"""


def test_a_review_sees_the_cluster_and_writes_nothing(fleet, write_chart, east, unique):
    old, new = f"{unique}-old", f"{unique}-new"
    inventory = {"chart": write_chart({"seen.yaml": SEEN}), "clusters": ["east"]}
    fleet.write({**inventory, "namespaces": [old]})
    run = fleet.run("run", "-o", "markdown").expect(0)
    assert "succeeded after" in Page(run.stdout).prose
    assert f"east/{old}  installing" in run.stderr

    fleet.write({**inventory, "namespaces": [old, new]})
    printed = yaml.safe_load_all(fleet.run("template").expect(0).stdout)
    assert {each["metadata"]["namespace"]: each["data"] for each in printed} == {
        old: {"upgrade": "true", "system": "kube-system", "note": "none"},
        new: {"upgrade": "false", "system": "kube-system", "note": "none"},
    }

    fleet.write({**inventory, "namespaces": [old, new], "values": {"note": "@octocat"}})
    page = Page(fleet.run("plan", "-o", "markdown").expect(0).stdout)
    assert page.faults() == []
    assert "+  note: '@octocat'" in page.fences[0]
    assert (east.get("Namespace", new), len(east.history(unique, old))) == (None, 1)


def test_a_cluster_that_does_not_answer_leaves_no_manifest(fleet, write_chart, lab):
    dead = {"name": "north", "server": "https://127.0.0.1:1", "token": "unused-token"}
    chart = write_chart({"seen.yaml": SEEN})
    fleet.write({"chart": chart, "namespaces": ["blue"], "clusters": ["east", dead]})
    result = fleet.run("template").expect(3)
    assert result.stdout == ""
    assert "Not rendered: north/blue (Unreachable)" in result.stderr
    assert "pass --offline" in result.stderr


def test_an_undeclared_password_is_masked_as_it_is_in_a_diff(fleet, write_chart, lab, unique):
    seen = SEEN.replace(".Values.note", ".Values.dbPassword") + "      DB_PASS: Autumn2031\n"
    inventory = {"chart": write_chart({"seen.yaml": seen}), "values": {"dbPassword": "Summer2024"}}
    fleet.write({**inventory, "namespaces": [unique], "clusters": ["east"]})
    for command in (["template"], ["plan", "--diff"]):
        printed = fleet.run(*command).expect(0).output
        assert "note: '***'" in printed
        assert "DB_PASS: '***'" in printed
