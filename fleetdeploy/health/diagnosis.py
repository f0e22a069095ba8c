"""Explains why one of a chart's objects is not ready, from its pods and the events around it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from fleetdeploy.health.states import Readiness
from fleetdeploy.health.waits import (
    CRASHES,
    BackOff,
    LogSource,
    Surroundings,
    Wait,
    about_container,
    event_lines,
    found,
    ignore_hint,
    last_seen,
)
from fleetdeploy.health.workloads import (
    blocking_pod,
    current_pods,
    has_started,
    observed,
    runs_pods,
    wanted_pods,
)
from fleetdeploy.masking import logs
from fleetdeploy.model.objects import JOBS, Json, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import (
    condition,
    container_statuses,
    created,
    explanation,
    moment,
    section,
)

_CANNOT_PULL = {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "RegistryUnavailable"}
_THROTTLED = re.compile(r"QPS exceeded|toomanyrequests|Too Many Requests", re.IGNORECASE)
_STARTING = {None, "ContainerCreating", "PodInitializing"}
_SETUP_FAILURES = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
_ABSENT_CONFIG = re.compile(r'(secret|configmap) "[^"]+" not found|find key|non-existent \w+ key')
_CONFIG_HINT = "Create it in the namespace, or correct its name in the values."
_PROBE_HINT = "See the container's log, and check the probe's path and port."
_KILLED_BY_PROBE = re.compile(r"failed (liveness|startup) probe, will be restarted")
_PAUSE = re.compile(r"back-off (?:(\d+)m)?(\d+)s")
_FIRST_PAUSE = 10
# A crash-looping container is Running, and even Ready, between crashes. To count as recovered, it
# must stay up _RECOVERY seconds longer than its previous run, which is capped at _LONG_RUN seconds.
_RECOVERY, _LONG_RUN = 10, 20
_SLOW_START = 30

_MAY_YET_RECOVER = timedelta(seconds=10)
_JOB_FAILURES = ("BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes")


def _pod_waits(owner: ObjectRef, pod: Json, around: Surroundings, now: datetime) -> list[Wait]:
    """List what holds up one pod, as waits of the object that owns it."""
    warnings = around.warnings_about(pod)
    waits = list(_PodDiagnosis(owner, pod, around.events_about(pod), now).waits())
    if any(wait.failure.reason is Reason.CLAIM_UNBOUND for wait in waits):
        for name in claims_of(pod):
            warnings = warnings + around.warnings_named("PersistentVolumeClaim", name)
    return [replace(wait, events=event_lines(warnings)) for wait in waits]


def claims_of(pod: Json) -> list[str]:
    """List the names of the volume claims that a pod mounts."""
    volumes = pod["spec"].get("volumes", [])
    claims = (section(volume, "persistentVolumeClaim").get("claimName") for volume in volumes)
    return [name for name in claims if name]


def cannot_pull(pod: Json) -> bool:
    """Tell whether any of a pod's containers cannot pull its image."""
    states = (section(status, "state", "waiting") for status in container_statuses(pod))
    return any(state.get("reason") in _CANNOT_PULL for state in states)


@dataclass(frozen=True)
class _PodDiagnosis:
    """Examines one pod and its events."""

    owner: ObjectRef
    pod: Json
    events: list[Json]
    now: datetime

    def waits(self) -> Iterator[Wait]:
        """Find why the pod is not scheduled, or why each of its containers is not ready."""
        if unplaced := condition(self.pod, "PodScheduled", "False"):
            yield self._unscheduled(explanation(unplaced))
            return
        containers = container_statuses(self.pod)
        if not any(container.get("containerID") for container in containers):
            yield from self._not_started()
        for container in containers:
            if wait := self._waiting(container) or self._crashed(container):
                yield wait
            elif "running" in section(container, "state") and not container.get("ready"):
                yield self._unready(container)

    def _unscheduled(self, cause: str) -> Wait:
        cause = cause.partition(" preemption:")[0].rstrip(".")
        if "persistentvolumeclaim" in cause.lower():
            what = f"its pod waits for the volume claim {', '.join(claims_of(self.pod))}"
            hint = "Check that the claim and its StorageClass exist, and that the provisioner runs."
            return found(self.owner, Reason.CLAIM_UNBOUND, what, hint, cause)
        hint = "Add a node that fits, or relax the pod's requests, selectors or tolerations."
        return found(self.owner, Reason.UNSCHEDULABLE, f"no node takes its pod: {cause}", hint)

    def _not_started(self) -> Iterator[Wait]:
        """Find a failure to set up the pod's volumes or sandbox, which only its events show."""
        if condition(self.pod, "PodReadyToStartContainers", "True"):
            return
        causes = [
            explanation(event) for event in self.events if event.get("reason") in _SETUP_FAILURES
        ]
        if absent := [cause for cause in causes if _ABSENT_CONFIG.search(cause)]:
            what = f"cannot mount a volume: {absent[-1].rpartition(' : ')[2]}"
            yield found(self.owner, Reason.MISSING_CONFIG, what, _CONFIG_HINT)
        elif causes:
            hint = "Check the node's storage and network plugins."
            yield found(self.owner, Reason.NOT_READY, f"its pod cannot start: {causes[-1]}", hint)

    def _waiting(self, container: Json) -> Wait | None:
        waiting = section(container, "state", "waiting")
        reason, cause = waiting.get("reason"), explanation(waiting)
        if reason in _STARTING or reason == "CrashLoopBackOff":
            return None
        image = self._spec(container).get("image")
        if reason == "InvalidImageName":
            what, hint = f"invalid image name {image}", "Correct the image in the values."
            # After a bare Pod's image is corrected, its status names the old image for a while.
            current = f'"{image}"' in cause or image == container.get("image")
            wait = found(self.owner, Reason.INVALID_IMAGE, what, hint, cause)
            return replace(wait, final=True) if current else None
        if reason in _CANNOT_PULL:
            return self._failed_pull(container, image, cause)
        what = f"container {container['name']} cannot start: {cause}"
        if _ABSENT_CONFIG.search(cause):
            return found(self.owner, Reason.MISSING_CONFIG, what, _CONFIG_HINT)
        if reason == "RunContainerError" and container.get("restartCount"):
            return None
        hint = "Check the container's command, mounts and security context."
        wait = found(self.owner, Reason.NOT_READY, what, hint)
        if reason != "CreateContainerConfigError":
            return wait
        # Treat a configuration error as a back-off, because every retry fails in the same way. An
        # example is `runAsNonRoot` with an image that runs as root.
        return replace(
            wait, back_off=self._back_off(container, retrying=False, age=self._stuck_for())
        )

    def _failed_pull(self, container: Json, image: str | None, cause: str) -> Wait:
        hint = "Check the image's name and tag, and the pull secret for its registry."
        wait = found(self.owner, Reason.IMAGE_PULL, f"cannot pull image {image}", hint, cause)
        events = about_container(self.events, container["name"])
        failures = [event for event in events if explanation(event).startswith("Failed to pull")]
        if _THROTTLED.search(explanation(failures[-1]) if failures else cause):
            hint = "Pulls are being throttled. Raise `rollout.timeout`, or use a mirror."
            return wait.reworded(Reason.IMAGE_PULL, wait.failure.message, hint)
        # While the kubelet pulls again, the status still says ImagePullBackOff.
        pulls = [event for event in events if event.get("reason") == "Pulling"]
        retrying = bool(pulls and failures) and last_seen(pulls[-1]) > last_seen(failures[-1])
        return replace(wait, back_off=self._back_off(container, retrying, self._stuck_for()))

    def _crashed(self, container: Json) -> Wait | None:
        state, name = section(container, "state"), container["name"]
        ended = section(state, "terminated")
        crash = ended or section(container, "lastState", "terminated")
        if not crash or self._finished(container, crash) or self._recovered(state, crash):
            return None
        code = crash.get("exitCode")
        if crash.get("reason") == "OOMKilled":
            reason, what = Reason.OUT_OF_MEMORY, f"container {name} ran out of memory"
            limit = section(self._spec(container), "resources", "limits").get("memory")
            hint = f"Raise its memory limit, now {limit}." if limit else "Request more memory."
        elif probe := self._killing_probe(name, crash):
            reason, what = Reason.CRASH_LOOP, f"container {name} is killed by its {probe} probe"
            hint = "Check the probe's path and port, and that it leaves enough time to start."
        else:
            reason, what = Reason.CRASH_LOOP, f"container {name} crashes with exit code {code}"
            hint = "Check its configuration, and that what it connects to is up."
        pod_name = self.pod["metadata"]["name"]
        evidence = [f"Pod/{pod_name}: container {name} ended with exit code {code}"]
        if crash.get("message"):
            # Mask the termination message as a log, because it can be the end of the container's
            # log.
            evidence.append(logs.masked(explanation(crash)))
        run = str(crash.get("containerID") or crash.get("finishedAt"))
        looping = "waiting" in state or bool(ended and container.get("restartCount"))
        age = max(self._stuck_for(), _paused_for(state)) if looping else 0
        return replace(
            found(self.owner, reason, what, hint, *evidence),
            back_off=self._back_off(container, not looping, age),
            log=LogSource.of(self.pod, name, run, previous=not ended),
        )

    def _killing_probe(self, name: str, crash: Json) -> str | None:
        """Name the probe for which the kubelet ended this run of a container, if it did."""
        for event in about_container(self.events, name):
            killed = _KILLED_BY_PROBE.search(explanation(event))
            if killed and last_seen(event) >= moment(crash.get("startedAt")):
                return killed[1]
        return None

    def _finished(self, container: Json, end: Json) -> bool:
        """Tell whether a container has done its work. A server that exits with 0 has not."""
        spec = self._spec(container)
        init = spec in self.pod["spec"].get("initContainers", [])
        policy = spec.get("restartPolicy") or ("" if init else self.pod["spec"]["restartPolicy"])
        over = section(self.pod, "status").get("phase") in ("Succeeded", "Failed")
        if over and init and policy == "Always":
            return True  # The kubelet stops a sidecar when the pod's work is done.
        return end.get("exitCode") == 0 and (over or policy != "Always")

    def _recovered(self, state: Json, crash: Json) -> bool:
        if "running" not in state:
            return section(state, "waiting").get("reason") in _STARTING - {None}
        lasted = (moment(crash.get("finishedAt")) - moment(crash.get("startedAt"))).total_seconds()
        return self._since(state["running"].get("startedAt")) > _RECOVERY + min(lasted, _LONG_RUN)

    def _unready(self, container: Json) -> Wait:
        name = container["name"]
        probes = [
            explanation(event)
            for event in about_container(self.events, name)
            if event.get("reason") == "Unhealthy"
        ]
        if probes:
            what = f"container {name} runs but is not ready: {probes[-1]}"
            return found(self.owner, Reason.PROBE_FAILING, what, _PROBE_HINT)
        slow = self._since(container["state"]["running"].get("startedAt")) > _SLOW_START
        init = container in self.pod["status"].get("initContainerStatuses", [])
        reason = Reason.NOT_READY if slow else Reason.PROGRESSING
        if init:
            what = f"init container {name} is still running"
            return found(self.owner, reason, what, "See its log for what it waits for.")
        return found(self.owner, reason, f"container {name} runs but is not ready", _PROBE_HINT)

    def _spec(self, container: Json) -> Json:
        specs = self.pod["spec"].get("initContainers", []) + self.pod["spec"]["containers"]
        return next((spec for spec in specs if spec["name"] == container["name"]), {})

    def _back_off(self, container: Json, retrying: bool, age: float) -> BackOff:
        return BackOff(self.pod["metadata"]["uid"], container["name"], retrying, age)

    def _stuck_for(self) -> float:
        """Return the seconds since any of the pod's conditions last changed."""
        conditions = section(self.pod, "status").get("conditions", [])
        changes = (entry.get("lastTransitionTime") for entry in conditions)
        return min((self._since(change) for change in changes if change), default=0)

    def _since(self, timestamp: str | None) -> float:
        return (self.now - moment(timestamp)).total_seconds()


def _paused_for(state: Json) -> float:
    """Estimate how long a container has been backing off, from its current back-off delay.

    The kubelet doubles the delay each time, so the earlier delays add up to the current delay minus
    the first.
    """
    pause = _PAUSE.search(section(state, "waiting").get("message", ""))
    return int(pause[1] or 0) * 60 + int(pause[2]) - _FIRST_PAUSE if pause else 0


def diagnose(
    ref: ObjectRef, live: Json, readiness: Readiness, around: Surroundings, now: datetime
) -> list[Wait]:
    """List what holds up an object, the most informative cause first.

    A ready object has a wait only if one of its containers is between two crashes.
    """
    pods = current_pods(ref, live, around)
    causes = [wait for pod in pods for wait in _pod_waits(ref, pod, around, now)]
    if ref.group_kind == JOBS.group_kind:
        # Do not give up on a Job's crashing pods, because its backoffLimit decides when it fails.
        causes = [
            replace(wait, back_off=None) if wait.failure.reason in CRASHES else wait
            for wait in causes
        ]
    if readiness.reason is None:
        return [wait for wait in causes if wait.back_off and wait.failure.reason in CRASHES]

    hint = readiness.hint
    if readiness.reason in (Reason.NO_ADDRESS, Reason.NOT_READY) and not readiness.final:
        hint = hint or "See whether its controller runs."
        if not runs_pods(ref):
            hint += f" {ignore_hint(ref)}"
    warnings = around.warnings_about(live)
    own = found(ref, readiness.reason, readiness.summary, hint)
    own = replace(own, final=readiness.final, events=event_lines(warnings))
    if readiness.final:
        return [_with_last_crash(own, causes)]
    causes += _refusals(ref, live, pods, warnings)
    if pod := blocking_pod(ref, live, around):
        causes.append(_blocked(ref, pod, now))
    own = replace(own, unstarted=bool(pods) and not any(map(has_started, pods)))
    return sorted([*causes, own], key=lambda wait: wait.rank)


def failed_and_vanished(ref: ObjectRef, around: Surroundings, since: datetime) -> Wait | None:
    """Find out from its events whether a Job failed, after its TTL has deleted it."""
    events = [
        event for event in around.warnings_named(ref.kind, ref.name) if last_seen(event) >= since
    ]
    for event in events:
        if event.get("reason") in _JOB_FAILURES:
            hint = "Raise its ttlSecondsAfterFinished to keep its log."
            wait = found(ref, Reason.JOB_FAILED, f"failed: {explanation(event)}", hint)
            return replace(wait, final=True, events=event_lines(events))
    return None


def _with_last_crash(failed: Wait, causes: Sequence[Wait]) -> Wait:
    crash = next((wait for wait in causes if wait.failure.reason in CRASHES), None)
    if crash is None:
        return failed
    hint = crash.failure.hint
    message = f"{failed.failure.message}; {crash.failure.what}"
    failure = replace(failed.failure, message=message, hint=hint, evidence=crash.failure.evidence)
    return replace(failed, failure=failure, log=crash.log)


def _refusals(
    ref: ObjectRef, live: Json, pods: Sequence[Json], warnings: Sequence[Json]
) -> Iterator[Wait]:
    """Report pods that the API server would not let the controller create."""
    if not runs_pods(ref):
        return
    refusal = condition(live, "ReplicaFailure", "True") if observed(live) else {}
    if not refusal and len(pods) < wanted_pods(live):
        newest = created(pods[0] if pods else live)
        for event in warnings:
            if event.get("reason") == "FailedCreate" and last_seen(event) >= newest:
                refusal = event
    if not refusal:
        return
    cause = explanation(refusal).split(" is forbidden: ", 1)[-1]
    if "quota" in cause:
        reason, hint = Reason.QUOTA_EXCEEDED, "Raise the ResourceQuota, or fit the requests to it."
    else:
        reason, hint = Reason.POD_REFUSED, "Change the pod, or the policy that refuses it."
    yield found(ref, reason, f"cannot create pods: {cause}", hint)


def _blocked(ref: ObjectRef, pod: Json, now: datetime) -> Wait:
    name = pod["metadata"]["name"]
    what = f"pod {name} of an earlier revision is not ready, which blocks the update"
    hint = f"Delete it: kubectl delete pod {name} -n {ref.namespace}"
    since = max(created(pod), moment(condition(pod, "Ready").get("lastTransitionTime")))
    stuck = pod if now - since >= _MAY_YET_RECOVER else None
    return replace(found(ref, Reason.NOT_READY, what, hint), stuck_pod=stuck)
