"""A command needs only the secrets of what it selects."""

from tests.support.one_run import OneRun, once
from tests.support.tenants import CONFIG


class TestWithoutProductionsSecret(OneRun):
    @once
    def results(fleet, write_chart, unique):
        def cluster(name):
            secrets = {"key": {"env": f"{name.upper()}_KEY"}}
            return {"name": name, "namespaces": [unique], "secrets": secrets}

        values = {"note": "${{ secrets.key }}"}
        chart = write_chart({"a.yaml": CONFIG})
        fleet.write(
            {"chart": chart, "values": values, "clusters": [cluster("east"), cluster("west")]}
        )
        first, second = ({"EAST_KEY": f"correct-horse-{n}"} for n in (1, 2))
        fleet.run("run", "-t", "east/*", env=first).expect(0)
        return {
            "whole": fleet.run("validate", env=first),
            "no secrets": fleet.run("validate", "--no-secrets"),
            "selected": fleet.json("run", "-t", "east/*", env=second),
            "rollback": fleet.run("rollback", "--yes", "--diff"),
        }

    def test_the_whole_inventory_needs_it(self, results):
        assert "WEST_KEY" in results["whole"].expect(2).output

    def test_validate_can_do_without_any(self, results):
        assert "is valid: 2 targets" in results["no secrets"].expect(0).stdout

    def test_another_cluster_is_deployed(self, results):
        assert list(results["selected"].expect(0).states.values()) == ["deployed"]

    def test_a_rollback_needs_none_and_shows_none(self, results, east, unique):
        assert "correct-horse" not in results["rollback"].expect(0).output
        assert east.get("ConfigMap", unique, unique)["data"] == {"note": "correct-horse-1"}
