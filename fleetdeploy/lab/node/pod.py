"""Simulates the life of one pod, and reports the status that follows from its containers."""

from functools import partial

import anyio

from fleetdeploy.health.workloads import FINAL_PHASES
from fleetdeploy.lab.layout import LOOPBACK
from fleetdeploy.lab.node import controllers, fate
from fleetdeploy.lab.node.api import Api, Recorder, now, wait_causes
from fleetdeploy.lab.node.container import Container
from fleetdeploy.model.objects import Json

# Changes this close together are one write, so a pod that is ready at once costs only one.
_BATCH_SECONDS = 0.02


class Pod:
    """One simulated pod, which reports the status of its containers."""

    def __init__(self, api: Api, pod: Json) -> None:
        self.body = pod
        """The pod as it was when its simulation began."""
        self.life = anyio.CancelScope()
        """Cancelling this ends the simulation."""
        self._api = api
        self._dirty = anyio.Event()
        self._mounted = False
        self._start_time: str = pod["status"].get("startTime") or now()
        self._conditions = {
            condition["type"]: condition for condition in pod["status"].get("conditions", [])
        }
        init, main = pod["spec"].get("initContainers", []), pod["spec"]["containers"]
        self._init = [Container(api, pod, spec, self._changed, init=True) for spec in init]
        self._main = [Container(api, pod, spec, self._changed, init=False) for spec in main]

    def container(self, name: str) -> Container | None:
        """Return the container or init container of this name, if there is one."""
        return next((c for c in self._init + self._main if c.name == name), None)

    async def live(self) -> None:
        """Have the pod scheduled, mount its volumes, and run its containers in order."""
        if not self.body["spec"].get("nodeName"):
            await controllers.schedule(self._api, self.body)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._report)
            events = Recorder(self._api, "Pod", self.body, "kubelet")
            async for cause in wait_causes(partial(fate.missing_for_volumes, self._api, self.body)):
                self._changed()
                await events.record("FailedMount", cause)
            self._mounted = True
            for container in self._init:
                tasks.start_soon(container.live)
                await container.lets_next_start.wait()
            for container in self._main:
                tasks.start_soon(container.live)

    def stop(self) -> Json:
        """Stop the containers, and return the pod's last status."""
        for container in self._init + self._main:
            container.stop()
        return self._status(self._final_phase())

    def _changed(self) -> None:
        self._dirty.set()

    async def _report(self) -> None:
        phase = "Pending"
        while phase not in FINAL_PHASES:
            await self._dirty.wait()
            await anyio.sleep(_BATCH_SECONDS)
            self._dirty = anyio.Event()
            phase = self._phase()
            status = self.stop() if phase in FINAL_PHASES else self._status(phase)
            await self._api.set_status("pods", self.body, status)
        self.life.cancel()

    def _phase(self) -> str:
        if any(container.exit_code for container in self._init):
            return "Failed"
        if all(container.exit_code is not None for container in self._main):
            return self._final_phase()
        return "Running" if all(container.has_started for container in self._main) else "Pending"

    def _final_phase(self) -> str:
        succeeded = all(container.exit_code == 0 for container in self._main)
        return "Succeeded" if succeeded else "Failed"

    def _status(self, phase: str) -> Json:
        incomplete = [init.name for init in self._init if not init.lets_next_start.is_set()]
        initialized = _containers_condition(incomplete, "ContainersNotInitialized", "incomplete")
        sidecars = [container for container in self._init if not container.fate.completes]
        unready = [container.name for container in sidecars + self._main if not container.ready]
        ready = _containers_condition(unready, "ContainersNotReady", "unready")
        if phase in FINAL_PHASES:
            reason = "PodCompleted" if phase == "Succeeded" else "PodFailed"
            ready = {"status": "False", "reason": reason}
        sandbox = {"status": str(self._mounted and phase not in FINAL_PHASES)}
        status = {
            "phase": phase,
            "observedGeneration": self.body["metadata"].get("generation"),
            "conditions": [
                self._condition("PodReadyToStartContainers", sandbox),
                self._condition("Initialized", initialized),
                self._condition("Ready", ready),
                self._condition("ContainersReady", ready),
                self._condition("PodScheduled", {"status": "True"}),
            ],
            "hostIP": LOOPBACK,
            "hostIPs": [{"ip": LOOPBACK}],
            "startTime": self._start_time,
            "initContainerStatuses": [container.status() for container in self._init],
            "containerStatuses": [container.status() for container in self._main],
        }
        if self._mounted:
            status |= {"podIP": LOOPBACK, "podIPs": [{"ip": LOOPBACK}]}
        return status

    def _condition(self, kind: str, verdict: Json) -> Json:
        earlier = self._conditions.get(kind, {})
        same = earlier.get("status") == verdict["status"]
        since = earlier.get("lastTransitionTime") if same else now()
        self._conditions[kind] = {"type": kind, **verdict, "lastTransitionTime": since}
        return dict(self._conditions[kind])


def _containers_condition(containers: list[str], reason: str, adjective: str) -> Json:
    """Return a condition that is false, and names these containers, unless there are none."""
    if not containers:
        return {"status": "True"}
    message = f"containers with {adjective} status: [{' '.join(containers)}]"
    return {"status": "False", "reason": reason, "message": message}
