"""Locks that exclude other runs and other tasks. Each lock is a Lease."""

import hashlib
import re
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

import anyio

from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import RESUME_HINT, ApiError
from fleetdeploy.kube.http import fence
from fleetdeploy.kube.http.fence import uptime
from fleetdeploy.kube.http.session import backoff
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import LEASES, Json
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import duration
from fleetdeploy.system.tasks import background, for_each

FORMAT_LABEL = "fleetdeploy.io/lock-format"
SUBJECT = "fleetdeploy.io/subject"
HOLDER = "fleetdeploy.io/holder"

# The most that a Lease's duration is multiplied by. After a crash, the Lease must still expire
# within the next run's default timeout for a target.
_MOST_SCALE = 8

_THIS_RUN = "another target of this run"


@dataclass(frozen=True, slots=True, order=True)
class LockKey:
    """What a lock guards, and the namespace of its Lease."""

    namespace: str
    subject: str

    @property
    def name(self) -> str:
        """The Lease's name. Every version of fleetdeploy must derive the same one."""
        readable = re.sub("[^a-z0-9]+", "-", self.subject.lower())[:34].strip("-")
        digest = hashlib.sha256(self.subject.encode(errors="replace")).hexdigest()[:16]
        return "-".join(filter(None, ("fleetdeploy", readable, digest)))


@dataclass(frozen=True, slots=True)
class LeaseTiming:
    """How often Leases are renewed, and when they lapse, in seconds.

    A holder that cannot renew stops writing after `give_up`, so its last write has ended before
    another run may take the Lease after `lapse`, which is the Lease's term.
    """

    renew: float = 4
    give_up: float = 21
    lapse: int = 27
    poll: float = 1
    release: float = 5
    leases_per_step: int = 100
    """The first 100 Leases on a cluster get these times, the next 100 twice these, and so on."""

    def scaled_for(self, others: int) -> "LeaseTiming":
        """Return the timing for a new Lease, when this process already holds `others` Leases.

        The times grow with that number, or a thousand targets would swamp the server with renewals.
        """
        times = min(1 + others // self.leases_per_step, _MOST_SCALE)
        return replace(
            self, renew=self.renew * times, give_up=self.give_up * times, lapse=self.lapse * times
        )


@dataclass(frozen=True, slots=True)
class Holder:
    """This process as the holder of Leases on one cluster."""

    describe: Callable[[], str]
    identity: str = field(default_factory=lambda: f"fleetdeploy-{secrets.token_hex(8)}")
    presumed_dead: set[str] = field(default_factory=set)
    """The identities of holders whose Leases we have seen expire."""


class Lease:
    """Takes, renews and deletes the Lease of one lock."""

    def __init__(self, kube: Kube, key: LockKey, holder: Holder, timing: LeaseTiming) -> None:
        self._kube = kube
        self._urgent = kube.urgent()
        self._key = key
        self._holder = holder
        self._timing = timing
        self._live: Json | None = None
        """The Lease as we last saw it, while it was ours."""
        self._may_exist = False
        """Whether a write may have landed, so that `release` must look for the Lease."""
        self._renewed_at = 0.0
        """When our last successful write was sent, which is before any other run saw it."""

    @property
    def certain(self) -> bool:
        """Whether the Lease was renewed so recently that nobody else can have taken it."""
        # If we could not take the Lease at all, the block goes on without it.
        return self._live is None or self._age() < self._timing.give_up

    async def take(self, on_wait: Callable[[str], None]) -> None:
        """Wait until the Lease is ours. `on_wait` is told of each holder that we wait for."""
        seen: Json | None = None
        unchanged_since, announced = 0.0, None
        while True:
            now = anyio.current_time()
            if seen is None or self._is_free(seen, now - unchanged_since):
                # After a write that was slow to land, too little of its term may be left.
                if await self._write(self._kube, seen) and self._age() < self._timing.give_up / 2:
                    return
            else:
                if announced != holder_of(seen):
                    announced = holder_of(seen)
                    on_wait(announced)
                await anyio.sleep(next(backoff(self._timing.poll)))
            before, seen = seen, await self._read(self._kube)
            if seen and (not before or seen.get("spec") != before.get("spec")):
                unchanged_since = anyio.current_time()

    async def keep(self) -> Failure:
        """Renew the Lease until it is lost, and return why it was.

        After an outage, or after this machine has slept, the Lease is kept if nobody has taken it.
        """
        timing, contact = self._timing, self._kube.contact
        last_error, renewed = "the cluster did not answer", contact.now()
        while True:
            patience = timing.give_up + contact.outage_timeout
            await anyio.sleep(max(0, timing.renew - self._age()))
            try:
                # Short attempts, so that one dead connection cannot use up the whole term.
                with anyio.move_on_after(timing.give_up / 3):
                    if cause := await self._renew():
                        return self._loss(cause)
                    renewed = contact.now()
                    continue
            except FailureError as error:
                last_error = error.failure.message
                if isinstance(error, ApiError):
                    patience = timing.give_up
                await anyio.sleep(timing.renew / 4)
            if contact.given_up and not self.certain:
                return contact.unreachable().failure
            if contact.now() - renewed > patience:
                term = duration(patience)
                return self._loss(f"it could not be renewed for {term} ({last_error})")

    async def release(self) -> None:
        """Delete the Lease, but give up quickly and quietly, because it expires anyway."""
        if not (self._live or self._may_exist):
            return
        with anyio.move_on_after(self._timing.release, shield=True), suppress(FailureError):
            live = self._live or await self._read(self._urgent)
            while live and self._is_ours(live):
                if await self._urgent.delete_unchanged(LEASES, live):
                    return
                live = await self._read(self._urgent)

    def _loss(self, cause: str) -> Failure:
        message = f"lost the lock on {self._key.subject}: {cause}"
        return Failure(Reason.LOCK_LOST, message, RESUME_HINT)

    async def _renew(self) -> str | None:
        """Renew the Lease, or return why it is no longer ours."""
        live = self._live
        while not await self._write(self._urgent, live):
            live = await self._read(self._urgent)
            assert self._live
            if live is None or live["metadata"]["uid"] != self._live["metadata"]["uid"]:
                return "its Lease was deleted"
            if not self._is_ours(live):
                return f"it was taken by {holder_of(live)}"
            # Keep this version, so that on a slow link the next attempt needs only the write.
            self._live = live
        return None

    async def _write(self, kube: Kube, current: Json | None) -> bool:
        """Create the Lease, or replace the version `current`. Return False if it has changed."""
        began, body = uptime(), self._body(current)
        write = kube.replace if current else kube.create
        self._may_exist = True
        try:
            self._live = await write(LEASES, body, self._key.namespace)
        except ApiError as error:
            self._may_exist = False
            if error.status == 409 or (current and error.status == 404):
                return False
            raise
        self._renewed_at = began
        return True

    async def _read(self, kube: Kube) -> Json | None:
        return await kube.get(LEASES, self._key.name, self._key.namespace)

    def _body(self, current: Json | None) -> Json:
        now = self._kube.now().strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        metadata = {
            "name": self._key.name,
            "labels": {FORMAT_LABEL: "1"},
            "annotations": {SUBJECT: self._key.subject, HOLDER: self._holder.describe()},
        }
        if current:
            # Without the uid, the server would create a deleted Lease anew and hide the loss.
            metadata |= {key: current["metadata"][key] for key in ("uid", "resourceVersion")}
        spec = {
            "holderIdentity": self._holder.identity,
            "leaseDurationSeconds": self._timing.lapse,
            "acquireTime": now,
            "renewTime": now,
        }
        if current and self._is_ours(current):
            spec["acquireTime"] = current["spec"].get("acquireTime")
        kind = {"apiVersion": LEASES.api_version, "kind": LEASES.kind}
        return {**kind, "metadata": metadata, "spec": spec}

    def _age(self) -> float:
        return uptime() - self._renewed_at

    def _is_ours(self, live: Json) -> bool:
        return _identity(live) == self._holder.identity

    def _is_free(self, live: Json, unchanged_for: float) -> bool:
        """Tell whether a Lease may be taken, given the seconds for which we saw it unchanged.

        A Lease that stays unchanged for its whole term has expired, whatever any clock says. It is
        taken sooner if its `renewTime` has expired by the API server's clock, and we have also seen
        its holder miss two renewals or lose another Lease.
        """
        identity, spec = _identity(live), live.get("spec") or {}
        if not identity or self._is_ours(live):
            return True
        term = _term(spec, self._timing)
        age = _since_renewal(spec, self._kube.now())
        expired = age is not None and age > term
        # Scale our renewal interval to the holder's term, which may differ from ours.
        renew = self._timing.renew * term / self._timing.lapse
        silent = unchanged_for > 2 * renew or identity in self._holder.presumed_dead
        if unchanged_for > term or (expired and silent):
            self._holder.presumed_dead.add(identity)
            return True
        return False


def may_be_in_use(live: Json, now: datetime) -> bool:
    """Tell from one look whether a Lease may still be held, allowing twice its term.

    `now` is the API server's time.
    """
    spec = live.get("spec") or {}
    age, term = _since_renewal(spec, now), _term(spec, LeaseTiming())
    return age is not None and age < 2 * term


def _term(spec: Json, default: LeaseTiming) -> int:
    return spec.get("leaseDurationSeconds") or default.lapse


def _since_renewal(spec: Json, now: datetime) -> float | None:
    stamp = spec.get("renewTime")
    return (now - datetime.fromisoformat(stamp)).total_seconds() if stamp else None


def _identity(live: Json) -> str:
    return str((live.get("spec") or {}).get("holderIdentity") or "")


def holder_of(live: Json) -> str:
    """Describe the run that holds a Lease."""
    return str((live["metadata"].get("annotations") or {}).get(HOLDER) or _identity(live))


@dataclass(frozen=True, slots=True)
class Acquired:
    """What the body of `Locks.locking` knows about its locks."""

    unavailable: tuple[LockKey, ...]
    """The locks that have no Lease, because we may not write one or the namespace is missing.

    These locks still exclude the other tasks of this process.
    """
    is_lost: Callable[[], bool]
    """Tells whether a lock has been lost. If so, a cancelled block may not write to clean up."""


@dataclass(slots=True)
class _Use:
    """One use of `Locks.locking`."""

    body: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    loss: Failure | None = None
    keys: list[LockKey] = field(default_factory=list)
    """The locks that this use holds against the other tasks of this process."""
    unavailable: set[LockKey] = field(default_factory=set)
    leases: list[Lease] = field(default_factory=list)
    renewals: list[anyio.CancelScope] = field(default_factory=list)

    @property
    def certain(self) -> bool:
        """Whether none of its locks is lost, or may have lapsed."""
        return self.loss is None and all(lease.certain for lease in self.leases)

    async def keep(self, lease: Lease, renewal: anyio.CancelScope) -> None:
        """Renew a Lease, and cancel the body if it is lost."""
        with renewal:
            loss = await lease.keep()
            self.loss = self.loss or loss
            self.body.cancel()

    async def release(self) -> None:
        """Stop renewing its Leases, and delete them."""
        for renewal in self.renewals:
            renewal.cancel()
        with anyio.CancelScope(shield=True):
            await for_each(self.leases, Lease.release)


class _Contended(Exception):
    """Someone else has the Lease."""


def _raise_contended(_holder: str) -> None:
    raise _Contended


class Locks:
    """All the locks that this process takes on one cluster."""

    def __init__(
        self, kube: Kube, holder: Callable[[], str], timing: LeaseTiming = LeaseTiming()
    ) -> None:
        """Set up the locks. `holder` returns the text that describes this run to waiting runs."""
        self._kube = kube
        self._holder = Holder(holder)
        self._timing = timing
        self._queues: dict[LockKey, anyio.Semaphore] = {}
        self._leaving: set[LockKey] = set()
        """The locks whose task has finished, and whose Leases are still being deleted."""
        self._lease_count = 0
        self._background = background()

    async def __aenter__(self) -> Self:
        self._tasks = await self._background.__aenter__()
        return self

    async def __aexit__(self, *raised: Any) -> bool | None:
        return await self._background.__aexit__(*raised)

    @asynccontextmanager
    async def locking(
        self, keys: Sequence[LockKey], on_wait: Callable[[str], None]
    ) -> AsyncIterator[Acquired]:
        """Hold locks for a block, after waiting for them as long as it takes.

        The block's writes wait while a lock may have lapsed. Losing a lock cancels the block and
        raises FailureError.

        Keys are taken in sorted order, so two uses cannot deadlock unless they are nested. The
        Leases are deleted in the background, and leaving the `Locks` context waits for that.
        """
        use = _Use()
        try:
            with use.body:
                for key in sorted(set(keys)):
                    await self._queue_for(use, key, on_wait)
                await self._take_all(use, on_wait)
                with fence.behind(*fence.locks(), use):
                    yield Acquired(tuple(sorted(use.unavailable)), lambda: use.loss is not None)
                    # Confirm the locks, or what the block read might be the work of a later holder.
                    await fence.opened()
        finally:
            if use.keys:
                self._leaving.update(use.keys)
                self._tasks.start_soon(self._leave, use)
        if use.loss:
            raise FailureError(use.loss)

    async def _queue_for(self, use: _Use, key: LockKey, on_wait: Callable[[str], None]) -> None:
        queue = self._queues.setdefault(key, anyio.Semaphore(1))
        # Announce no wait if the last task is only deleting its Lease, and we are next.
        soon_ours = key in self._leaving and not queue.statistics().tasks_waiting
        if not queue.value and not soon_ours:
            on_wait(_THIS_RUN)
        await queue.acquire()
        use.keys.append(key)

    async def _take_all(self, use: _Use, on_wait: Callable[[str], None]) -> None:
        """Take all Leases concurrently. If one is held, release them all and wait in key order."""
        contended = False

        async def attempt(key: LockKey) -> None:
            nonlocal contended
            try:
                await self._take(use, key, _raise_contended)
            except _Contended:
                contended = True

        await for_each(use.keys, attempt)
        if contended:
            await self._release(use)
            use.leases, use.unavailable = [], set()
            for key in use.keys:
                await self._take(use, key, on_wait)

    async def _leave(self, use: _Use) -> None:
        await self._release(use)
        self._leaving.difference_update(use.keys)
        for key in use.keys:
            self._queues[key].release()

    async def _release(self, use: _Use) -> None:
        self._lease_count -= len(use.leases)
        await use.release()

    async def _take(self, use: _Use, key: LockKey, on_wait: Callable[[str], None]) -> None:
        lease = Lease(self._kube, key, self._holder, self._timing.scaled_for(self._lease_count))
        use.leases.append(lease)
        self._lease_count += 1
        try:
            await lease.take(on_wait)
        except ApiError as error:
            if error.status not in (403, 404) and not error.api_status.by_admission:
                raise
            use.unavailable.add(key)
            return
        # Shielded, because a cancelled body still needs its lock while it stores its failure.
        renewal = anyio.CancelScope(shield=True)
        use.renewals.append(renewal)
        self._tasks.start_soon(use.keep, lease, renewal)
