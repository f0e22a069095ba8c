"""Simulates the life of one container: its states, its log and its events."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from typing import NoReturn

import anyio

from fleetdeploy.lab.node.api import Api, Recorder, collection_path, now, wait_causes
from fleetdeploy.lab.node.fate import Fault, fate_of, missing_for_environment
from fleetdeploy.model.objects import Json

# How long a passing state, such as ErrImagePull, shows before the back-off that follows it.
_BRIEF_STATE_SECONDS = 0.3


async def imitate_certgen(api: Api, pod: Json, container: Json) -> None:
    """Create the Secret that kube-webhook-certgen would, if the container runs that image.

    Charts such as ingress-nginx run it in a hook, to make a Secret that their pods mount. The
    Secret holds placeholders, as no webhook is called.
    """
    args = container.get("args", [])
    if "kube-webhook-certgen" not in container["image"] or "create" not in args:
        return
    flags = dict(arg.split("=", 1) for arg in args if "=" in arg)
    keys = [flags.get(f"--{part}-name", part) for part in ("ca", "cert", "key")]
    secret = {
        "metadata": {"name": flags.get("--secret-name")},
        "stringData": dict.fromkeys(keys, "simulated by the lab"),
    }
    await api.call("POST", collection_path(pod, "secrets"), secret)


def _back_offs() -> Iterator[int]:
    return chain((10, 20, 40, 80, 160), repeat(300))


class Container:
    """One container, which goes through the states that its fate leads to."""

    def __init__(
        self, api: Api, pod: Json, spec: Json, changed: Callable[[], None], *, init: bool
    ) -> None:
        self.name: str = spec["name"]
        self.fate = fate_of(pod, spec, init=init)
        self.ready = False
        waiting = "PodInitializing" if pod["spec"].get("initContainers") else "ContainerCreating"
        self.state: Json = {"waiting": {"reason": waiting}}
        self.last_state: Json = {}
        self.log: list[str] = []
        self.previous_log: list[str] = []
        self.lets_next_start = anyio.Event()
        """Set when the container after this init container may start."""
        self._api = api
        self._pod = pod
        self._spec = spec
        self._image: str = spec["image"]
        self._init = init
        self._changed = changed
        self._events = Recorder(api, "Pod", pod, "kubelet")
        self._id = ""
        self._restarts = 0

    @property
    def exit_code(self) -> int | None:
        """The container's exit code, or None unless it has ended and will not be restarted."""
        code: int | None = self.state.get("terminated", {}).get("exitCode")
        return None if code and self.fate.restarts else code

    @property
    def has_started(self) -> bool:
        """Whether the container has ever run."""
        return bool(self._id)

    def status(self) -> Json:
        """Return the container's entry in the pod's container statuses."""
        return {
            "name": self.name,
            "image": self._image,
            "imageID": self._image if self.has_started else "",
            "containerID": self._id,
            "ready": self.ready,
            "started": "running" in self.state and (self.ready or self.fate.probe != "Startup"),
            "restartCount": self._restarts,
            "state": self.state,
            "lastState": self.last_state,
        }

    async def live(self) -> None:
        """Pull the image, wait for the environment and run, or fail as its fate says."""
        fate = self.fate
        if fate.fault is Fault.INVALID_IMAGE:
            await self._refuse_image()
            return
        if fate.fault is Fault.MISSING_IMAGE:
            await self._fail_to_pull()
        missing = partial(missing_for_environment, self._api, self._pod, self._spec)
        async for cause in wait_causes(missing):
            self._enter_waiting("CreateContainerConfigError", cause)
            await self._record("Failed", f"Error: {cause}")
        await self._run()
        will_restart = "terminated" in self.state and self.exit_code is None
        if will_restart:
            await self._crash_loop()

    def stop(self) -> None:
        """End the container as SIGTERM would, if it is running."""
        if "running" in self.state:
            # A server handles SIGTERM and exits with 0. Anything else dies of it.
            self._exit(143 if self.fate.completes or self._init else 0)

    async def _run(self) -> None:
        """Start the container once, and run until it crashes, completes, or stays ready."""
        fate = self.fate
        self._start()
        if fate.fault is Fault.UNREADY and fate.probe:
            if fate.probe == "Readiness":
                # Only a startup probe makes a sidecar hold up the other containers.
                self.lets_next_start.set()
            await self._fail_probes()
        if fate.fault is Fault.UNREADY and fate.completes:
            await anyio.sleep_forever()
        if fate.fault in (None, Fault.UNREADY):
            await self._work()
            if fate.crash_after is None:
                return
            await anyio.sleep(fate.crash_after)
        elif fate.completes:
            await anyio.sleep(fate.ready_after)
        self._crash()

    async def _work(self) -> None:
        await anyio.sleep(self.fate.ready_after)
        async for cause in wait_causes(self._unfinished_job):
            self.log.append(cause)
        if self.fate.completes and self.fate.crash_after is None:
            await imitate_certgen(self._api, self._pod, self._spec)
            self.log.append("done")
            self._exit(0)
        else:
            self.log.append("ready")
            self._enter(self.state, ready=True)
        self.lets_next_start.set()

    async def _refuse_image(self) -> None:
        message = (
            f'Failed to apply default image tag "{self._image}": '
            f'couldn\'t parse image name "{self._image}": invalid reference format'
        )
        self._enter_waiting("InvalidImageName", message)
        await self._record("InspectFailed", message)
        await self._record("Failed", "Error: InvalidImageName")

    async def _fail_to_pull(self) -> NoReturn:
        cause = f'failed to resolve reference "{self._image}": {self._image}: not found'
        error = f'failed to pull and unpack image "{self._image}": {cause}'
        backing_off = f'Back-off pulling image "{self._image}"'
        pauses = _back_offs()
        while True:
            await self._record("Pulling", f'Pulling image "{self._image}"', "Normal")
            self._enter_waiting("ErrImagePull", error)
            await self._record("Failed", f'Failed to pull image "{self._image}": {error}')
            await self._record("Failed", "Error: ErrImagePull")
            await anyio.sleep(_BRIEF_STATE_SECONDS)
            self._enter_waiting("ImagePullBackOff", f"{backing_off}: ErrImagePull: {error}")
            await self._record("BackOff", backing_off, "Normal")
            await self._record("Failed", "Error: ImagePullBackOff")
            await anyio.sleep(next(pauses))

    async def _unfinished_job(self) -> str | None:
        name, namespace = self.fate.needs_job, self._pod["metadata"]["namespace"]
        if not name:
            return None
        job = await self._api.get(f"/apis/batch/v1/namespaces/{namespace}/jobs/{name}")
        return None if job and "completionTime" in job["status"] else f"waiting for the Job {name}"

    async def _fail_probes(self) -> NoReturn:
        pauses = _back_offs()
        while True:
            message = f"{self.fate.probe} probe failed: HTTP probe failed with statuscode: 503"
            await self._record("Unhealthy", message)
            await anyio.sleep(next(pauses))

    async def _crash_loop(self) -> None:
        await anyio.sleep(_BRIEF_STATE_SECONDS)
        metadata = self._pod["metadata"]
        pod = f"{metadata['name']}_{metadata['namespace']}({metadata['uid']})"
        for pause in _back_offs():
            self._restarts += 1
            await self._run()
            minutes, seconds = divmod(pause, 60)
            duration = f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
            self._enter_waiting(
                "CrashLoopBackOff",
                f"back-off {duration} restarting failed container={self.name} pod={pod}",
            )
            message = f"Back-off restarting failed container {self.name} in pod {pod}"
            await self._record("BackOff", message)
            await anyio.sleep(pause)

    def _start(self) -> None:
        self._id = f"lab://{secrets.token_hex(32)}"
        # An init container that is not a sidecar is ready only once it has completed.
        ready_at_once = self.fate.probe is None and not (self._init and self.fate.completes)
        self._enter({"running": {"startedAt": now()}}, ready=ready_at_once)
        self.log = [f"starting {self._image}", *self.fate.log.splitlines()]

    def _crash(self) -> None:
        if self.fate.fault is Fault.OUT_OF_MEMORY:
            self.log.append("allocating memory")
            self._exit(137, "OOMKilled")
        else:
            self.log.append("fatal: simulated crash, exiting with code 1")
            self._exit(1)

    def _exit(self, code: int, reason: str | None = None) -> None:
        terminated = {
            "exitCode": code,
            "reason": reason or ("Error" if code else "Completed"),
            "startedAt": self.state["running"]["startedAt"],
            "finishedAt": now(),
            "containerID": self._id,
        }
        self._enter({"terminated": terminated}, ready=self._init and code == 0)

    def _enter_waiting(self, reason: str, message: str) -> None:
        self._enter({"waiting": {"reason": reason, "message": message}})

    def _enter(self, state: Json, *, ready: bool = False) -> None:
        if "terminated" in self.state:
            self.last_state, self.previous_log = self.state, self.log
        self.state, self.ready = state, ready
        self._changed()

    async def _record(self, reason: str, message: str, severity: str = "Warning") -> None:
        field = "initContainers" if self._init else "containers"
        await self._events.record(reason, message, f"spec.{field}{{{self.name}}}", severity)
