"""Gets an answer out of one cluster: bounds the requests, retries, and knows when to stop."""

import math
import random
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace

import anyio
import structlog

from fleetdeploy.kube.auth.credentials import Credential, Credentials
from fleetdeploy.kube.auth.endpoint import Endpoint
from fleetdeploy.kube.errors import ApiError, Unreachable
from fleetdeploy.kube.http.messages import NoAnswer, Request, Response
from fleetdeploy.kube.http.transport import Transport
from fleetdeploy.kube.limits import Limits

log = structlog.get_logger()

_VERSION = Request("GET", "/version")
_READY = Request("GET", "/readyz", accept="*/*")

# How long we rely on a probe's finding. No API server restarts as fast as that.
_PROBE_TTL = 1.0


def backoff(first: float = 0.1, longest: float = 2.0) -> Iterator[float]:
    """Doubling, with jitter so that calls which failed together do not return together."""
    while True:
        yield random.uniform(first / 2, first)
        first = min(first * 2, longest)


class Session:
    def __init__(
        self, endpoint: Endpoint, transport: Transport, credentials: Credentials, limits: Limits
    ) -> None:
        self.endpoint = endpoint
        self.transport = transport
        self.credentials = credentials
        self.limits = limits
        self._slots = anyio.Semaphore(limits.requests, fast_acquire=True)
        self._probing = anyio.Lock()
        self._down: str | None = None
        """Why the cluster counts as down, which it does until its next answer."""
        self._failing_since = self._failed = self._probed = self._ready = -math.inf
        self._starting_since: float | None = None
        self._ever_accepted = False

    async def send(
        self, request: Request, *, urgent: bool = False, retry_timeout: float | None = None
    ) -> Response:
        """The server's final answer, which may be a refusal. Raises Unreachable without one.

        An urgent request waits for no slot, and is tried even when the cluster seems down.
        A `retry_timeout` of its own also shortens each attempt.
        """
        limits = self.limits
        read_timeout = (
            limits.read_timeout
            if retry_timeout is None
            else min(limits.read_timeout, limits.connect)
        )
        waits, first, repeated = backoff(), None, False
        while True:
            async with nullcontext() if urgent or request.stream else self._slots:
                if self._down and not urgent:
                    await self._probe()
                await self.credentials.valid()  # A slow login must not use up the time for retries.
                began = anyio.current_time()
                first = first or began
                deadline = first + (
                    limits.retry_timeout if retry_timeout is None else retry_timeout
                )
                try:
                    response = await self._attempt(request, read_timeout)
                except NoAnswer as error:
                    if error.remedy:
                        raise self._unreachable(str(error), error.remedy) from None
                    self._ready, self._starting_since = -math.inf, None
                    trouble, pause = str(error), next(waits)
                    repeated |= error.sent
                else:
                    if not response.transient:
                        if anyio.current_time() > deadline or await self._is_final(response, began):
                            return replace(response, repeated=True) if repeated else response
                        await anyio.sleep(next(waits) if self._starting_since else 0)
                        continue
                    trouble = response.status.message
                    pause = next(waits) + (response.retry_after or 0)
                    repeated |= response.code != 429
                self._note_failure(trouble, began, pause)
            if anyio.current_time() + pause > deadline or (repeated and not request.repeatable):
                raise self._unreachable(trouble)
            log.debug("retrying", server=self.endpoint.server, path=request.path, cause=trouble)
            await anyio.sleep(pause)

    def refusal(self, response: Response) -> ApiError:
        if response.code == 401:
            message = f"{self.endpoint.server} does not accept the credentials"
            return ApiError(
                replace(response.status, message=message), self.endpoint.login.renewal_hint
            )
        return ApiError(response.status)

    async def _attempt(self, request: Request, read_timeout: float) -> Response:
        credential = await self.credentials.valid()
        response = await self._exchange(request, credential, read_timeout)
        if response.code == 401 and await self.credentials.replace(credential):
            return await self._exchange(request, await self.credentials.valid(), read_timeout)
        return response

    async def _exchange(
        self, request: Request, credential: Credential, read_timeout: float
    ) -> Response:
        response = await self.transport.send(request, credential, read_timeout)
        if not response.transient:
            self._down, self._failed = None, -math.inf
            self._ever_accepted |= response.code != 401
        return response

    def _note_failure(self, trouble: str, began: float, pause: float) -> None:
        """Times the outage as a whole: in a long queue, no one call gets to try often enough."""
        if began > self._failed + self.limits.connect:
            self._failing_since = began
        self._failed = anyio.current_time()
        if self._failed + min(pause, _PROBE_TTL) > self._failing_since + self.limits.retry_timeout:
            self._down = trouble

    async def _probe(self) -> None:
        """While the cluster is down, all callers share one quick look instead of retrying."""
        async with self._probing:
            if self._down and anyio.current_time() > self._probed + _PROBE_TTL:
                with suppress(NoAnswer):
                    await self._attempt(_VERSION, self.limits.connect)
                self._probed = anyio.current_time()
        if self._down:
            raise self._unreachable(self._down)

    async def _is_final(self, response: Response, began: float) -> bool:
        """A server that has just started listens before it has loaded its roles and APIs.

        Its refusals count only if it was known to be ready when the request left.
        """
        if not response.possible_at_startup or (response.code == 401 and not self._ever_accepted):
            return True
        if self._ready <= began < self._ready + _PROBE_TTL:
            return True
        async with self._probing:
            now = anyio.current_time()
            if self._starting_since and now > self._starting_since + self.limits.startup:
                return True  # It is not starting: it is unwell, or hides its health from us.
            if now >= self._ready + _PROBE_TTL:
                with suppress(NoAnswer):
                    answer = await self._attempt(_READY, self.limits.connect)
                    if answer.ok or answer.code == 404:
                        self._ready, self._starting_since = anyio.current_time(), None
                    else:
                        self._starting_since = self._starting_since or now
        return False

    def _unreachable(self, cause: str, hint: str | None = None) -> Unreachable:
        return Unreachable(f"cannot reach {self.endpoint.server}: {cause}", hint)
