"""A wave's checks through the real command: what is undone, and what a rerun does."""

import re
import signal

import pytest

from tests.support.cases import KEEP, config_map, ending, endings
from tests.support.one_run import OneRun, OneRunPerHelm, once
from tests.support.prometheus import exporting, prometheus

# Each case has a file of its own, which holds what the check does for it.
SMOKE = {"name": "smoke", "command": ["sh", "${{ labels.case }}.sh"]}


def deploy(cases, fleet, version, scripts, *flags, checks=(SMOKE,), start=False, code=0):
    """Each key of `scripts` is a canary. The case `later` is in the second wave."""
    release = config_map("app", version=str(version))
    layout = {"later": [release]}
    for case, script in scripts.items():
        (fleet.folder / f"{case}.sh").write_text(f"echo {case} >> runs; {script}")
        layout[case] = [release, {"labels": {"case": case}}, KEEP if case == "kept" else {}]
    (fleet.folder / "runs").write_text("")
    wave = {"name": "canary", "selector": "case", "checks": list(checks)}
    cases.write(layout, waves=[wave], maxFailures="100%")
    if start:
        return fleet.start("run")
    targets = cases.run("run", *flags, code=code)
    found = {case: cases.get(case, "ConfigMap", "app") for case in layout}
    versions = {case: each and each["data"]["version"] for case, each in found.items()}
    return targets, versions, sorted((fleet.folder / "runs").read_text().split())


GOOD = dict.fromkeys(["bad", "kept", "slow"], "true")


class TestAfterAPass(OneRunPerHelm):
    @once
    def first(cases, fleet):
        return deploy(cases, fleet, 1, GOOD)

    @once
    def again(first, cases, fleet):
        return deploy(cases, fleet, 1, GOOD)

    @once
    def edited(again, cases, fleet):
        checks = [{**SMOKE, "command": [*SMOKE["command"], "edited"]}]
        return deploy(cases, fleet, 1, {**GOOD, "bad": "false"}, checks=checks, code=1)

    def test_the_next_wave_opens(self, first):
        targets, _, ran = first
        assert set(endings(targets).values()) == {"deployed"}
        assert ran == ["bad", "kept", "slow"]

    def test_the_check_is_not_repeated(self, again):
        _, _, ran = again
        assert ran == []

    def test_an_edited_check_runs_again_and_never_undoes_an_old_revision(self, edited):
        targets, versions, ran = edited
        assert (endings(targets)["bad"], len(ran)) == ("failed CheckFailed", 3)
        assert (versions["bad"], targets["bad"]["revision"]) == ("1", 1)


@pytest.mark.extended
class TestAfterAFailure(OneRunPerHelm):
    @once
    def mixed(cases, fleet):
        deploy(cases, fleet, 1, GOOD)
        scripts = {"bad": "echo it is broken; false", "kept": "false", "slow": "no-such-program"}
        return deploy(cases, fleet, 2, scripts, code=1)

    @once
    def status(mixed, fleet):
        return fleet.json("status"), fleet.run("status", "--exit-code", "-t", "*/*-slow")

    @once
    def skipping(status, cases, fleet):
        return deploy(cases, fleet, 2, GOOD, "--skip-failed", code=1)

    @once
    def failing(skipping, cases, fleet):
        return deploy(cases, fleet, 2, dict.fromkeys(GOOD, "false"), code=1)

    def test_a_failure_follows_on_failure_and_an_unknown_undoes_nothing(self, mixed):
        targets, versions, _ = mixed
        assert endings(targets) == {
            "bad": "rolled-back CheckFailed",
            "kept": "failed CheckFailed",
            "slow": "unknown CheckUnknown",
            "later": "skipped CheckFailed",
        }
        assert versions == {"bad": "1", "kept": "2", "slow": "2", "later": "1"}
        assert "it is broken" in targets["bad"]["evidence"]

    def test_skipping_what_failed_does_not_open_the_next_wave(self, skipping):
        targets, versions, _ = skipping
        assert endings(targets)["bad"] == endings(targets)["kept"] == "failed FailedBefore"
        assert versions["later"] == "1"

    def test_status_shows_checks_that_failed_or_have_yet_to_pass(self, status, cases):
        document, table = status
        targets = cases.targets(document.expect(1))
        found = {case: (ending(each), each["awaits"]) for case, each in targets.items()}
        assert found == {
            "bad": ("unchanged", []),
            "kept": ("failed CheckFailed", ["checks"]),
            "slow": ("unchanged", ["checks"]),
            "later": ("unchanged", []),
        }
        assert "has yet to pass its checks" in " ".join(table.expect(4).stdout.split())
        assert "last failure: CheckUnknown" in table.stdout

    def test_a_rerun_checks_what_has_not_passed_and_undoes_the_earlier_change(self, failing):
        targets, versions, ran = failing
        assert (ran, endings(targets)["slow"]) == (
            ["bad", "kept", "slow"],
            "rolled-back CheckFailed",
        )
        assert versions == {"bad": "1", "kept": "2", "slow": "1", "later": "1"}


def test_a_change_that_went_on_without_its_checks_is_not_undone_by_a_later_one(cases, fleet):
    deploy(cases, fleet, 1, {"a": "no-such-program"}, code=1)
    deploy(cases, fleet, 1, {"a": "true"}, checks=())
    targets, versions, _ = deploy(cases, fleet, 1, {"a": "false"}, code=1)
    assert (ending(targets["a"]), versions["a"]) == ("failed CheckFailed", "1")


class TestHeldCanaries(OneRun):
    @once
    def results(cases, fleet, unique):
        def write(version, *held):
            def cluster(name):
                canary = {"name": f"{unique}-canary", "hold": name in held and "INC-42"}
                return {"name": name, "namespaces": [canary, unique]}

            wave = {"name": "canary", "selector": f"namespace={unique}-canary"}
            fleet.write(
                {
                    "chart": cases.chart,
                    "values": {"objects": [config_map("app", version=version)]},
                    "clusters": [cluster("east"), cluster("west")],
                    "rollout": {"waves": [{**wave, "checks": [{**SMOKE, "command": ["true"]}]}]},
                }
            )

        write("1", "east")
        job = {"FLEETDEPLOY_RUN_ID": unique}
        shards = [fleet.start("run", "--shard", f"{n}/2", env=job) for n in range(2)]
        found = {"shards": [shard.finish() for shard in shards]}
        write("1", "east", "west")
        found["unchanged"] = fleet.json("run")
        write("2", "east", "west")
        return found | {"changed": fleet.json("plan")}

    def test_another_shards_evidence_opens_the_next_wave(self, results):
        for shard in results["shards"]:
            assert "proves nothing" not in shard.expect(0).output

    def test_unchanged_targets_need_no_evidence(self, results):
        assert set(results["unchanged"].expect(0).states.values()) == {"held", "unchanged"}

    def test_the_plan_blocks_changes_that_would_have_none(self, results):
        targets = results["changed"].expect(3).json["targets"]
        assert set(map(ending, targets)) == {"held", "blocked CheckUnknown"}


@pytest.mark.usefixtures("helm_major")
def test_a_kill_ends_the_check_and_the_rerun_still_judges_the_change(cases, fleet, eventually):
    waits = "trap 'touch ended; exit' TERM; touch started; sleep 600 & wait"
    deploy(cases, fleet, 1, {"a": "true"})
    process = deploy(cases, fleet, 2, {"a": waits}, start=True)
    eventually((fleet.folder / "started").exists, timeout=240)
    process.send_signal(signal.SIGKILL)
    eventually((fleet.folder / "ended").exists)
    _, versions, _ = deploy(cases, fleet, 2, {"a": "false"}, code=1)
    assert versions == {"a": "1", "later": "1"}


@pytest.mark.usefixtures("lab")
def test_prometheus_stops_a_soak_and_its_address_stays_secret(cases, fleet, eventually):
    with exporting("errors 0") as exporter, prometheus(exporter.job) as server:
        query = {"url": "${{ env.METRICS }}", "query": "errors", "max": 0.01}
        check = {"name": "errors", "every": "200ms", "prometheus": query}
        cases.write(
            {"a": [config_map("app")]}, waves=[{"name": "all", "soak": "1h", "checks": [check]}]
        )
        server.wait_for("errors")
        process = fleet.start("run", env={"METRICS": server.url})
        eventually(lambda: "the value is 0" in process.output(), timeout=240)
        exporter.text = "errors 0.4"
        output = process.finish().expect(1).output
    assert "check errors failed: the value is 0.4, and must be at most 0.01" in output
    assert server.url not in output
    assert cases.get("a", "ConfigMap", "app") is None


@pytest.mark.usefixtures("helm_major")
def test_a_stack_goes_back_dependents_first_and_the_other_shard_stays_shut(cases, fleet, unique):
    release = {"chart": cases.chart, "values": {"objects": []}}
    wave = {"name": "canary", "selector": "cluster=east"}
    fleet.write(
        {
            "name": unique,
            "releases": {"db": release, "app": {**release, "needs": ["db"]}},
            "namespaces": [unique],
            "clusters": ["east", "west"],
            "rollout": {
                "maxFailures": 9,
                "waves": [{**wave, "checks": [{"name": "no", "command": ["false"]}]}],
            },
        }
    )
    job = {"FLEETDEPLOY_RUN_ID": unique}
    other = fleet.start("run", "--shard", "1/2", "-o", "json", env=job)
    output = fleet.run("run", "--shard", "0/2", env=job).expect(1).stdout
    assert re.findall(r":(\w+) +(undoing|ROLLED BACK)", output) == [
        (key, step) for key in ("app", "db") for step in ("undoing", "ROLLED BACK")
    ]
    assert set(other.finish().expect(1).states.values()) == {"skipped"}


def test_a_check_whose_script_was_edited_runs_again(cases, fleet):
    deploy(cases, fleet, 1, {"edited": "true", "same": "true"})
    _, _, ran = deploy(cases, fleet, 1, {"edited": "exit 0", "same": "true"})
    assert "edited" in ran
