"""Sends requests to one cluster, limits how many are in flight, and retries them."""

import math
import random
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import anyio
import structlog

from fleetdeploy.kube.auth.credentials import Credential, Credentials
from fleetdeploy.kube.auth.endpoint import Endpoint
from fleetdeploy.kube.errors import ApiError, NoCredentials
from fleetdeploy.kube.http import fence, secrecy
from fleetdeploy.kube.http.contact import Contact
from fleetdeploy.kube.http.messages import NoAnswer, Request, Response
from fleetdeploy.kube.http.transport import Transport
from fleetdeploy.kube.limits import Limits

log = structlog.get_logger()

_GET_READYZ = Request("GET", "/readyz", accept="*/*")
# Probed when /readyz fails, because an unready server may still serve objects. Even a 403 shows
# that it does.
_GET_OBJECT = Request("GET", "/api/v1/namespaces/kube-system")

# The seconds for which a passed /readyz is trusted. No API server restarts as fast as that.
_PROBE_TTL = 1.0
# A 500 with no known cause is treated as final after this many attempts.
_ATTEMPTS_ON_500 = 4
# After a watch that has lasted this many seconds, the pauses start again from the shortest.
_STABLE_WATCH = 10


def backoff(first: float = 0.1, longest: float = 2.0) -> Iterator[float]:
    """Yield pauses that double, with jitter so that calls which failed together spread out."""
    while True:
        yield random.uniform(first / 2, first)
        first = min(first * 2, longest)


async def reconnections(first_pause: float, longest_pause: float) -> AsyncIterator[None]:
    """Yield each time that a watch should be opened, with longer pauses while it keeps ending."""
    pauses = backoff(first_pause, longest_pause)
    while True:
        began = anyio.current_time()
        yield
        if anyio.current_time() - began > _STABLE_WATCH:
            pauses = backoff(first_pause, longest_pause)
        await anyio.sleep(next(pauses))


@dataclass(slots=True)
class _Call:
    """One request, over all its attempts."""

    request: Request
    urgent: bool
    retry_timeout: float
    read_timeout: float
    pauses: Iterator[float] = field(default_factory=backoff)
    repeated: bool = False
    """Whether an earlier attempt may have taken effect."""
    unexplained_errors: int = 0
    began: float = math.inf
    failed_at: float = math.inf
    """When the request first failed, by the event loop's clock."""
    failed_at_contact_time: float = math.inf
    """The same moment by the contact clock, which stops during outages."""


class Session:
    """Sends the requests to one cluster, and retries them through faults and outages."""

    def __init__(
        self,
        endpoint: Endpoint,
        transport: Transport,
        credentials: Credentials,
        limits: Limits,
        on_secret: Callable[[Iterable[str]], None],
    ) -> None:
        self._on_secret = on_secret
        self.endpoint = endpoint
        self.transport = transport
        self.credentials = credentials
        self.limits = limits
        self.contact = Contact(endpoint.server)
        self._slots = anyio.Semaphore(limits.requests, fast_acquire=True)
        self._urgent_slots = anyio.Semaphore(limits.requests, fast_acquire=True)
        self._probing = anyio.Lock()
        self._readyz_passed_at = -math.inf
        self._unready_since: float | None = None
        """Since when /readyz has been failing."""
        self._last_login = Credential(None, b"")
        self._ever_accepted = False

    async def send(
        self, request: Request, *, urgent: bool = False, retry_timeout: float | None = None
    ) -> Response:
        """Return the final answer, which may be a refusal. Raises Unreachable if none comes.

        An urgent request, such as a Lease's renewal, has slots of its own, and does not wait for
        locks or for an outage to end. Passing `retry_timeout` also shortens the read timeout.
        """
        limits = self.limits
        if retry_timeout is not None:
            call = _Call(request, urgent, retry_timeout, min(limits.read_timeout, limits.connect))
        else:
            call = _Call(request, urgent, limits.retry_timeout, limits.read_timeout)
        slots = self._urgent_slots if urgent else self._slots
        locks = fence.locks() if request.writes and not urgent else ()
        with fence.behind(*locks):
            while True:
                if not urgent:
                    await self.contact.regained(call.retry_timeout)
                    await fence.opened()
                async with nullcontext() if request.stream else slots:
                    if self.contact.lost and not urgent:
                        continue
                    outcome = await self._try(call)
                    if isinstance(outcome, Response):
                        outcome = await self._masked(call, outcome)
                if isinstance(outcome, Response):
                    return replace(outcome, repeated=True) if call.repeated else outcome
                await anyio.sleep(outcome)

    async def monitor(self) -> None:
        """Watch whether the cluster answers, until cancelled."""
        await self.contact.monitor(self._probe)

    def refusal(self, response: Response) -> ApiError:
        """Return the error for an answer that refuses a request."""
        if response.code == 401:
            message = f"{self.endpoint.server} does not accept the credentials"
            return ApiError(
                replace(response.status, message=message), self.endpoint.login.renewal_hint
            )
        return ApiError(response.status)

    async def _try(self, call: _Call) -> Response | float:
        """Make one attempt, and return the final answer or the seconds until the next attempt."""
        try:
            await self.credentials.valid()  # A slow login must not use up the time for retries.
            began = anyio.current_time()
            call.began = min(call.began, began)
            response = await self._attempt(call.request, call.read_timeout)
        except NoCredentials:
            if self._should_retry_login(call):
                return next(call.pauses)
            raise
        except NoAnswer as error:
            # A retry is unlikely to help, but a rollout waits out even this as an outage.
            if error.remedy and not self.contact.outage_timeout:
                raise self.contact.cannot_reach(str(error), error.remedy) from None
            self._readyz_passed_at, self._unready_since = -math.inf, None
            call.repeated |= error.sent
            return self._pause_or_raise(call, str(error), hint=error.remedy)
        if response.transient:
            call.repeated |= response.code != 429
            response = await self._masked(call, response)
            return self._pause_or_raise(call, response.status.message, response.retry_after or 0)
        if response.unexplained and call.request.repeatable:
            call.repeated = True
            call.unexplained_errors += 1
            return next(call.pauses) if call.unexplained_errors < _ATTEMPTS_ON_500 else response
        if response.code == 401:
            return next(call.pauses) if self._should_retry_login(call) else response
        if not response.possible_at_startup or await self._is_refusal_final(began):
            return response
        if self._is_overdue(call, 0, call.retry_timeout):
            return response
        return next(call.pauses) if self._unready_since else 0

    async def _masked(self, call: _Call, response: Response) -> Response:
        self._on_secret(secrecy.passwords_read(call.request, response))
        read = partial(self._attempt, read_timeout=call.read_timeout)
        return await secrecy.masked(call.request, response, read)

    def _pause_or_raise(
        self, call: _Call, cause: str, retry_after: float = 0, hint: str | None = None
    ) -> float:
        """Return the seconds until the next attempt, or raise Unreachable if there is none."""
        pause = next(call.pauses) + retry_after
        unsafe_to_repeat = call.repeated and not call.request.repeatable
        if self._is_overdue(call, pause, call.retry_timeout) or unsafe_to_repeat:
            raise self.contact.cannot_reach(cause, hint)
        log.debug("retrying", server=self.endpoint.server, path=call.request.path, cause=cause)
        return pause

    def _should_retry_login(self, call: _Call) -> bool:
        """Tell whether a failed login is worth another try, because it has worked before.

        A plugin may still return a cached token that has expired, or need a VPN that is down.
        """
        return self._ever_accepted and not self._is_overdue(call, 0, self.limits.startup)

    def _is_overdue(self, call: _Call, pause: float, timeout: float) -> bool:
        """Note a failure, and tell whether `timeout` would have passed after `pause`."""
        contact, now = self.contact, anyio.current_time()
        call.failed_at = min(call.failed_at, now)
        call.failed_at_contact_time = min(call.failed_at_contact_time, contact.now())
        if call.urgent or not contact.outage_timeout:
            return now + pause > min(call.began, call.failed_at) + timeout
        # A rollout waits out an outage. So the request times out only if the cluster has answered
        # other requests since this one first failed.
        others_answered = contact.answered_at > call.failed_at
        return others_answered and contact.now() + pause > call.failed_at_contact_time + timeout

    async def _attempt(self, request: Request, read_timeout: float) -> Response:
        credential = await self.credentials.valid()
        response = await self._exchange(request, credential, read_timeout)
        if response.code == 401 and await self.credentials.replace(credential):
            return await self._exchange(request, await self.credentials.valid(), read_timeout)
        return response

    async def _exchange(
        self, request: Request, credential: Credential, read_timeout: float
    ) -> Response:
        self._last_login = credential
        response = await self.transport.send(request, credential, read_timeout)
        if not response.transient:
            self.contact.answered()
            self._ever_accepted |= response.code != 401
        return response

    async def _probe(self) -> str | None:
        """Return why the cluster does not answer, or None if it does.

        The probe reuses the last credential, because a plugin may need the network that is down.
        """
        try:
            response = await self._exchange(_GET_READYZ, self._last_login, self.limits.connect)
            if response.transient:
                response = await self._exchange(_GET_OBJECT, self._last_login, self.limits.connect)
        except (NoAnswer, NoCredentials) as error:
            self._readyz_passed_at = -math.inf
            return str(error)
        return response.status.message if response.transient else None

    async def _is_refusal_final(self, began: float) -> bool:
        """Tell whether a 403 or 404 is final, for a request that was sent at `began`.

        A server that has just started listens before it has loaded its roles and APIs. So a refusal
        counts only if /readyz had passed just before the request was sent. Otherwise this probes
        /readyz and returns False, and the caller sends the request again.
        """
        if self._readyz_passed_at <= began < self._readyz_passed_at + _PROBE_TTL:
            return True
        async with self._probing:
            now = anyio.current_time()
            if self._unready_since and now > self._unready_since + self.limits.startup:
                # Too long for a start: the server is unwell, or does not let us read /readyz.
                return True
            if now >= self._readyz_passed_at + _PROBE_TTL:
                with suppress(NoAnswer):
                    answer = await self._attempt(_GET_READYZ, self.limits.connect)
                    if answer.ok or answer.code == 404:
                        self._readyz_passed_at, self._unready_since = anyio.current_time(), None
                    else:
                        self._unready_since = self._unready_since or now
        return False
