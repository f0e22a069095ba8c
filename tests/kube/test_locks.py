import re
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetdeploy.kube.http import fence
from fleetdeploy.kube.locks import LeaseTiming, LockKey, Locks
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.fleet import KubeconfigAccess, Target
from fleetdeploy.model.objects import CONFIG_MAPS
from fleetdeploy.model.reasons import Reason
from fleetdeploy.system.tasks import background, for_each
from tests.support.proxy import DROP, HANG, LOSE_ANSWER, Reply

pytestmark = pytest.mark.anyio

BRISK = LeaseTiming(renew=0.2, poll=0.05)
SHORT = LeaseTiming(renew=0.2, give_up=2, lapse=3, poll=0.05, release=0.2)


@pytest.fixture
def key(space):
    return LockKey(space, "release web")


@pytest.fixture
def run(reach):
    @asynccontextmanager
    async def run(name, access=None, timing=BRISK, **limits):
        async with reach(access, **limits) as kube, Locks(kube, lambda: name, timing) as locks:
            yield locks

    return run


def never(holder):
    pytest.fail(f"had to wait for {holder}")


async def hold_on(locks, keys, on_wait):
    async with locks.locking(keys, on_wait):
        await anyio.sleep_forever()


def lost(cause):
    return pytest.raises(
        FailureError, match=cause, check=lambda error: error.failure.reason == Reason.LOCK_LOST
    )


def leave_behind(east, key, term, skew):
    stamp = (datetime.now(UTC) + skew).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": "dead", "leaseDurationSeconds": term, "renewTime": stamp}
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": spec}
    east.apply(lease | {"metadata": {"name": key.name}}, key.namespace)


@given(st.text())
def test_any_subject_makes_a_valid_name(subject):
    assert re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name := LockKey("n", subject).name)
    assert len(name) <= 63
    assert name != LockKey("n", subject + "!").name


def test_the_name_of_a_lock_never_changes():
    assert LockKey("n", "ClusterRole/web").name == "fleetdeploy-clusterrole-web-5abb73a7dcefc1c2"


async def test_an_uncontended_hold_is_one_create_and_one_delete(run, proxy, east, key):
    async with run("me", proxy, LeaseTiming(renew=60, give_up=90, lapse=120)) as locks:
        async with locks.locking([key, key], never) as held:
            [lease] = east.list("Lease", key.namespace)
        assert held.unavailable == ()
    assert set(lease["metadata"]["annotations"].values()) == {"me", "release web"}
    assert [seen.method for seen in proxy.requests] == ["POST", "DELETE"]
    assert east.list("Lease", key.namespace) == []


async def test_a_crowd_of_leases_gets_longer_terms(run, east, space):
    keys = [LockKey(space, letter) for letter in "abcde"]

    def terms():
        return sorted(each["spec"]["leaseDurationSeconds"] for each in east.list("Lease", space))

    async with run("me", timing=LeaseTiming(leases_per_step=2)) as locks:
        async with locks.locking(keys, never):
            assert terms() == [27, 27, 54, 54, 81]
        async with locks.locking(keys[:1], never):
            assert terms() == [27]


async def test_free_leases_are_taken_all_at_once(run, proxy, space):
    proxy.inject(HANG, "POST")
    with anyio.fail_after(30):
        async with run("me", proxy) as locks, background() as tasks:
            tasks.start_soon(hold_on, locks, [LockKey(space, letter) for letter in "abc"], never)
            while proxy.count("POST") < 3:
                await anyio.sleep(0.05)
    assert len({seen.body for seen in proxy.requests if seen.method == "POST"}) == 3


async def test_no_later_lease_is_kept_while_an_earlier_one_is_waited_for(run, east, space):
    first, second = LockKey(space, "a"), LockKey(space, "b")
    leave_behind(east, first, 600, timedelta())
    waiting = anyio.Event()
    async with run("me") as locks, background() as tasks:
        tasks.start_soon(hold_on, locks, [first, second], lambda _: waiting.set())
        await waiting.wait()
        assert [each["metadata"]["name"] for each in east.list("Lease", space)] == [first.name]


async def test_the_holder_goes_on_while_its_lease_is_being_deleted(run, proxy, east, key):
    proxy.inject(Reply(429, retry_after=1), "DELETE")
    async with run("me", proxy, LeaseTiming(release=60)) as locks:
        async with locks.locking([key], never):
            pass
        assert east.get("Lease", key.name, key.namespace)
    assert east.list("Lease", key.namespace) == []


@given(st.integers(0, 100_000))
def test_in_any_crowd_a_holder_gives_up_before_its_lease_lapses(others):
    timing = LeaseTiming().scaled_for(others)
    assert 2 * timing.renew < timing.give_up < timing.lapse < Target("", "").timeout


async def test_runs_exclude_each_other_whatever_order_they_name_keys_in(run, key):
    keys, inside, waited = [key, LockKey(key.namespace, "other")], [], set()

    async def compete(name):
        async with run(name) as locks:
            for _ in range(3):
                async with locks.locking(keys if name == "a" else keys[::-1], waited.add):
                    inside.append(name)
                    await anyio.sleep(0.1)
                    assert inside == [name]
                    inside.remove(name)

    with anyio.fail_after(60):
        await for_each("abc", compete)
    assert waited and waited <= set("abc")


async def test_tasks_of_one_run_hand_over_without_polling(run, proxy, key):
    order, waited = [], []

    async def take_turn(number):
        async with locks.locking([key], waited.append):
            order.append(number)

    async with run("me", proxy, LeaseTiming()) as locks:
        await for_each(range(5), take_turn)
    assert order == [0, 1, 2, 3, 4]
    assert waited == ["another target of this run"] * 4
    assert proxy.count("GET") == 0


async def test_only_the_first_in_line_waits_in_silence_for_a_lease_to_be_deleted(run, key):
    waited = []

    async def take_turn(_):
        async with locks.locking([key], waited.append):
            pass

    async with run("me") as locks:
        await take_turn(0)
        await for_each(range(3), take_turn)
    assert waited == ["another target of this run"] * 2


@pytest.mark.parametrize(
    ("term", "skew"), [(1, timedelta(hours=1)), (120, timedelta(hours=-1))], ids=["ahead", "old"]
)
async def test_a_dead_holders_lock_lapses_whatever_its_clock_said(run, east, key, term, skew):
    leave_behind(east, key, term, skew)
    waited = []
    with anyio.fail_after(60):
        async with run("me") as locks, locks.locking([key], waited.append):
            assert east.get("Lease", key.name, key.namespace)["spec"]["holderIdentity"] != "dead"
    assert waited == ["dead"]


async def test_a_live_holder_keeps_its_lock_though_its_stamps_look_expired(run, east, key):
    leave_behind(east, key, 600, timedelta(hours=-1))
    taken = anyio.Event()

    async def take():
        async with locks.locking([key], lambda _: None):
            taken.set()

    async with run("me", timing=LeaseTiming(renew=1, poll=0.05)) as locks, background() as tasks:
        tasks.start_soon(take)
        for _ in range(12):
            await anyio.sleep(0.25)
            leave_behind(east, key, 600, timedelta(hours=-1))
        assert not taken.is_set()


async def test_a_holder_with_a_longer_term_may_renew_less_often(run, proxy, east, key):
    leave_behind(east, key, 2700, timedelta(hours=-1))
    timing = LeaseTiming(renew=0.02, poll=0.05, lapse=1)
    with anyio.fail_after(60):
        async with run("me", proxy, timing) as locks, background() as tasks:
            tasks.start_soon(hold_on, locks, [key], lambda _: None)
            while proxy.count("GET") < 10 and not proxy.count("PUT"):
                await anyio.sleep(0.05)
    assert proxy.count("PUT") == 0


@pytest.mark.parametrize("fault", [HANG, Reply(403)], ids=["cut off", "refused"])
async def test_a_holder_that_cannot_renew_stops_before_another_starts(run, proxy, key, fault):
    story = []

    async def succeed():
        with fence.behind():  # It stands for another process, though the first one starts it.
            async with run("second", timing=SHORT) as locks, locks.locking([key], story.append):
                story.append("second started")

    async with run("first", proxy, SHORT) as locks, anyio.create_task_group() as tasks:
        with lost("could not be renewed"):
            async with locks.locking([key], never):
                proxy.inject(fault, times=None)
                tasks.start_soon(succeed)
                await anyio.sleep(60)
        story.append("first stopped")
    assert story == ["first", "first stopped", "second started"]


async def test_a_holder_whose_lease_is_deleted_stops(run, east, key):
    with lost("was deleted"):
        async with run("me") as locks, locks.locking([key], never):
            east.delete("Lease", key.name, key.namespace)
            await anyio.sleep(60)


async def test_a_holder_whose_lease_is_taken_stops_and_leaves_it(run, east, key):
    with lost("was taken"):
        async with run("me") as locks, locks.locking([key], never):
            east.patch("Lease", key.name, key.namespace, {"spec": {"holderIdentity": "other"}})
            await anyio.sleep(60)
    assert east.get("Lease", key.name, key.namespace)["spec"]["holderIdentity"] == "other"


async def test_renewals_outlast_faults_a_full_queue_and_cancellation(reach, proxy, east, key):
    proxy.inject(LOSE_ANSWER, "POST")
    proxy.inject(LOSE_ANSWER, "PUT")
    proxy.inject(DROP, "PUT", times=2)
    proxy.inject(HANG, path="/configmaps", times=None)
    async with reach(proxy, requests=1) as kube, background() as tasks:
        with anyio.CancelScope() as interrupt:
            async with Locks(kube, lambda: "me", BRISK) as locks, locks.locking([key], never):
                tasks.start_soon(kube.list, CONFIG_MAPS)
                interrupt.cancel()
                with anyio.fail_after(30, shield=True):
                    while proxy.count("PUT") < 7:
                        await anyio.sleep(0.05)
    assert east.list("Lease", key.namespace) == []


async def test_an_error_in_the_body_passes_through_and_frees_the_lock(run, east, key):
    with pytest.raises(KeyError):
        async with run("me") as locks, locks.locking([key], never):
            raise KeyError
    assert east.list("Lease", key.namespace) == []


async def test_locks_that_cannot_be_had_are_reported(run, limited_user, key):
    forbidden, missing = LockKey("default", "x"), LockKey(f"{key.namespace}-absent", "x")
    limited = KubeconfigAccess("east", (limited_user([key.namespace]),))
    for access, other in ((limited, forbidden), (None, missing)):
        async with run("me", access) as locks, locks.locking([key, other], never) as held:
            assert held.unavailable == (other,)
