"""Turns a session's answers into JSON objects, and its refusals into errors."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from fleetdeploy.kube.errors import ApiError, Unreachable
from fleetdeploy.kube.http.messages import Request, Response, Stream
from fleetdeploy.kube.http.session import Session
from fleetdeploy.model.objects import Json
from fleetdeploy.model.status import Status


class JsonApi:
    def __init__(self, session: Session, *, urgent: bool) -> None:
        self._session = session
        self._urgent = urgent

    async def send(self, request: Request, retry_timeout: float | None = None) -> Response:
        return await self._session.send(request, urgent=self._urgent, retry_timeout=retry_timeout)

    async def fetch(self, request: Request, retry_timeout: float | None = None) -> Json:
        return self.parse(await self.send(request, retry_timeout))

    def check(self, response: Response) -> Response:
        if not response.ok:
            raise self._session.refusal(response)
        return response

    def parse(self, response: Response) -> Json:
        try:
            answer = json.loads(self.check(response).body)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise self.not_kubernetes()
        return answer

    async def events(self, stream: Stream) -> AsyncGenerator[tuple[str, Json], None]:
        async with aclosing(stream.lines()) as lines:
            async for line in lines:
                event = self.parse(Response(200, line))
                if event["type"] == "ERROR":
                    raise ApiError(Status.parse(event["object"].get("code", 500), event["object"]))
                yield event["type"], event["object"]

    def not_kubernetes(self) -> Unreachable:
        hint = "Check the address, and whether a gateway in front of it wants a login."
        server = self._session.endpoint.server
        return Unreachable(f"{server} does not answer like a Kubernetes API server", hint)
