from dataclasses import replace

import pytest

from fleetdeploy.health.judge import Verdict
from fleetdeploy.history import entries
from fleetdeploy.history.proof import Proof
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import Action, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import image_mark
from fleetdeploy.model.release import Contents
from fleetdeploy.plan.decisions import requirements
from fleetdeploy.plan.decisions.requirements import Member
from fleetdeploy.release import labels
from tests.support.records import now, recorded, said
from tests.support.releases import CHART, history, observed, ours
from tests.support.workloads import job, manifest

APP, DB = Target("east", "a", key="app"), Target("east", "a", key="db")
HELD = replace(APP, namespace="b", hold="INC-42")


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([APP, HELD], []),
        ([], ["it has no target of the release `app`"]),
        ([DB], ["it has no target of the release `app`"]),
        ([DB, HELD], ["every target of the release `app` in it is held"]),
    ],
)
def test_each_release_that_changes_needs_a_member(members, expected):
    assert [gap.what for gap in requirements.without_members(members, "app")] == expected


def chart(version):
    return replace(CHART, version=str(version), digest=f"digest-{version}")


def has(version=1, image="web:1", lacks=None, failed=False, **values):
    trial = requirements.planned(chart(version), Contents(), values)
    return replace(trial, images=(image,), lacks=lacks, failed=failed)


def canary(*trials, given=None, name="canary", **fields):
    return Member(name, given or trials[-1], trials, **fields)


FAILED = {"failed": True, "lacks": "been seen healthy"}
UNREAD = Failure(Reason.TIMEOUT, "no answer")
GATES = {
    "promoted": (has(2), [canary(has(), has(2))], None),
    "never run": (has(2), [canary(has(), given=has(2))], "never run the chart web 2"),
    "another version": (has(3), [canary(has(2))], "never run the chart web 3"),
    "the canary has moved on": (has(2), [canary(has(2), has(3))], None),
    "a hotfix while the canary is ahead": (has(replicas=9), [canary(has(2))], None),
    "a value of both": (has(x=1), [canary(has(), given=has(x=1))], "this value of x"),
    "a value that it has proven": (has(x=1), [canary(has(x=1))], None),
    "a value that is each one's own": (has(host="b"), [canary(has(host="a"))], None),
    "an image that it never ran": (has(image="web:2"), [canary(has())], "the image web:2"),
    "an image of production alone": (has(image="audit:1"), [canary(has())], None),
    "not soaked": (has(2), [canary(has(2, lacks="passed its soak"))], "not passed its soak"),
    "failed and undone": (has(2), [canary(has(), has(2, **FAILED), has())], "has failed"),
    "failed, and then mended": (has(2), [canary(has(2, **FAILED), has(2))], None),
    "a later change failed": (has(2), [canary(has(2), has(2, x=1, **FAILED), has(2))], None),
    "the same failed later": (has(2), [canary(has(2), has(2, **FAILED))], "has failed"),
    "one of two failed": (
        has(2),
        [canary(has(2)), canary(has(), has(2, **FAILED), name="second")],
        "has failed on second",
    ),
    "not readable": (has(2), [canary(given=has(2), unread=UNREAD)], "no answer"),
    "nothing new, and not readable": (has(), [canary(given=has(2), unread=UNREAD)], None),
}


@pytest.mark.parametrize(("new", "members", "words"), GATES.values(), ids=GATES)
def test_what_is_new_to_a_target_must_have_been_proven(new, members, words):
    news = requirements.novelties(chart(new.chart.split()[1]), new, [has()])
    found = [gap.what for novelty in news for gap in requirements.gaps(novelty, members)]
    assert [words in gap for gap in found] == ([True] if words else [])


@pytest.mark.parametrize(
    ("earlier", "member", "words"),
    [
        (has(image="web:fix"), canary(has()), None),
        (has(image="web:other"), canary(has()), "never run the image web:fix"),
        (has(image="web:fix", **FAILED), canary(has()), "never run the image web:fix"),
        (has(image="web:fix"), canary(has(), has(image="web:fix", **FAILED)), "has failed"),
        (has(image="web:fix"), canary(given=has(), unread=UNREAD), "no answer"),
    ],
)
def test_a_target_may_return_to_what_ran_well_on_it_unless_the_canary_failed(
    earlier, member, words
):
    (novelty,) = requirements.novelties(chart(1), has(image="web:fix"), [has()])
    gaps = {novelty: list(requirements.gaps(novelty, [member]))}
    failure = requirements.unmet(WavePlan("prod", ()), gaps, canary(earlier, has(), name="own"))
    assert words in failure.message if words else failure is None


def running(*entries, chart=CHART.digest, stamped="v1-same", files=None):
    label = labels.chart_stamp(stamped, chart)[labels.CHART]
    found = observed(ours("deployed", chart=label))
    tests = Contents(tests=(manifest(job(annotations={"helm.sh/hook": "test"})),))
    last = replace(found.last, contents=tests, chart_files=files or found.last.chart_files)
    return replace(found, stored={1: last}, record=recorded(*entries))


WITH_SUBCHART = replace(CHART, files={**CHART.files, "charts/db/values.yaml": b""})


@pytest.mark.parametrize(
    ("found", "wanted", "same"),
    [
        (running(), CHART, True),
        (running(), replace(CHART, version="2"), False),
        (running(chart="other"), CHART, False),
        pytest.param(running(chart="other", stamped="v1-older"), CHART, True, id="inherited label"),
        (running(stamped="v1-older", files=frozenset({("a.yaml", "other")})), CHART, False),
        pytest.param(running(stamped="v1-older"), WITH_SUBCHART, False, id="subcharts unknown"),
    ],
)
def test_a_chart_is_known_by_its_content(found, wanted, same):
    assert requirements.of_revision(found.last, found.record).is_chart(wanted) is same


WELL = said(1, health=True)
CHECK = Proof(checks=frozenset("c"))


@pytest.mark.parametrize(
    ("found", "asked", "test", "lacks"),
    [
        (running(), Proof(), False, "been seen healthy"),
        (running(WELL), Proof(), False, None),
        (running(WELL), Proof(), True, "passed its tests"),
        (running(WELL, said(1, tests=True)), Proof(), True, None),
        (running(WELL, said(0, soak=True)), Proof(soak=True), False, "passed its soak"),
        (running(WELL, said(1, soak=True)), Proof(soak=True), False, None),
        (
            running(WELL, replace(said(1, checks=True), checks=("b",))),
            CHECK,
            False,
            "passed its checks",
        ),
        (running(WELL, replace(said(1, checks=True), checks=("c",))), CHECK, False, None),
    ],
)
def test_a_trial_is_proven_by_all_that_its_wave_asks(found, asked, test, lacks):
    assert [trial.lacks for trial in requirements.trials(found, asked, test=test)] == [lacks]


def parked(version=1, image="web:2", **fields):
    idle = {image_mark(image): "Deployment/web has 0 replicas"}
    return replace(has(version, image, **fields), idle_images=idle)


NEW = has(image="web:2")
IDLE = {
    "parked": (NEW, [canary(has(), parked())], ["web:2"], "has 0 replicas"),
    "idle in the target too": (NEW, [canary(has(), parked())], [], None),
    "parked after it ran": (NEW, [canary(NEW, parked(x=0))], ["web:2"], None),
    "parked after it failed": (
        NEW,
        [canary(has(), has(image="web:2", **FAILED), parked())],
        ["web:2"],
        "has 0 replicas",
    ),
    "another member ran it": (NEW, [canary(parked()), canary(NEW, name="b")], ["web:2"], None),
    "a chart": (has(2), [canary(has(), parked(2, "web:1"))], ["web:1"], "run the chart web 2"),
    "a chart of which something ran": (
        has(2),
        [canary(replace(parked(2, "job:1"), images=("job:1", "web:1")))],
        ["job:1", "web:1"],
        None,
    ),
}


@pytest.mark.parametrize(("new", "members", "served", "words"), IDLE.values(), ids=IDLE)
def test_what_a_target_will_serve_must_have_run_in_a_pod(new, members, served, words):
    news = requirements.novelties(chart(new.chart.split()[1]), new, [has()])
    found = [gap.what for novelty in news for gap in requirements.gaps(novelty, members, served)]
    assert [words in gap for gap in found] == ([True] if words else [])


def test_an_image_that_starts_after_the_soak_must_soak_again():
    idle = {image_mark("web:2"): "has updated none of its pods"}
    found = running(replace(said(1, health=True, soak=True), idle_images=idle))

    def seen(idle_now):
        now_seen = replace(found, health=Verdict(None, idle_images=idle_now))
        (trial,) = requirements.trials(now_seen, Proof(soak=60), test=False)
        return trial.lacks, trial.idle_images

    assert seen(idle) == (None, idle)
    assert seen({}) == ("passed its soak", {})


def test_an_image_that_has_run_stays_proven_once_it_is_idle():
    found = replace(running(WELL), health=Verdict(None, idle_images={"mark": "has no node"}))
    assert [trial.idle_images for trial in requirements.trials(found, Proof(), test=False)] == [{}]


@pytest.mark.parametrize(
    ("passed", "lacks"), [(2, "passed its soak"), (60, None), (3600, None), (None, None)]
)
def test_a_soak_counts_unless_it_is_known_to_have_been_shorter(passed, lacks):
    found = running(replace(said(1, health=True, soak=True), soak_seconds=passed))
    assert [t.lacks for t in requirements.trials(found, Proof(soak=60), test=False)] == [lacks]


@pytest.mark.parametrize("by", ["helm", "us", "us, at the second try"])
def test_a_rollback_takes_back_the_proof_and_is_not_called_a_failure(by):
    found = observed(history("superseded superseded deployed"), healthy=(1, 2))
    if by == "helm":
        found = replace(found, stored={**found.stored, 3: replace(found.last, restores=1)})
    else:
        made = replace(said(2, health=True), action=Action.UPGRADE, before=1, after=2)
        before = found.history[:2]
        record = entries.undo_begun(
            recorded(WELL, made), now(), before, [made.run], before[0], by_hand=True
        )
        if by != "us":
            record = entries.undo_begun(record, now(), before, [made.run], before[0], by_hand=True)
        found = replace(found, record=record)
    trials = requirements.trials(found, Proof(), test=False)
    assert [t.failed and t.how for t in trials] == [False, "was rolled back", False]


def test_a_hidden_record_is_named_only_where_it_could_hold_the_missing_pass():
    refusal = Failure(Reason.FORBIDDEN, "cannot list configmaps")
    (novelty,) = requirements.novelties(chart(2), has(2), [has()])
    (gap,) = requirements.gaps(
        novelty, [canary(has(2, lacks="passed its soak"), record_hidden=refusal)]
    )
    assert gap.what == "you may not read whether canary has passed its soak: cannot list configmaps"
    assert not list(requirements.gaps(novelty, [canary(has(2), record_hidden=refusal)]))


def test_a_release_of_production_alone_is_told_both_ways_out():
    (gap,) = requirements.without_members([DB], "app")
    assert "the release's `selector`" in gap.hint
    assert "-t '*:app' --ignore-requires" in gap.hint
