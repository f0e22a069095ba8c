"""`requires`: production changes only when the canary, on another cluster, is evidence for it."""

import pytest

from tests.support.cases import BROKEN, OBJECTS, config_map, ending
from tests.support.one_run import OneRun, once

PROD = ("-t", "west/*")
UNREACHABLE = {"context": "no-such-context"}


def inventory(chart, unique, canary=None, prod=None, soak=0, checks=(), **rollout):
    waves = [
        {"name": "canary", "selector": "cluster=east", "soak": soak, "checks": list(checks)},
        {"name": "prod", "requires": "canary"},
    ]
    return {
        "chart": chart,
        "values": {"objects": [config_map("settings", a="1")]},
        "rollout": {"waves": waves, **rollout},
        "clusters": [
            {"name": "east", "namespaces": [unique], **(canary or {})},
            {"name": "west", "namespaces": [unique], **(prod or {})},
        ],
    }


def in_prod(result):
    return next(each for each in result.json["targets"] if each["cluster"] == "west")


def with_subchart(write_chart, content=1):
    about = {"apiVersion": "v2", "name": "part", "version": "1.0.0"}
    files = {"charts/part/Chart.yaml": about, "charts/part/values.yaml": {"n": content}}
    return write_chart(OBJECTS, files=files)


def test_a_canary_that_is_not_installed_blocks_the_run(fleet, write_chart, lab, unique):
    fleet.write(inventory(with_subchart(write_chart), unique))

    target = in_prod(fleet.json("run", *PROD).expect(3))

    assert ending(target) == "blocked RequirementUnmet"
    assert "not installed" in target["message"]


class TestACanaryOutsideTheSelection(OneRun):
    @once
    def canary(fleet, write_chart, unique):
        fleet.write(inventory(with_subchart(write_chart), unique))
        fleet.run("run", "-t", "east/*").expect(0)

    @pytest.mark.parametrize(
        ("content", "settings", "words"),
        [
            (1, {"soak": "1h"}, "has not passed its soak"),
            (1, {"canary": UNREACHABLE}, "east cannot be reached"),
            (2, {}, "1.0.0 with other content"),
        ],
        ids=["not soaked", "no way there", "other subchart"],
    )
    def test_one_that_proves_nothing_blocks_the_plan(
        self, canary, fleet, write_chart, unique, content, settings, words
    ):
        fleet.write(inventory(with_subchart(write_chart, content), unique, **settings))

        target = in_prod(fleet.json("plan", *PROD).expect(3))

        assert ending(target) == "blocked RequirementUnmet"
        assert words in target["message"]


def test_production_needs_no_secret_of_the_canary_and_once_unchanged_no_access(
    fleet, write_chart, lab, unique
):
    chart = with_subchart(write_chart)
    fleet.write(inventory(chart, unique))
    fleet.run("run", "-t", "east/*").expect(0)

    secret = {"secrets": {"key": {"env": "NOT_SET"}}, "values": {"key": "${{ secrets.key }}"}}
    fleet.write(inventory(chart, unique, canary=secret))
    assert ending(in_prod(fleet.json("run", *PROD).expect(0))) == "deployed"

    fleet.write(inventory(chart, unique, canary=UNREACHABLE))
    assert ending(in_prod(fleet.json("run", *PROD).expect(0))) == "unchanged"


def test_values_that_failed_at_the_canary_stay_out_until_it_has_succeeded_again(
    fleet, write_chart, lab, unique
):
    chart = write_chart(OBJECTS)
    checks = [{"name": "smoke", "command": ["test", "!", "-e", "broken"]}]

    def write(tag):
        values = {"objects": [config_map("settings", tag=tag)]}
        fleet.write(inventory(chart, unique, checks=checks) | {"values": values})

    write("good")
    fleet.run("run", "-t", "east/*").expect(0)
    write("bad")
    (fleet.folder / "broken").touch()
    fleet.run("run", "-t", "east/*").expect(1)
    assert "has failed on" in fleet.run("run", *PROD).expect(3).output
    write("good")
    fleet.run("run", "-t", "east/*").expect(0)
    fleet.run("plan", *PROD).expect(0)


def test_a_canary_that_fails_within_the_budget_keeps_the_wave_shut(
    fleet, write_chart, west, unique
):
    broken = {"values": {"objects": [BROKEN]}}
    fleet.write(inventory(write_chart(OBJECTS), unique, broken, maxFailures=5))
    assert ending(in_prod(fleet.json("run").expect(1))) == "blocked RequirementUnmet"
    assert west.get("Namespace", unique) is None


def test_a_shard_waits_for_the_canary_that_another_rolls_out(fleet, write_chart, lab, unique):
    fleet.write(inventory(write_chart(OBJECTS), unique, soak="1s"))
    job = {"FLEETDEPLOY_RUN_ID": unique}
    shards = [fleet.start("run", "--shard", f"{n}/2", "-o", "json", env=job) for n in range(2)]
    shards[0].finish().expect(0)
    assert ending(in_prod(shards[1].finish().expect(0))) == "deployed"


@pytest.mark.parametrize("where", ["value", "patch"])
@pytest.mark.extended
def test_an_expression_needs_proof_though_each_target_gets_other_text(
    where, fleet, write_chart, lab, unique
):
    chart = write_chart(OBJECTS)
    (fleet.folder / "east").write_text("the-canarys-password")
    (fleet.folder / "west").write_text("the-real-password")

    def write(domain, size="small"):
        url = "https://${{ secrets.key }}@${{ cluster }}.${{ vars.domain }}/${{ vars.size }}"
        patch = {"target": {"kind": "ConfigMap"}, "patch": {"data": {"url": url}}}
        values = {"objects": [config_map("settings", url=url)]}
        shared = {"patches": [patch]} if where == "patch" else {"values": values}
        shared["secrets"] = {"key": {"file": "${{ cluster }}"}}
        shared["vars"] = {"domain": domain, "size": "tiny"}
        fleet.write(inventory(chart, unique, prod={"vars": {"size": size}}) | shared)

    write("old.example.com")
    fleet.run("run").expect(0)
    write("example.com")
    assert f"has never run this {where} of" in fleet.run("plan", *PROD).expect(3).output
    fleet.run("run", "-t", "east/*").expect(0)
    fleet.run("run", *PROD).expect(0)

    write("example.com", size="large")
    (fleet.folder / "west").write_text("a-rotated-password")
    fleet.inventory.write_text(fleet.inventory.read_text().replace("tiny", "unproven"))
    assert in_prod(fleet.json("plan", *PROD).expect(0))["action"] == "upgrade"
