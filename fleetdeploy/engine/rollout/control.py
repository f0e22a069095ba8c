"""The command channel: what the operator says, and whom it reaches at each stage of a run."""

import anyio

from fleetdeploy.engine.rollout.runner import Runner
from fleetdeploy.model.commands import Abort, Command, Retry, Start, Stop
from fleetdeploy.model.outcome import ExitCode


class Control:
    def __init__(self) -> None:
        self.scope = anyio.CancelScope()
        """Around the whole command."""
        self.rollout: Runner | None = None
        self.stopped = False
        self.aborted: ExitCode | None = None
        self._heard = anyio.Event()

    def send(self, command: Command) -> None:
        match command:
            case Abort(code):
                if self.rollout and not self.aborted:
                    self.rollout.announce_abort()
                self.aborted = self.aborted or code
                self.scope.cancel()
            case Stop() if self.rollout is None:
                self.scope.cancel()
            case _ if self.rollout:
                self.rollout.send(command)
        self.stopped |= isinstance(command, Stop | Abort)
        if isinstance(command, Start | Retry | Stop):
            self._heard.set()

    async def answer(self) -> bool:
        """Waits at a question: true for `Start` or `Retry`, false for `Stop`."""
        self._heard = anyio.Event()
        if not self.stopped:
            await self._heard.wait()
        return not self.stopped
