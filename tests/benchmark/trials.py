"""One contender's turn at one piece of work. Each yields (step, Measure) as it goes."""

import re
import time
from functools import partial

from tests.benchmark.arena import arena_for, workplace
from tests.benchmark.contenders import (
    CONTENDERS,
    FLEETDEPLOY,
    FLOOR,
    OURS,
    other_command,
    template_command,
    write_inventory,
)
from tests.benchmark.inventories import SHAPES, validate_each
from tests.benchmark.meter import OUTPUT, measure
from tests.benchmark.work import (
    INSTALL,
    ROLLBACK,
    STATUS,
    TEMPLATE,
    UNINSTALL,
    UPGRADE,
    NotDoneError,
)

VALIDATE, WAIT = "validate", "wait"
_WATCHED_FOR = 30


def of(contender, work, steps):
    if TEMPLATE in steps:
        return template(contender, work, steps)
    own = {(VALIDATE,): validate, (WAIT,): wait, tuple(SHAPES): validate_each}.get(steps)
    return own(work) if own else deploy(contender, work, steps)


def deploy(contender, work, steps):
    with arena_for(work) as arena:
        revision = values_of = 0
        for step in steps:
            revision += step in (INSTALL, UPGRADE, ROLLBACK)
            values_of += {INSTALL: 1, UPGRADE: 1, ROLLBACK: -1}.get(step, 0)
            if step in (ROLLBACK, UNINSTALL, STATUS):
                command = other_command(contender, step, arena, work)
            else:
                command = CONTENDERS[contender](arena, work, values_of)
            check = partial(
                work.check, revision=revision, values_of=values_of, by_helm=contender != FLOOR
            )
            yield step, arena.measure(command, work.check_gone if step == UNINSTALL else check)


def template(contender, work, steps):
    with arena_for(work) as arena:
        for step in steps:
            command = template_command(contender, step.split()[1:], arena, work)
            result = arena.measure(command, check=lambda cluster: None)
            work.check_printed((arena.folder / OUTPUT).read_text())
            yield step, result


def wait(work):
    """For hooks that never end. It ends once every target has waited for a while."""
    with arena_for(work) as arena:

        def all_wait():
            if arena.count("/api/v1/pods") < work.size:
                return False
            time.sleep(_WATCHED_FOR)
            return True

        def check(cluster):
            locked = {lease["metadata"]["namespace"] for lease in cluster.list("Lease")}
            if not locked.issuperset(work.namespaces(cluster.name)):
                raise NotDoneError("not every target was still in flight")

        yield WAIT, arena.measure(CONTENDERS[FLEETDEPLOY](arena, work, 1), check, all_wait)


def validate(work):
    with workplace(work) as (folder, env):
        result = measure([*OURS, VALIDATE, write_inventory(folder, work, 1)], folder, env)
        listed = set(re.findall(r"[\w-]+/[\w-]+", (folder / OUTPUT).read_text()))
        if not listed.issuperset(f"{t.cluster}/{t.namespace}" for t in work.targets):
            raise NotDoneError("it did not list every target")
        yield VALIDATE, result


def imports_of(word, work):
    """The top-level packages that `fleetdeploy --help` or `fleetdeploy validate` loads."""
    with workplace(work) as (folder, env):
        words = [word, write_inventory(folder, work, 1)] if word == VALIDATE else [word]
        measure([*OURS, *words], folder, {**env, "PYTHONPROFILEIMPORTTIME": "1"})
        return set(re.findall(r"^import time:.*\| +(\w+)", (folder / OUTPUT).read_text(), re.M))
