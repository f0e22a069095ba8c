"""What happens to a finished target while others still roll out."""

import pytest

from tests.support.cases import GATED, config_map, ending
from tests.support.one_run import OneRun, once
from tests.support.waiting import eventually
from tests.support.workloads import workload

FIRST = ["intact", "crashed", "deleted", "overwritten", "uninstalled", "restarted"]


def finished(process):
    return process.output().count('"TargetFinished"')


def waits(process, target):
    steps = (line for line in process.output().splitlines() if '"TargetStepped"' in line)
    return sum(f'"{target}"' in line and '"waiting"' in line for line in steps)


@pytest.mark.extended
class TestMeanwhile(OneRun):
    @once
    def stream(cases, fleet, east):
        everyone = {name: [workload(), config_map("settings")] for name in FIRST}
        everyone |= {"slow": [workload(fate=GATED)], "later": [workload()]}
        waves = [{"name": "first", "selector": f"namespace!={cases.namespace('later')}"}]
        cases.write(everyone, waves=waves, grace="1s")
        process = fleet.start("run", "-o", "jsonl")
        eventually(lambda: finished(process) >= len(FIRST), timeout=200)

        def change_pod(case, change):
            (pod,) = east.list("Pod", cases.namespace(case))
            east.patch("Pod", pod["metadata"]["name"], cases.namespace(case), change)
            eventually(
                lambda: "readyReplicas" not in cases.get(case, "Deployment", "web")["status"]
            )

        crashing = {"lab.fleetdeploy.io/crash-after": "0"}
        change_pod("crashed", {"metadata": {"annotations": crashing}})
        gated = {"lab.fleetdeploy.io/needs-job": "gate"}
        change_pod("restarted", {"metadata": {"annotations": gated}})
        east.delete("ConfigMap", "settings", cases.namespace("deleted"))
        cases.helm("overwritten", "upgrade", workload(image="app:2"))
        cases.helm("uninstalled", "uninstall")
        cases.open_gate("slow")

        restarted = f"east/{cases.namespace('restarted')}"
        eventually(lambda: waits(process, restarted) == 2, timeout=200)
        cases.open_gate("restarted")
        return process.finish().expect(1)

    @once
    def targets(stream, cases, fleet):
        run = fleet.json("history", inventory=False).json["runs"][0]["run"]
        return cases.targets(fleet.json("history", run, inventory=False))

    @pytest.mark.parametrize(
        ("case", "expected"),
        [
            ("intact", "deployed"),
            ("restarted", "deployed"),
            ("crashed", "failed CrashLoopBackOff"),
            ("deleted", "failed Missing"),
            ("overwritten", "failed ChangedSince"),
            ("uninstalled", "failed ChangedSince"),
            ("later", "skipped FailureBudgetSpent"),
        ],
    )
    def test_it_ends_as_it_is_now(self, targets, case, expected):
        assert ending(targets[case]) == expected

    def test_nothing_is_undone(self, targets, cases):
        assert cases.statuses("crashed") == ["deployed"]
        assert cases.image("overwritten") == "app:2"
