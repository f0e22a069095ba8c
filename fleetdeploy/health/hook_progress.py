"""Describes how far a hook or a test has got."""

import re
from collections.abc import Iterable
from dataclasses import replace

from fleetdeploy.health.diagnosis import diagnose
from fleetdeploy.health.judge import Snapshot
from fleetdeploy.health.readiness import assess
from fleetdeploy.health.states import progressing
from fleetdeploy.health.waits import LogSource, Wait
from fleetdeploy.health.workloads import current_pods
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import JOBS, PODS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Disposition, Reason
from fleetdeploy.model.release import TEST, Contents
from fleetdeploy.objects.conditions import condition, container_statuses, section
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
_NOT_OF_A_TEST = (Reason.CHANGED_SINCE, Reason.CONFLICT, Reason.DATA_LOSS)
_TEST_HINT = "Read the test's log, and correct the release or the test."
_LATE_HOOK_HINT = "An undo deletes a hook that has not started. One that stays can run later."
_LOG_SECONDS = 5


def takes_time(hook: Manifest) -> bool:
    """Tell whether a hook is a Job or a Pod. Any other hook is done once it exists."""
    return hook.ref.group_kind in (JOBS.group_kind, PODS.group_kind)


def is_lasting(hook: Manifest) -> bool:
    """Tell whether a hook is an object that stays for others to use, such as a ConfigMap."""
    assert hook.hook
    return not takes_time(hook) and "hook-succeeded" not in hook.hook.delete_policies


def in_use(contents: Contents) -> list[Manifest]:
    """Return the hook objects that pods refer to, such as a ConfigMap or a ServiceAccount.

    A hook counts only if both an install and an upgrade create it and leave it in place. A new pod
    cannot start without such a hook, so it must exist just as the release's own objects must.
    """
    on_upgrade = contents.hooks_around("upgrade")
    lasting = [m for m in contents.hooks_around("install") if m in on_upgrade and is_lasting(m)]
    if not lasting:
        return []
    pods = (section(m.body, "spec", "template", "spec") for m in contents.objects)
    named = {
        value for pod in pods for path, value in scalars(pod) if _REFERENCE.search(dotted(path))
    }
    return [m for m in lasting if m.ref.name in named and not m.ref.group]


def _has_succeeded(hook: Manifest, live: Json) -> bool:
    """Tell whether a hook has run to its end. A ready Pod or a suspended Job has not."""
    if hook.ref.kind == PODS.kind:
        return section(live, "status").get("phase") == "Succeeded"
    return not takes_time(hook) or bool(condition(live, "Complete", "True"))


def hook_wait(hook: Manifest, live: Json, snapshot: Snapshot, role: str = "hook") -> Wait | None:
    """Say what a hook waits for, or return None once it has succeeded.

    `role` is the word that messages use for the hook, such as "hook" or "test".
    """
    if _has_succeeded(hook, live):
        return None
    ref, readiness = hook.ref, assess(hook, live)
    if readiness.ready:
        readiness = progressing("is running")
    wait = diagnose(ref, live, readiness, snapshot.around(ref), snapshot.now)[0]
    failure, what = wait.failure, wait.failure.what
    if readiness.final and role == TEST:
        return wait.reworded(Reason.TEST_FAILED, f"{ref}: the test {what}", _TEST_HINT)
    if readiness.final:
        return wait.reworded(Reason.HOOK_FAILED, f"{ref}: the {role} {what}", failure.hint)
    if failure.reason in (Reason.PROGRESSING, Reason.TERMINATING):
        hint = "Raise `rollout.timeout` if it needs longer."
        message = f"{ref}: the {role} is still running"
        running = wait.reworded(Reason.HOOK_RUNNING, message, hint)
        return replace(running, log=_running_log(ref, live, snapshot))
    if failure.reason is Reason.IMAGE_PULL and role != TEST:
        failure = replace(failure, hint=f"{failure.hint} {_LATE_HOOK_HINT}")
    return wait.reworded(failure.reason, f"{ref} ({role}): {what}", failure.hint)


def as_test_failure(failure: Failure) -> Failure | None:
    """Turn a failure into a test failure, or return None if the tests are not its cause."""
    if failure.disposition is Disposition.UNKNOWN or failure.reason in _NOT_OF_A_TEST:
        return None
    if failure.reason is Reason.HOOK_FAILED:
        failure = replace(failure, hint=_TEST_HINT)
    return replace(failure, reason=Reason.TEST_FAILED)


def as_deadlock(stall: Wait, post_hooks: Iterable[Manifest]) -> Wait:
    """Reword a workload's wait as a likely deadlock, if its pods may need a post hook.

    The post hooks start only once the workload is ready.
    """
    ordered = sorted(post_hooks, key=lambda hook: not takes_time(hook))
    if not ordered or stall.final or stall.failure.reason not in _MAY_NEED_A_HOOK:
        return stall
    message = (
        f"{stall.failure.message}; likely a deadlock, as the hook {ordered[0].ref} "
        "starts only after it is ready"
    )
    hint = "If the pods need that hook, set `hooks: immediate` under `rollout`."
    return stall.reworded(Reason.HOOK_DEADLOCK, message, hint)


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
