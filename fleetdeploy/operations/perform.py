"""Hands a command to its operation, and turns whatever happens into an exit code."""

from fleetdeploy.model import options as opt
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.operations import deploy, revert, status, uninstall
from fleetdeploy.operations.setup import Invocation
from fleetdeploy.operations.watch import follower
from fleetdeploy.rollout.launcher import Control
from fleetdeploy.system import limits


async def perform(invocation: Invocation, options: opt.Options, control: Control) -> ExitCode:
    """Carry out one command, and end the event stream with `RunFinished` whatever happens."""
    launcher = invocation.launcher
    # Being stopped is how a watch is meant to end.
    code = ExitCode.OK if options.is_watch else ExitCode.INTERRUPTED
    try:
        with control.scope:
            code = await _dispatch(invocation, options)
    except InputError as error:
        return launcher.finish(ExitCode.BAD_INPUT, error.problems)
    except Exception as error:
        return launcher.finish(ExitCode.FAILED, (limits.problem_of(error),))
    return launcher.finish(code)


async def _dispatch(invocation: Invocation, options: opt.Options) -> ExitCode:
    match options:
        case opt.PlanOptions():
            return await deploy.plan(invocation, options)
        case opt.RunOptions():
            return await deploy.run(invocation, options)
        case opt.StatusOptions(watch=True):
            return await follower.watch(invocation, options)
        case opt.StatusOptions():
            return await status.status(invocation, options)
        case opt.RollbackOptions():
            return await revert.rollback(invocation, options)
        case opt.UninstallOptions():
            return await uninstall.uninstall(invocation, options)
