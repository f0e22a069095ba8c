"""`run --plan` does what `plan --out` showed, or nothing."""

import os
import shutil
import signal

import pytest
import yaml

from tests.support import repository as repositories
from tests.support.cases import GATED, config_map, endings, hook
from tests.support.one_run import OneRun, once
from tests.support.repository import tarball
from tests.support.waiting import eventually
from tests.support.workloads import thing, workload

APPLY = ("run", "--plan", "plan.json")
SAVE = ("plan", "--out", "plan.json")
OLD, NEW = config_map("settings", size="1"), config_map("settings", size="2")
VERSION = config_map("version", version="{{ .Chart.Version }}")
READER = """\
{{- $found := lookup "v1" "ConfigMap" .Release.Namespace "settings" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: size-{{ dig "data" "size" "" $found | required "no database" }}
"""


class TestWhatChangedSinceThePlan(OneRun):
    @once
    def refused(cases, fleet, east):
        def with_secret(name):
            values = {"objects": [NEW], "motto": "${{ secrets.motto }}"}
            return [{"values": values, "secrets": {"motto": {"env": name}}}]

        env = {"FIRST": "hunter2-hunter2", "SECOND": "hunter3-hunter3"}
        pair = [config_map("pair", a="1", b="1"), {"drift": "repair"}]
        cases.deploy({"upgraded": [OLD], "damaged": [OLD], "drifted": pair})
        east.patch("ConfigMap", "pair", cases.namespace("drifted"), {"data": {"a": "2"}})
        planned = {name: [NEW] for name in ("same", "values", "health", "removed", "upgraded")}
        planned |= {"damaged": [OLD], "drifted": pair, "secret": with_secret("FIRST")}
        cases.write(planned)
        fleet.run(*SAVE, env=env).expect(0)

        cases.helm("upgraded", "upgrade", NEW)
        east.delete("ConfigMap", "settings", cases.namespace("damaged"))
        east.patch("ConfigMap", "pair", cases.namespace("drifted"), {"data": {"b": "2"}})
        planned["added"] = planned.pop("removed")
        planned |= {"values": [OLD], "health": [NEW, {"health": {"wait": False}}]}
        cases.write(planned | {"secret": with_secret("SECOND")})
        return cases.run(*APPLY, "--skip-blocked", code=3, env=env)

    def test_each_target_says_what_changed(self, refused):
        stale = {case: t["message"] for case, t in refused.items() if t["reason"] == "PlanStale"}
        assert stale == {
            "values": "`values` changed, or a secret in them",
            "health": "`health` changed",
            "secret": "`values` changed, or a secret in them",
            "added": "it is not in the saved plan",
            "removed": "it is in the saved plan, and no longer among the targets",
            "upgraded": "someone has made revision 2",
            "damaged": "it now needs a change that was not reviewed "
            "(repair: missing ConfigMap/settings)",
            "drifted": "ConfigMap/pair (data.b) would now be changed "
            "in a way that was not reviewed",
        }

    def test_nothing_is_written_even_with_skip_blocked(self, refused, cases, east):
        assert endings(refused)["same"] == "skipped NotStarted"
        assert not east.get("Namespace", cases.namespace("same"))
        assert cases.statuses("damaged") == ["deployed"]

    def test_the_file_has_no_secret_and_no_path(self, refused, tmp_path):
        text = (tmp_path / "plan.json").read_text()
        assert "hunter" not in text
        assert str(tmp_path) not in text


@pytest.mark.extended
class TestARangeOfVersions(OneRun):
    repository = once(repositories.repository)

    @once
    def chart_tls():
        return None

    @once
    def server(repository):
        return repository()

    @once
    def publish(server, write_chart):
        def publish(version, *more):
            templates = {f"{n}.yaml": each for n, each in enumerate([VERSION, *more])}
            server.publish(tarball(write_chart(templates, name="web", version=version)))

        return publish

    @once
    def canary(server, publish, fleet, unique, tmp_path):
        waves = [{"name": "canary", "selector": "cluster=east"}]
        publish("1.0.0")
        clusters = [{"name": name, "namespaces": [unique]} for name in ("east", "west")]
        fleet.write(
            {
                "name": unique,
                "chart": {"repo": server.url, "name": "web", "version": "^1.0"},
                "rollout": {"waves": [*waves, {"name": "prod", "approve": True}]},
                "clusters": clusters,
            }
        )
        fleet.run(*SAVE).expect(0)
        publish("1.1.0")

        (tmp_path / "elsewhere").mkdir()
        fleet.inventory = shutil.move(fleet.inventory, tmp_path / "elsewhere")
        return fleet.json(*APPLY, "--shard", "0/2")

    @once
    def rest(canary, fleet):
        return fleet.json(*APPLY, "--approve", "prod")

    @once
    def stale(rest, publish, fleet, lab, tmp_path):
        publish("1.0.0", OLD)
        kubeconfig = yaml.safe_load(lab.kubeconfig.read_text())
        for context in kubeconfig["contexts"]:
            context["name"] = {"east": "west", "west": "east"}[context["name"]]
        (tmp_path / "swapped").write_text(yaml.safe_dump(kubeconfig))
        return fleet.json(*APPLY, env={"KUBECONFIG": "swapped"}).expect(3)

    def test_the_reviewed_version_is_installed(self, rest, east, west, unique):
        for cluster in (east, west):
            assert cluster.get("ConfigMap", "version", unique)["data"] == {"version": "1.0.0"}

    def test_a_shard_takes_its_part_and_a_later_run_the_rest(self, canary, rest, unique):
        assert canary.expect(0).states == {f"east/{unique}": "deployed"}
        assert rest.expect(0).states == {
            f"east/{unique}": "unchanged",
            f"west/{unique}": "deployed",
        }

    def test_a_chart_that_was_published_again_is_stale(self, stale, unique):
        message = stale.targets[f"east/{unique}"]["message"]
        assert "the files of the chart web 1.0.0 changed" in message

    def test_a_name_that_leads_to_another_cluster_is_stale(self, stale, unique):
        message = stale.targets[f"east/{unique}"]["message"]
        assert "east is not the cluster that was planned for" in message


@pytest.mark.extended
class TestResuming(OneRun):
    @once
    def runs(cases, fleet, east):
        cases.deploy({"reapplied": [OLD], "retried": [OLD]})
        cases.helm("blocked", "install", OLD, flags=["--set", "unlisted=1"])
        # Each Service passes the plan's dry run, and together they are one too many.
        late = [
            NEW,
            *(thing("v1", "Service", name, spec={"ports": [{"port": 80}]}) for name in "ab"),
        ]
        quota = thing("v1", "ResourceQuota", "one", spec={"hard": {"services": "1"}})
        east.apply(quota, cases.namespace("retried"))
        eventually(lambda: cases.get("retried", "ResourceQuota", "one")["status"]["used"])
        cases.write({"reapplied": [OLD], "retried": late, "blocked": [NEW], "left": [NEW]})
        fleet.run(*SAVE, "--reapply", "-t", "*-re*", "-t", "*-blocked").expect(3)

        cases.helm("blocked", "uninstall")
        first = cases.run(*APPLY, "--skip-blocked", code=1)
        east.delete("ResourceQuota", "one", cases.namespace("retried"))
        return first, cases.run(*APPLY, "--skip-blocked", code=1)

    def test_a_target_that_was_rolled_back_is_tried_again(self, runs):
        assert [each["retried"]["state"] for each in runs] == ["rolled-back", "deployed"]

    def test_reapply_applies_once(self, runs, cases):
        assert [each["reapplied"]["state"] for each in runs] == ["deployed", "unchanged"]
        assert cases.statuses("reapplied") == ["superseded", "deployed"]

    def test_a_target_that_was_blocked_stays_so(self, runs, cases):
        assert endings(runs[1])["blocked"] == "blocked AdoptionRequired"
        assert cases.statuses("blocked") == []

    def test_the_selection_is_that_of_the_plan(self, runs):
        assert "left" not in runs[0]


@pytest.mark.extended
class TestResumingAfterAKill(OneRun):
    """The run is killed with one target done, one waiting, two inside Helm and one not begun."""

    @once
    def resumed(cases, fleet, east):
        cases.deploy({"upgrading": [OLD]})
        canaries = {
            "done": [NEW],
            "waiting": [workload(fate=GATED)],
            "installing": [NEW, hook("pre-install", fate=GATED)],
            "upgrading": [NEW, hook("pre-upgrade", fate=GATED)],
        }
        waves = [{"name": "canary", "selector": f"namespace!={cases.namespace('later')}"}]
        cases.write({**canaries, "later": [NEW]}, waves=waves)
        fleet.run(*SAVE).expect(0)

        process = fleet.start(*APPLY, "-o", "jsonl")
        eventually(lambda: '"TargetFinished"' in process.output(), timeout=240)
        eventually(lambda: cases.statuses("waiting") == ["deployed"], timeout=240)
        for case in ("installing", "upgrading"):
            eventually(lambda: cases.get(case, "Job", "hook"), timeout=240)  # noqa: B023
        os.killpg(process.pid, signal.SIGKILL)
        process.finish()
        cases.drop_locks()
        for case in ("waiting", "installing", "upgrading"):
            cases.open_gate(case)
        return cases.run(*APPLY)

    def test_only_what_was_left_is_applied(self, resumed):
        assert endings(resumed) == {
            **dict.fromkeys(["done", "waiting"], "unchanged"),
            **dict.fromkeys(["installing", "upgrading", "later"], "deployed"),
        }

    def test_what_helm_left_pending_gets_the_reviewed_values(self, resumed, cases):
        for case in ("installing", "upgrading"):
            assert cases.statuses(case)[-1] == "deployed"
            assert cases.get(case, "ConfigMap", "settings")["data"] == {"size": "2"}


def test_a_release_that_changes_during_the_run_is_not_planned_again(cases, fleet):
    cases.helm("second", "install", OLD)
    waves = [{"name": "canary", "selector": f"namespace={cases.namespace('first')}"}]
    cases.write({"first": [workload(fate=GATED)], "second": [NEW]}, waves=waves)
    fleet.run(*SAVE).expect(0)

    process = fleet.start(*APPLY, "-o", "json")
    eventually(lambda: cases.get("first", "Deployment", "web"))
    cases.helm("second", "upgrade", config_map("settings", size="3"))
    cases.open_gate("first")

    targets = cases.targets(process.finish().expect(1))
    assert endings(targets) == {"first": "deployed", "second": "blocked PlanStale"}
    assert cases.get("second", "ConfigMap", "settings")["data"] == {"size": "3"}


def test_a_render_that_waits_for_its_dependency_is_still_made(fleet, write_chart, east, unique):
    releases = {
        "db": {"chart": write_chart({"a.yaml": OLD}, name="db")},
        "app": {"chart": write_chart({"a.yaml": READER}, name="app"), "needs": ["db"]},
    }
    clusters = [{"name": "east", "namespaces": [unique]}]
    fleet.write({"name": unique, "releases": releases, "clusters": clusters})
    assert "it does not render" in fleet.run(*SAVE).expect(0).stdout

    fleet.run(*APPLY).expect(0)
    assert east.get("ConfigMap", "size-1", unique)
    assert set(fleet.json(*APPLY).expect(0).states.values()) == {"unchanged"}
