"""However a run is stopped, it leaves no pending release, no process and no temporary file."""

import os
import signal
import sys

import pytest

from tests.support.cases import GATED, config_map, endings, hook
from tests.support.leftovers import leftovers_in
from tests.support.proxy import HANG, FaultProxy

SLOW = [config_map("a"), hook("pre-install", fate=GATED)]


@pytest.fixture
def leftovers(isolated_environment):
    return lambda: leftovers_in(isolated_environment / "tmp")


@pytest.fixture
def in_a_hook(cases, fleet, eventually):
    """Starts a run, and returns once Helm waits for `first`, with `second` still to start."""

    def start(output):
        cases.write({"first": SLOW, "second": [config_map("a")]}, parallel=1)
        process = fleet.start("run", "-o", output)
        eventually(lambda: cases.get("first", "Job", "hook"))
        return process

    return start


def ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def test_the_first_ctrl_c_lets_the_target_in_flight_finish(
    in_a_hook, cases, east, eventually, leftovers
):
    process = in_a_hook("plain")
    ctrl_c(process)
    eventually(lambda: "stopping" in process.output())
    cases.open_gate("first")
    process.finish().expect(130)
    assert cases.statuses("first") == ["deployed"]
    assert not east.get("Namespace", cases.namespace("second"))
    assert leftovers() == []


def test_the_second_ctrl_c_stops_helm_and_a_rerun_lets_the_hook_finish(
    in_a_hook, cases, fleet, east, eventually, leftovers
):
    process = in_a_hook("plain")
    ctrl_c(process)
    eventually(lambda: "stopping" in process.output())
    ctrl_c(process)
    assert "aborting" in process.finish().expect(130).output
    assert cases.statuses("first") == ["failed"]
    assert east.list("Lease", cases.namespace("first")) == leftovers() == []

    interrupted = cases.get("first", "Job", "hook")["metadata"]["uid"]
    process = fleet.start("run")
    eventually(lambda: "Job/hook: the hook of an earlier run is still running" in process.output())
    assert cases.get("first", "Job", "hook")["metadata"]["uid"] == interrupted
    cases.open_gate("first")
    process.finish().expect(0)


def test_sigterm_stops_helm_at_once(in_a_hook, cases, east, leftovers, helm_major):
    process = in_a_hook("json")
    process.terminate()
    targets = cases.targets(process.finish().expect(143))
    assert (endings(targets)["first"], targets["second"]["state"]) == (
        "failed Interrupted",
        "skipped",
    )
    assert cases.statuses("first") == ["failed"]
    assert east.list("Lease", cases.namespace("first")) == leftovers() == []


@pytest.mark.extended
def test_after_sigkill_helm_is_stopped_and_the_lock_lapses(
    in_a_hook, cases, fleet, eventually, leftovers
):
    killed = in_a_hook("json")
    assert leftovers()
    killed.kill()
    killed.wait()
    eventually(lambda: leftovers() == [])
    assert cases.statuses("first") == ["pending-install"]
    cases.open_gate("first")
    assert f"process {killed.pid}" in fleet.run("run").expect(0).output
    assert cases.statuses("first") == ["failed", "deployed"]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_command_for_a_secret(
    cases, fleet, tmp_path, eventually, leftovers, number, code
):
    script = "import time; open('asked', 'w'); time.sleep(600)"
    secrets = {"token": {"command": [sys.executable, "-Sc", script]}}
    cases.write({"web": [{"secrets": secrets, "values": {"token": "${{ secrets.token }}"}}]})
    process = fleet.start("run", "-o", "json")
    eventually((tmp_path / "asked").exists)
    process.send_signal(number)
    result = process.finish().expect(code)
    assert (result.json["exitCode"], result.json["errors"], result.stderr) == (code, [], "")
    assert leftovers() == []


def test_ctrl_c_while_planning_writes_nothing(cases, fleet, lab, tmp_path, eventually, leftovers):
    cases.write({"web": [config_map("a")]})
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(HANG, "GET", "/secrets", times=None)
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        process = fleet.start("run", "-o", "json", env=env)
        eventually(lambda: proxy.count("GET", "/secrets"))
        ctrl_c(process)
        result = process.finish().expect(130)
    assert (result.json["exitCode"], result.json["errors"], result.stderr) == (130, [], "")
    assert all(seen.method == "GET" or "reviews" in seen.path for seen in proxy.requests)
    assert leftovers() == []
