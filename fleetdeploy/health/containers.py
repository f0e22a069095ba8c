"""Explains why one container of a pod is not ready, or may not stay so."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from fleetdeploy.health import workloads
from fleetdeploy.health.waits import BackOff, LogSource, Surroundings, Wait, event_lines, last_seen
from fleetdeploy.health.workloads import container_specs, has_ended, unprobed
from fleetdeploy.masking import logs
from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import (
    condition,
    container_statuses,
    created,
    explanation,
    moment,
    section,
)

CANNOT_PULL = {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "RegistryUnavailable"}
ABSENT_CONFIG = re.compile(r'(secret|configmap) "[^"]+" not found|find key|non-existent \w+ key')
CONFIG_HINT = "Create it in the namespace, or correct its name in the values."
EVENT_DELAY = 4
"""Seconds for the event of a probe to be written, and then read."""

_THROTTLED = re.compile(r"QPS exceeded|toomanyrequests|Too Many Requests", re.IGNORECASE)
_STARTING = ("ContainerCreating", "PodInitializing")
_KILLED_BY_PROBE = re.compile(r"failed (liveness|startup) probe, will be restarted")
_PAUSE = re.compile(r"back-off (?:(\d+)m)?(\d+)s")
_FIRST_PAUSE = 10
# A crash-looping container is Running, and even Ready, between crashes. To count as recovered, it
# must stay up _RECOVERY seconds longer than its previous run, which is capped at _LONG_RUN seconds.
_RECOVERY, _LONG_RUN = 10, 20
_SLOW_START = 30
# The kubelet forgets the crashes of a container that has run for this many seconds.
_BACK_OFF_RESET = 600


@dataclass(frozen=True)
class Container:
    """One container of a pod, as it is seen `now`. Its waits are those of the pod's `owner`."""

    owner: ObjectRef
    pod: Json
    status: Json
    around: Surroundings
    now: datetime

    @property
    def name(self) -> str:
        """The container's name."""
        return str(self.status["name"])

    def wait(self) -> Wait | None:
        """Say why the container is not ready, or is only between two crashes."""
        return self._cannot_start() or self._crashed() or self._unready()

    def failing_liveness(self) -> Wait | None:
        """Report a failing liveness probe, if the container has no readiness probe.

        Such a container stays ready until the kubelet kills it, so only events show the failure.
        """
        if not self._state("running") or self._spec not in unprobed(self.pod):
            return None
        probe = section(self._spec, "livenessProbe")
        interval = workloads.probe_period(probe) + probe.get("timeoutSeconds", 1) + EVENT_DELAY
        last_end = moment(self._previous_run.get("finishedAt"))
        for event in self._events:
            reason, seen = event.get("reason"), last_seen(event)
            failed = reason == "Unhealthy" and explanation(event).startswith("Liveness")
            recent = failed and self._since(seen) <= interval
            if seen >= self._started and seen > last_end and (recent or reason == "Killing"):
                what = f"container {self.name} fails its liveness probe"
                hint = "Check the probe's path and port. A slow starter needs a startup probe."
                log = LogSource.of(self.pod, self.name, run=f"{self._started} {reason}")
                events = event_lines(self.around.warnings_about(self.pod))
                return Wait(self.owner, Reason.PROBE_FAILING, what, hint, log=log, events=events)
        return None

    def keeps_crashing(self) -> Wait | None:
        """Report a running container that has crashed repeatedly, until it outlasts its last run.

        `wait` accepts a shorter uptime, so that a slow start does not use up a rollout's timeout.
        """
        crash = self._previous_run
        repeated = self.status.get("restartCount", 0) > 1 and crash.get("exitCode")
        if not (repeated and self._state("running")) or _run_seconds(crash) >= _BACK_OFF_RESET:
            return None
        outlasted = self._since(self._started) > _RECOVERY + _run_seconds(crash)
        return None if outlasted else self._crash_wait(crash)

    def uptime(self) -> float:
        """Return for how many seconds the kubelet has seen the container running."""
        if not self._state("running"):
            return 0
        # The API server sets the pod's creation time, which helps if the node's clock is behind.
        started = max(self._started, created(self.pod))
        # A busy kubelet sees a start late, and runs no probes until then. `ContainersReady` says
        # when it did, unless a readiness or startup probe has delayed that condition.
        specs = container_specs(self.pod)
        if not any(spec.get("readinessProbe") or spec.get("startupProbe") for spec in specs):
            ready = condition(self.pod, "ContainersReady", "True")
            started = max(started, moment(ready.get("lastTransitionTime")))
        return self._since(started)

    def _cannot_start(self) -> Wait | None:
        waiting, image = self._state("waiting"), self._spec.get("image")
        reason, cause = waiting.get("reason"), explanation(waiting)
        if reason in (None, *_STARTING, "CrashLoopBackOff"):
            return None
        if reason == "InvalidImageName":
            # After a bare Pod's image is corrected, its status names the old image for a while.
            if f'"{image}"' not in cause and image != self.status.get("image"):
                return None
            what, hint = f"invalid image name {image}", "Correct the image in the values."
            return Wait(self.owner, Reason.INVALID_IMAGE, what, hint, (cause,), final=True)
        if reason in CANNOT_PULL:
            return self._failed_pull(cause)
        what = f"container {self.name} cannot start: {cause}"
        if ABSENT_CONFIG.search(cause):
            return Wait(self.owner, Reason.MISSING_CONFIG, what, CONFIG_HINT)
        if reason == "RunContainerError" and self.status.get("restartCount"):
            return None
        # Treat a configuration error as a back-off, because every retry fails in the same way. An
        # example is `runAsNonRoot` with an image that runs as root.
        back_off = self._back_off() if reason == "CreateContainerConfigError" else None
        hint = "Check the container's command, mounts and security context."
        return Wait(self.owner, Reason.NOT_READY, what, hint, back_off=back_off)

    def _failed_pull(self, cause: str) -> Wait:
        what = f"cannot pull image {self._spec.get('image')}"
        failures = [e for e in self._events if explanation(e).startswith("Failed to pull")]
        if _THROTTLED.search(explanation(failures[-1]) if failures else cause):
            hint = "Pulls are being throttled. Raise `rollout.timeout`, or use a mirror."
            return Wait(self.owner, Reason.IMAGE_PULL, what, hint, (cause,))
        # While the kubelet pulls again, the status still says ImagePullBackOff.
        pulls = [event for event in self._events if event.get("reason") == "Pulling"]
        retrying = bool(pulls and failures) and last_seen(pulls[-1]) > last_seen(failures[-1])
        back_off = replace(self._back_off(), retrying=retrying)
        hint = "Check the image's name and tag, and the pull secret for its registry."
        return Wait(self.owner, Reason.IMAGE_PULL, what, hint, (cause,), back_off=back_off)

    def _crashed(self) -> Wait | None:
        crash = self._state("terminated") or self._previous_run
        if not crash or self._finished(crash) or self._recovered(crash):
            return None
        return self._crash_wait(crash)

    def _crash_wait(self, crash: Json) -> Wait:
        name, ended = self.name, self._state("terminated")
        code = crash.get("exitCode")
        if crash.get("reason") == "OOMKilled":
            reason, what = Reason.OUT_OF_MEMORY, f"container {name} ran out of memory"
            limit = section(self._spec, "resources", "limits").get("memory")
            hint = f"Raise its memory limit, now {limit}." if limit else "Request more memory."
        elif probe := self._killing_probe(crash):
            reason, what = Reason.CRASH_LOOP, f"container {name} is killed by its {probe} probe"
            hint = "Check the probe's path and port, and that it leaves enough time to start."
        else:
            reason, what = Reason.CRASH_LOOP, f"container {name} crashes with exit code {code}"
            hint = "Check its configuration, and that what it connects to is up."
        pod_name = self.pod["metadata"]["name"]
        evidence = [f"Pod/{pod_name}: container {name} ended with exit code {code}"]
        if crash.get("message"):
            # Mask the termination message as a log, because it can be the end of one.
            evidence.append(logs.masked(explanation(crash)))
        back_off = self._back_off()
        if not self._state("waiting") and not (ended and self.status.get("restartCount")):
            # It runs again, or has crashed for the first time, so it is not looping yet.
            back_off = replace(back_off, retrying=True, age=0)
        run = str(crash.get("containerID") or crash.get("finishedAt"))
        log = LogSource.of(self.pod, name, run, previous=not ended)
        return Wait(self.owner, reason, what, hint, tuple(evidence), back_off=back_off, log=log)

    def _killing_probe(self, crash: Json) -> str | None:
        """Name the probe for which the kubelet ended this run of the container, if it did."""
        for event in self._events:
            killed = _KILLED_BY_PROBE.search(explanation(event))
            if killed and last_seen(event) >= moment(crash.get("startedAt")):
                return killed[1]
        return None

    def _finished(self, end: Json) -> bool:
        """Tell whether the container has done its work. A server that exits with 0 has not."""
        inherited = None if self._is_init else self.pod["spec"]["restartPolicy"]
        serves = (self._spec.get("restartPolicy") or inherited) == "Always"
        if has_ended(self.pod) and self._is_init and serves:
            return True  # The kubelet stops a sidecar when the pod's work is done.
        return end.get("exitCode") == 0 and (has_ended(self.pod) or not serves)

    def _recovered(self, crash: Json) -> bool:
        if not self._state("running"):
            return self._state("waiting").get("reason") in _STARTING
        return self._since(self._started) > _RECOVERY + min(_run_seconds(crash), _LONG_RUN)

    def _unready(self) -> Wait | None:
        if not self._state("running") or self.status.get("ready"):
            return None
        what = f"container {self.name} runs but is not ready"
        hint = "See the container's log, and check the probe's path and port."
        if probes := [explanation(e) for e in self._events if e.get("reason") == "Unhealthy"]:
            return Wait(self.owner, Reason.PROBE_FAILING, f"{what}: {probes[-1]}", hint)
        if self._is_init:
            what = f"init container {self.name} is still running"
            hint = "See its log for what it waits for."
        is_overdue = self._since(self._started) > _SLOW_START
        return Wait(self.owner, Reason.NOT_READY if is_overdue else Reason.PROGRESSING, what, hint)

    def _back_off(self) -> BackOff:
        """Describe a back-off, which began no later than the last change of a pod condition."""
        changes = (c.get("lastTransitionTime") for c in self.pod["status"].get("conditions", []))
        age = min((self._since(moment(change)) for change in changes if change), default=0)
        if pause := _PAUSE.search(self._state("waiting").get("message", "")):
            # The kubelet doubles each pause, so the earlier ones add up to this one less the first.
            age = max(age, int(pause[1] or 0) * 60 + int(pause[2]) - _FIRST_PAUSE)
        return BackOff(self.pod["metadata"]["uid"], self.name, age)

    @cached_property
    def _spec(self) -> Json:
        return next((spec for spec in container_specs(self.pod) if spec["name"] == self.name), {})

    @cached_property
    def _events(self) -> list[Json]:
        events, path = self.around.events_about(self.pod), f"{{{self.name}}}"
        return [e for e in events if e["involvedObject"].get("fieldPath", "").endswith(path)]

    @property
    def _is_init(self) -> bool:
        return self._spec in self.pod["spec"].get("initContainers", [])

    @property
    def _previous_run(self) -> Json:
        return section(self.status, "lastState", "terminated")

    @property
    def _started(self) -> datetime:
        return moment(self._state("running").get("startedAt"))

    def _state(self, name: str) -> Json:
        return section(self.status, "state", name)

    def _since(self, then: datetime) -> float:
        return (self.now - then).total_seconds()


def containers_of(
    owner: ObjectRef, live: Json, around: Surroundings, now: datetime
) -> list[Container]:
    """List the containers of an object's current pods."""
    return [
        Container(owner, pod, status, around, now)
        for pod in workloads.current_pods(owner, live, around)
        for status in container_statuses(pod)
    ]


def _run_seconds(end: Json) -> float:
    return (moment(end.get("finishedAt")) - moment(end.get("startedAt"))).total_seconds()
