"""Scripts depend on these names. Add to them; never rename or remove one."""

import json
from typing import get_args

from fleetdeploy.model import events as ev
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.output import json_output
from fleetdeploy.report.run_state import RunState
from tests.support import streams

EVENT_FIELDS = {
    "RunStarted": "run command inventory dryRun author formatVersion",
    "PlanProgress": "stage done total",
    "Planned": "plan author",
    "ConfirmationRequested": "",
    "ApprovalRequested": "wave",
    "WaveOpened": "wave",
    "WaveSoaking": "wave until",
    "WaveChecking": "wave",
    "CheckFinished": "wave check target reading",
    "WaveFinished": "wave",
    "TargetDeferred": "target why until",
    "TargetStarted": "target action",
    "TargetStepped": "target step detail",
    "TargetWaiting": "target holdup objects",
    "TargetOutput": "target source lines title",
    "TargetFinished": "outcome",
    "TargetSeen": "plan holder history",
    "PaceChanged": "pace why",
    "Notice": "message level",
    "RunFinished": "exitCode errors retryable",
}


def described(events):
    return json.loads(json_output.as_text(json_output.describe(RunState.of(events))))


def lines(events):
    return {
        line["event"]: line
        for line in map(json.loads, json_output.event_lines(events).splitlines())
    }


def fields(entry):
    return " ".join(entry)


def test_bad_input_still_gives_a_whole_document():
    assert described(streams.bad_input()) == {
        "formatVersion": 1,
        "run": streams.RUN,
        "targets": [],
        "conflicts": [],
        "errors": [
            {
                "message": "unknown key `contxt`",
                "hint": "Did you mean `context`?",
                "file": "fleet.yaml",
                "line": 4,
            }
        ],
        "command": "run",
        "exitCode": 2,
        "warnings": [],
        "orphans": [],
        "waves": [],
        "shared": [],
    }


def test_the_fields_of_a_target():
    assert described(streams.failure())["targets"][0] == {
        "id": "east/blue",
        "cluster": "east",
        "namespace": "blue",
        "release": "web",
        "action": "upgrade",
        "state": "rolled-back",
        "revision": 5,
        "reason": "CrashLoopBackOff",
        "message": "Pod/web-6d4cf56db6-x7k2p: container web exits with code 1",
        "hint": "Read the log above, and fix the image or its settings.",
        "evidence": ["connecting to db", "fatal: no such host"],
        "why": "chart changed",
        "wave": None,
        "chart": None,
        "needs": [],
        "chartVersion": "1.2.0",
        "installedVersion": "1.1.0",
        "notes": ["returned to revision 3"],
        "warnings": [],
        "steps": [],
        "drift": [],
        "awaits": [],
        "hold": None,
    }


def test_the_fields_of_conflicts_waves_shared_objects_and_changes():
    conflict = described(streams.refused())["conflicts"][0]
    plan = described(streams.large_plan(8))
    identity = "cluster group kind namespace name claimants"
    assert fields(conflict) == f"{identity} owner fixes template message differences"
    assert conflict["fixes"][0] == {
        "summary": "Name the release per namespace",
        "patch": {"release": "web-${{ namespace }}"},
        "notes": [],
    }
    assert fields(plan["shared"][0]) == f"{identity} details"
    assert fields(plan["waves"][0]) == "name targets soak approve requires checks"
    assert fields(plan["targets"][2]["changes"][0]) == "title change diff"


def test_under_plan_a_target_is_planned_or_blocked():
    def states(events):
        return {(t["action"], t["state"], t["reason"]) for t in described(events)["targets"]}

    assert ("none", "planned", None) in states(streams.large_plan(8))
    assert states(streams.blocked_plan()) == {
        ("upgrade", "blocked", "Conflict"),
        ("upgrade", "blocked", "Unreachable"),
        ("upgrade", "planned", None),
    }


def test_the_last_outcome_of_a_target_counts():
    [target] = described(streams.retried())["targets"]
    assert (target["state"], target["reason"], target["message"]) == ("deployed", None, None)


def test_the_fields_of_every_event():
    seen = lines([event for stream in streams.STREAMS.values() for event in stream()])
    assert set(EVENT_FIELDS) == {kind.__name__ for kind in get_args(ev.Event)}
    assert {name: fields(line) for name, line in seen.items()} == {
        name: f"event at {rest}".strip() for name, rest in EVENT_FIELDS.items()
    }


def test_the_fields_inside_events():
    status = ev.ObjectStatus(ObjectRef("apps", "Deployment", "blue", "web"), True, "ready")
    seen = lines([*streams.hostile(), ev.TargetWaiting("east/blue", None, (status,))])
    plan, outcome = seen["Planned"]["plan"], seen["TargetFinished"]["outcome"]
    assert fields(plan) == "name chart targets waves conflicts shared warnings orphans compared"
    assert fields(plan["targets"][0]) == (
        "id cluster namespace release action why revision installedVersion chartVersion wave "
        "blocked warnings changes chart needs waitsFor hold drift awaits steps"
    )
    assert fields(plan["conflicts"][0]) == (
        "cluster object claimants message template owner differences fixes"
    )
    assert fields(plan["conflicts"][0]["object"]) == "group kind namespace name"
    assert fields(plan["shared"][0]) == "cluster object claimants details"
    assert fields(outcome) == (
        "target action state revision failure notes drift images lastRun lastFailure"
    )
    assert fields(outcome["failure"]) == "reason message hint object evidence"
    assert fields(seen["TargetWaiting"]["objects"][0]) == "object ready summary"
    assert fields(seen["RunFinished"]["errors"][0]) == "cause hint file line"
