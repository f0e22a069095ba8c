from dataclasses import replace
from datetime import timedelta

from fleetdeploy.history import entries, past
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Author, Record
from fleetdeploy.model.release import Revision
from tests.support.records import THEN, now


def revision(number):
    return Revision(number, "deployed", f"uid-{number}", THEN)


def upgrade(run, before, made):
    return replace(now(run), action=Action.UPGRADE, before=before, after=made)


def after(*changes):
    record = Record()
    for run, before, made in changes:
        record = entries.begun(record, upgrade(run, before, made))
        record = entries.passed_health(record, now(run), revision(made), soaks=False)
    return record


def rolled_back(record, runs, goal, copy):
    history = tuple(map(revision, range(1, copy)))
    record = entries.undo_begun(record, now("undo"), history, runs, revision(goal), by_hand=True)
    return entries.undo_ended(record, now("undo"), done=True, copy=revision(copy))


def spans(record):
    return [(change.run, change.before, change.after) for change in past.changes(record)]


def test_a_failure_is_bounded():
    failure = Failure(Reason.HELM_FAILED, f"first {'x' * 5000} last")
    message = past.last_failure(entries.with_failure(Record(), now(), failure)).message
    assert (len(message) <= 300, message[:5], message[-4:]) == (True, "first", "last")


def test_a_record_stays_bounded():
    record = after(*((f"run-{n}", n, n + 1) for n in range(100)))
    assert [change.run for change in past.changes(record)] == [f"run-{n}" for n in range(80, 100)]


def test_nightly_failures_do_not_push_a_change_out():
    record = after(("a", 1, 2))
    for night in range(500):
        record = entries.with_failure(record, now(f"n{night}"), Failure(Reason.TIMEOUT, "down"))
    assert (spans(record), past.last_failure(record).run) == ([("a", 1, 2)], "n499")


def test_a_retry_is_undone_to_where_its_run_began():
    assert spans(after(("a", 1, 2), ("a", 2, 3))) == [("a", 1, 3)]


def test_a_run_that_died_before_its_revision_is_not_credited_with_the_next_runs():
    assert spans(after(("died", 1, 2), ("next", 1, 2))) == [("died", 1, None), ("next", 1, 2)]


def test_a_restored_revision_stands_for_the_one_that_it_copies():
    record = rolled_back(after(("a", 1, 2), ("b", 2, 3)), ["b"], goal=2, copy=4)
    assert spans(record) == [("a", 1, 4), ("b", 2, 3)]
    assert past.newest_healthy(record, tuple(map(revision, range(1, 6)))) == revision(4)


def test_a_rollback_undoes_every_change_since_its_goal():
    record = after(("a", 1, 2), ("aborted", 2, 3), ("resumed", 2, 4))
    record = rolled_back(record, ["resumed"], goal=2, copy=5)
    assert [change.run for change in past.changes(record) if change.undone] == [
        "aborted",
        "resumed",
    ]


def test_a_rollback_brings_back_the_test_pass_of_its_goal_and_makes_up_none():
    plain = after(("a", 1, 2))
    for record, passed in [
        (entries.tested(plain, now(), revision(2), passed=True), True),
        (plain, None),
    ]:
        assert past.of_revision(rolled_back(record, ["b"], 2, 4), revision(4)).tests is passed


def test_only_a_soak_makes_up_for_one_that_failed():
    record = entries.failed_stage(after(("a", 1, 2)), now("a"), revision(2), "soak")
    looked_at = entries.seen_healthy(record, now(), revision(2))
    soaked = entries.proven(record, now(), revision(2), soak=True, checks=())
    assert [past.of_revision(each, revision(2)).healthy for each in (looked_at, soaked)] == [
        False,
        True,
    ]


def test_a_rollback_that_was_cut_off_is_unfinished_until_something_follows():
    history = tuple(map(revision, (1, 2)))
    record = entries.undo_begun(
        after(("a", 1, 2)), now("a"), history, ["a"], history[0], by_hand=False
    )
    assert past.unfinished_rollback(record).goal == 1
    assert not past.changes(record)[-1].undone
    assert past.unfinished_rollback(entries.begun(record, upgrade("b", 3, 4))) is None
    assert past.unfinished_rollback(entries.undo_ended(record, now("a"), done=True)) is None


def test_the_failure_that_caused_a_rollback_does_not_read_as_the_rollbacks_own():
    history = (revision(1), revision(2))
    record = entries.undo_begun(
        after(("a", 1, 2)), now("a"), history, ["a"], history[0], by_hand=False
    )
    record = entries.undo_ended(record, now("a"), done=True)
    record = entries.with_failure(record, now("a"), Failure(Reason.HOOK_FAILED, "it crashed"))
    results = [line.result for line in past.lines(record)]
    assert results == ["because of HookFailed: it crashed", "undone"]


def test_a_run_is_named_with_its_author():
    author = Author("release-bot", "raise the quota", "0123456789abcdef", dirty=True)
    record = entries.begun(Record(), replace(upgrade("a", 1, 2), author=author))
    assert past.described(past.changes(record)[0]) == (
        "run a (by release-bot at 01234567+changes: raise the quota)"
    )


def at(minutes, run, before):
    return replace(upgrade(run, before, before + 1), at=THEN + timedelta(minutes=minutes))


def test_two_records_of_a_target_are_joined_by_time_and_each_run_counts_once():
    one = Record((at(1, "a", 1), at(3, "c", 3)), secret_keys=("x",))
    other = Record((at(1, "a", 1), at(2, "b", 2)), secret_keys=("y",))
    for records in ((one, other), (other, one)):
        joined = entries.joined(records)
        assert ([e.run for e in joined.entries], joined.secret_keys) == (list("abc"), ("x", "y"))


def test_joining_brings_back_nothing_that_was_trimmed():
    looks = (replace(now(f"n{n}"), at=THEN + timedelta(days=1 + n)) for n in range(100))
    full = Record(tuple(looks))
    assert entries.joined([Record((at(1, "a", 1),)), full]) == full


def test_a_rollback_does_not_undo_the_changes_to_a_release_that_was_since_installed_anew():
    record = entries.uninstalled(after(("old", 1, 2)), now("removal"))
    record = entries.begun(record, replace(now("install"), action=Action.INSTALL, after=1))
    record = entries.begun(record, upgrade("new", 1, 2))
    record = rolled_back(record, ["new"], goal=1, copy=3)
    assert [change.run for change in past.changes(record) if change.undone] == ["new"]
