"""How a wave's checks read, in the UI and in every output."""

from dataclasses import replace
from datetime import timedelta
from xml.etree.ElementTree import fromstring

import pytest

from fleetdeploy.masking.masker import Masker
from fleetdeploy.model import events as ev
from fleetdeploy.model.events import decode_event, encode_event
from fleetdeploy.model.outcome import State
from fleetdeploy.model.plan import Action, WavePlan
from fleetdeploy.model.rollout import CheckPlan, CheckReading, Result
from fleetdeploy.output import json_output, junit, notify
from fleetdeploy.output.markdown import report
from fleetdeploy.output.plain import Printer
from fleetdeploy.report.run_state import RunState
from tests.tui.seat import operating
from tests.tui.story import Story, plan_of, target

BOTH = AMBER, BLUE = "eu-1/amber", "eu-1/blue"
CHECKS = (
    CheckPlan("errors", "prometheus", "errors is at most 0.01", "1", BOTH, 30),
    CheckPlan("up", "http", "GET https://amber/ answers 200", "2", (AMBER,)),
    CheckPlan("up", "http", "GET https://blue/ answers 200", "3", (BLUE,)),
)


def found(name, judged, result, message, value=None):
    return ev.CheckFinished("all", name, judged, CheckReading(Result(result), message, value))


def soaking():
    plan = plan_of([target(name) for name in BOTH])
    told = Story().planned(replace(plan, waves=(WavePlan("all", BOTH, 600, checks=CHECKS),)))
    told.add(ev.WaveOpened("all")).start(AMBER).start(BLUE).end(AMBER).end(BLUE)
    told.add(ev.WaveSoaking("all", told.now + timedelta(minutes=10)))
    told.add(found("errors", AMBER, "pass", "the value is 0.002", 0.002))
    return told.add(found("errors", AMBER, "pass", "the value is 0.004", 0.004))


def failed():
    told = soaking().add(ev.WaveChecking("all")).add(found("up", AMBER, "pass", "status 200"))
    return told.add(found("up", BLUE, "fail", "status 503", 503))


@pytest.mark.anyio
async def test_the_screen_shows_the_latest_values():
    async with operating(failed()) as ui:
        assert "✓ check errors  the value is 0.004" in ui.text
        assert "✗ check up  1 of 2 pass; eu-1/blue: status 503" in ui.text


def test_plain_output_lists_them_and_tells_changes_while_the_heartbeat_has_the_latest():
    told, printer = soaking(), Printer(diffs=False)
    text = printer.text(told.events)
    assert "errors  prometheus, every 30s: errors is at most 0.01" in text
    assert ("0.002" in text, "0.004" in text) == (True, False)
    assert "check errors: the value is 0.004" in printer.heartbeat(told.now)
    assert "check up  FAIL  eu-1/blue: status 503" in Printer(diffs=False).text(failed().events)
    assert "errors  pass    the value is 0.004" in printer.ending()


@pytest.mark.parametrize(("awaits", "told_early"), [((), True), (("checks",), False)])
def test_a_check_passes_once_the_targets_that_still_need_it_have(awaits, told_early):
    plan = plan_of([target(AMBER), target(BLUE, action=Action.NONE, awaits=awaits)])
    told = Story().planned(replace(plan, waves=(WavePlan("all", BOTH, checks=CHECKS[1:]),)))
    told.add(ev.WaveOpened("all")).start(AMBER).end(AMBER).end(BLUE, state=State.UNCHANGED)
    told.add(ev.WaveChecking("all")).add(found("up", AMBER, "pass", "status 200"))
    assert ("check up  pass" in Printer(diffs=False).text(told.events)) is told_early
    if awaits:
        told.add(found("up", BLUE, "pass", "status 200"))
    assert Printer(diffs=False).text(told.events).count("check up  pass") == 1


def test_the_reports_have_each_result():
    run = RunState.of(failed().events)
    entries = json_output.describe(run)["waves"][0]["checks"]
    assert [(each["result"], each["value"], each["final"]) for each in entries] == [
        ("pass", 0.004, False),
        ("pass", None, True),
        ("fail", 503, True),
    ]
    suite = fromstring(junit._report(run)).find("testsuite[@name='checks of wave all']")
    assert [case[0].tag for case in suite] == ["skipped", "system-out", "failure"]
    assert "| all | errors | pass | the value is 0.004 |" in report.describe(run)
    assert notify._body(run, "failed", None)["checks"][1]["result"] == "fail"


def test_the_events_are_stored_whole_and_masked_but_for_the_names_that_join_them():
    events = failed().events
    assert [decode_event(encode_event(event)) for event in events] == events
    masked = RunState.of(map(Masker(["errors", "0.004"]).deep, events)).waves["all"]
    assert masked.checks["errors"].summary == "the value is ***"
    assert masked.plan.checks[0].description == "*** is at most 0.01"
