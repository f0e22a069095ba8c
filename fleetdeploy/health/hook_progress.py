"""Describes how far a hook or a test has got."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from fleetdeploy.health.diagnosis import diagnose, failed_and_vanished
from fleetdeploy.health.judge import Judgement, Snapshot
from fleetdeploy.health.readiness import assess, vanishes
from fleetdeploy.health.states import Readiness, progressing
from fleetdeploy.health.waits import LogSource, Wait
from fleetdeploy.health.workloads import current_pods, has_succeeded, runs_pods
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import JOBS, PODS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Disposition, Reason
from fleetdeploy.model.release import TEST, Contents
from fleetdeploy.objects.conditions import container_statuses, created, section
from fleetdeploy.objects.fields import dotted, scalars

_REFERENCE = re.compile(r"(Ref|configMap|secret)\.name$|(secret|serviceAccount|claim)Name$")

# A pod that waits for one of these reasons may need a hook. No hook supplies an image or a node.
_MAY_NEED_A_HOOK = (
    Reason.PROGRESSING,
    Reason.NOT_READY,
    Reason.PROBE_FAILING,
    Reason.CRASH_LOOP,
    Reason.MISSING_CONFIG,
)
_NOT_CAUSED_BY_TESTS = (Reason.CHANGED_SINCE, Reason.CONFLICT, Reason.DATA_LOSS)
_TEST_HINT = "Read the test's log, and correct the release or the test."
_LATE_HOOK_HINT = "An undo deletes a hook that has not started. One that stays can run later."
_EARLY_HOOK_HINT = (
    "This hook runs before the chart's other objects are written. "
    "If it needs one of them, make that a hook too, with a lower weight."
)
_MAY_LACK_AN_OBJECT = (Reason.MISSING_CONFIG, Reason.CLAIM_UNBOUND, Reason.POD_REFUSED)
_LOG_SECONDS = 5


def takes_time(hook: Manifest) -> bool:
    """Tell whether a hook is a Job or a Pod. Any other hook is done once it exists."""
    return hook.ref.group_kind in (JOBS.group_kind, PODS.group_kind)


def is_persistent(hook: Manifest) -> bool:
    """Tell whether a hook is an object that stays for others to use, such as a ConfigMap."""
    assert hook.hook
    return not takes_time(hook) and "hook-succeeded" not in hook.hook.delete_policies


def in_use(contents: Contents) -> list[Manifest]:
    """Return the hook objects that pods refer to, such as a ConfigMap or a ServiceAccount.

    A hook counts only if both an install and an upgrade create it and leave it in place. A new pod
    cannot start without such a hook, so it must exist just as the release's own objects must.
    """
    on_upgrade = contents.hooks_around("upgrade")
    persistent = [
        m for m in contents.hooks_around("install") if m in on_upgrade and is_persistent(m)
    ]
    if not persistent:
        return []
    pods = (section(m.body, "spec", "template", "spec") for m in contents.objects)
    named = {
        value for pod in pods for path, value in scalars(pod) if _REFERENCE.search(dotted(path))
    }
    return [m for m in persistent if m.ref.name in named and not m.ref.group]


def workloads(contents: Contents) -> list[Manifest]:
    """Return the Deployments and other workloads that are hooks of an install or an upgrade.

    They go on running after their hook, so they must be healthy whenever they exist.
    """
    hooks = {m.ref: m for name in ("install", "upgrade") for m in contents.hooks_around(name)}
    own = {manifest.ref for manifest in contents.objects}
    return [m for m in hooks.values() if runs_pods(m.ref) and is_persistent(m) and m.ref not in own]


def hook_wait(hook: Manifest, live: Json, snapshot: Snapshot, role: str = "hook") -> Wait | None:
    """Say what a Job or Pod hook waits for, or return None once it has succeeded.

    `role` is the word that messages use for the hook, such as "hook" or "test".
    """
    if has_succeeded(live):
        return None
    ref, readiness = hook.ref, assess(hook, live)
    if readiness.ready and section(live, "spec").get("suspend"):
        hint = "A suspended hook never finishes. Resume it, or do not suspend it in the chart."
        readiness = Readiness("is suspended", Reason.NOT_READY, hint=hint)
    elif readiness.ready:
        readiness = progressing("is running")
    wait = diagnose(ref, live, readiness, snapshot.around(ref), snapshot.now)[0]
    if readiness.final and role == TEST:
        return _failed(replace(wait, hint=_TEST_HINT), role)
    if readiness.final:
        return _failed(wait, role)
    if wait.reason in (Reason.PROGRESSING, Reason.TERMINATING):
        what, hint = f"the {role} is still running", "Raise `rollout.timeout` if it needs longer."
        log = _running_log(ref, live, snapshot)
        return replace(wait, reason=Reason.HOOK_RUNNING, what=what, hint=hint, log=log)
    if wait.reason is Reason.IMAGE_PULL and role != TEST:
        wait = replace(wait, hint=f"{wait.hint} {_LATE_HOOK_HINT}")
    if role != TEST and _may_be_too_early(hook, wait):
        wait = replace(wait, hint=f"{wait.hint} {_EARLY_HOOK_HINT}")
    return replace(wait, role=role)


def _may_be_too_early(hook: Manifest, wait: Wait) -> bool:
    """Tell whether a hook lacks an object that the chart may write only after it."""
    events = hook.hook.events if hook.hook else frozenset()
    is_early = bool(events & {"pre-install", "pre-upgrade"})
    is_absent = any("not found" in line for line in (wait.what, *wait.evidence))
    return is_early and is_absent and wait.reason in _MAY_LACK_AN_OBJECT


def _failed(wait: Wait, role: str) -> Wait:
    reason = Reason.TEST_FAILED if role == TEST else Reason.HOOK_FAILED
    return replace(wait, reason=reason, what=f"the {role} {wait.what}", final=True)


@dataclass(frozen=True, slots=True)
class HookRun:
    """The hook with this uid, as opposed to an earlier one of the same name."""

    hook: Manifest
    uid: str | None
    role: str
    began: datetime

    def judge(self, snapshot: Snapshot) -> Judgement:
        """Say what the hook waits for. There is no wait once it has succeeded."""
        wait = self._wait(snapshot)
        # A Job's pods are deleted with it when its TTL ends, so follow them from the start.
        doubtful = {self.hook.ref} if vanishes(self.hook) else set()
        return Judgement((wait,) if wait else (), doubtful=doubtful)

    def logs(self, snapshot: Snapshot) -> Iterator[LogSource]:
        """Yield the log of each of the hook's containers that has started, the oldest first."""
        ref, live = self.hook.ref, self._ours(snapshot.live)
        pods = current_pods(ref, live, snapshot.around(ref)) if live else []
        for pod in sorted(pods, key=created):
            for container in container_statuses(pod):
                if "waiting" not in section(container, "state"):
                    yield LogSource.of(pod, container["name"])

    def _wait(self, snapshot: Snapshot) -> Wait | None:
        hook, ref = self.hook, self.hook.ref
        if ref in snapshot.forbidden:
            hint = f"Ask for the right to get {ref.kind}s."
            return Wait(ref, Reason.FORBIDDEN, "you may not read it", hint, final=True)
        if live := self._ours(snapshot.live):
            return hook_wait(hook, live, snapshot, self.role)
        if last := self._ours(snapshot.departed):
            wait = hook_wait(hook, last, snapshot, self.role)
            if wait is None or wait.final:
                return wait
        if vanishes(hook):
            wait = failed_and_vanished(ref, snapshot.around(ref), self.began)
        else:
            hint = "Find out what deleted it, and run again."
            wait = Wait(ref, Reason.MISSING, "was deleted before it had finished", hint)
        return _failed(wait, self.role) if wait else None

    def _ours(self, objects: Mapping[ObjectRef, Json]) -> Json | None:
        found = objects.get(self.hook.ref)
        return found if found and found["metadata"]["uid"] == self.uid else None


def as_test_failure(failure: Failure) -> Failure | None:
    """Turn a failure into a test failure, or return None if the tests are not its cause."""
    if failure.disposition is Disposition.UNKNOWN or failure.reason in _NOT_CAUSED_BY_TESTS:
        return None
    if failure.reason is Reason.HOOK_FAILED:
        failure = replace(failure, hint=_TEST_HINT)
    return replace(failure, reason=Reason.TEST_FAILED)


def as_deadlock(stall: Wait, post_hooks: Iterable[Manifest]) -> Wait:
    """Reword a workload's wait as a likely deadlock, if its pods may need a post hook.

    The post hooks start only once the workload is ready.
    """
    ordered = sorted(post_hooks, key=lambda hook: not takes_time(hook))
    if not ordered or stall.final or stall.reason not in _MAY_NEED_A_HOOK:
        return stall
    why = f"likely a deadlock, as the hook {ordered[0].ref} starts only after it is ready"
    hint = "If the pods need that hook, set `hooks: immediate` under `rollout`."
    return replace(stall, reason=Reason.HOOK_DEADLOCK, what=f"{stall.what}; {why}", hint=hint)


def _running_log(ref: ObjectRef, live: Json, snapshot: Snapshot) -> LogSource | None:
    """Return the log source of a running container of the hook, if there is one.

    Its `run` changes every few seconds, so that the log is read again.
    """
    period = str(snapshot.now.timestamp() // _LOG_SECONDS)
    for pod in current_pods(ref, live, snapshot.around(ref)):
        for container in container_statuses(pod):
            if "running" in section(container, "state"):
                return LogSource.of(pod, container["name"], run=period)
    return None
