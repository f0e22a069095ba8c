"""Which locks guard a target and an object, and how long one is waited for."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.kube.http.contact import Countdown
from fleetdeploy.kube.locks import Acquired, LeaseTiming, LockKey
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import ReleaseId


def release_key(release: ReleaseId, namespace: str | None = None) -> LockKey:
    """Return the key of a release's lock, by default in the release's own namespace."""
    return LockKey(namespace or release.namespace, f"release {release}")


def release_keys(release: ReleaseId, state_namespace: str) -> list[LockKey]:
    """Return the keys of a release's two locks: in the state namespace, and in its own.

    The second lock keeps out runs that use another state namespace, or have no rights in ours.
    """
    return [release_key(release, state_namespace), release_key(release)]


def object_keys(refs: Iterable[ObjectRef], state_namespace: str) -> list[LockKey]:
    """Return the keys of the locks on objects that several releases may write."""
    names = ("/".join(filter(None, (r.kind, r.namespace, r.name, r.group))) for r in refs)
    return [LockKey(state_namespace, name) for name in names]


@asynccontextmanager
async def locked(
    cluster: ClusterContext,
    keys: Sequence[LockKey],
    patience: float,
    tell: Callable[[Failure | None], None],
) -> AsyncIterator[Acquired]:
    """Hold locks during a block, and call `tell` with the current holder while waiting for them.

    Raises FailureError after `patience` seconds, plus a little more than the time in which the
    shortest Lease lapses. A dead holder's Lease can last longer (see `LeaseTiming.scaled_for`), so
    a small `patience` may run out first.
    """
    waits: list[Failure] = []

    def on_wait(holder: str) -> None:
        hint = "Wait for that run. If it has died, its lock lapses, usually within 30 s."
        waits.append(Failure(Reason.LOCKED, f"locked by {holder}", hint))
        tell(waits[-1])

    contact = cluster.kube.contact
    countdown = Countdown(contact, patience + LeaseTiming().lapse + 5)
    with countdown.running():
        async with cluster.locks.locking(keys, on_wait) as acquired:
            countdown.stop()
            if waits:
                tell(None)
            # A release has two locks, and holding either of them is enough.
            taken = {key.subject for key in keys if key not in acquired.unavailable}
            if unlocked := [key for key in acquired.unavailable if key.subject not in taken]:
                cluster.warn(
                    f"going on without some locks, so another run could race with this one: "
                    f"no Lease can be made in {unlocked[0].namespace} for {unlocked[0].subject}"
                )
            yield acquired
    if countdown.expired:
        if contact.lost:
            raise contact.unreachable()
        unanswered = Failure(Reason.UNREACHABLE, "the cluster did not answer a request for a lock")
        raise FailureError(waits[-1] if waits else unanswered)
