"""`namespaceMetadata`, on new and existing namespaces."""

from tests.support.one_run import OneRun, once
from tests.support.tenants import by_tenant, tenants

WANTED = {"labels": {"tier": "gold"}, "annotations": {"owner": "team ${{ cluster }}"}}
WITNESS = """\
{{- $namespace := lookup "v1" "Namespace" "" .Release.Namespace }}
apiVersion: v1
kind: ConfigMap
metadata: {name: witness}
data: {tier: {{ dig "metadata" "labels" "tier" "none" $namespace | quote }}}
"""


class TestMetadata(OneRun):
    @once
    def results(fleet, write_chart, east, unique):
        east.create_namespace(f"{unique}-old", {"tier": "free", "theirs": "kept"})
        chart = write_chart({"a.yaml": WITNESS})
        fleet.write(tenants(chart, unique, "new", "old", namespaceMetadata=WANTED))
        seen = {"plan": fleet.json("plan", "--diff").expect(0), "run": fleet.json("run").expect(0)}
        east.patch("Namespace", f"{unique}-new", None, {"metadata": {"labels": {"tier": None}}})
        seen["drift"] = fleet.json("status", "--drift").expect(0)
        return seen | {"again": fleet.json("run").expect(0)}

    def test_the_plan_shows_only_what_changes(self, results):
        change = by_tenant(results["plan"], "changes")["old"][0]
        assert change["title"] == "Namespace/<namespace>"
        assert "-    tier: free\n+    tier: gold" in change["diff"]
        assert "theirs" not in change["diff"]

    def test_it_is_set_before_helm_runs(self, results, east, unique):
        for tenant in ("new", "old"):
            assert east.get("ConfigMap", "witness", f"{unique}-{tenant}")["data"]["tier"] == "gold"

    def test_other_labels_stay(self, results, east, unique):
        metadata = east.get("Namespace", f"{unique}-old")["metadata"]
        assert metadata["labels"]["theirs"] == "kept"
        assert metadata["annotations"]["owner"] == "team east"

    def test_a_lost_label_is_drift(self, results):
        drift = by_tenant(results["drift"], "drift")
        assert "metadata.labels.tier" in drift["new"][0]
        assert drift["old"] == []

    def test_a_run_puts_it_right_without_an_upgrade(self, results, east, unique):
        assert by_tenant(results["again"], "action") == {"new": "update", "old": "none"}
        assert by_tenant(results["again"], "revision") == {"new": 1, "old": 1}
        assert east.get("Namespace", f"{unique}-new")["metadata"]["labels"]["tier"] == "gold"
