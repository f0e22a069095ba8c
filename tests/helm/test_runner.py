"""A script stands in for Helm: the real one cannot be made to hang, or to be old, on demand."""

import tempfile
from pathlib import Path

import anyio
import pytest

from fleetdeploy.helm import runner
from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.model.errors import InputError
from tests.support.charts import write_file

pytestmark = pytest.mark.anyio


def program(folder, version="v4.2.0", body=""):
    script = f'#!/bin/sh\n[ "$1" = version ] && echo {version} && exit\ncd {folder}\n{body}\n'
    write_file(folder / "helm", script).chmod(0o755)
    return str(folder / "helm")


async def appears(path):
    with anyio.fail_after(60):
        while not path.exists():
            await anyio.sleep(0.02)


@pytest.mark.parametrize(
    ("version", "told"),
    [("v3.16.4", "too old"), ("v5.0.0", "v5.0.0 is too new"), ("hi", "not answer like")],
)
async def test_an_unfit_program_is_refused_with_the_next_step(tmp_path, version, told):
    with Workdir() as workdir, pytest.raises(InputError, match=told) as raised:
        await Helm.locate(program(tmp_path, version), workdir)

    assert "Install Helm" in str(raised.value)


async def test_a_helm_that_was_built_from_source_names_no_patch_version(tmp_path):
    with Workdir() as workdir:
        helm = await Helm.locate(program(tmp_path, "v3.19"), workdir)

    assert (helm.version, helm.major) == ("v3.19", 3)


async def test_a_cancelled_process_gets_sigterm_and_time_to_record_it(tmp_path):
    body = "trap 'sleep 0.2; touch recorded; exit 1' TERM; touch started; sleep 60 & wait"
    with Workdir() as workdir:
        helm = await Helm.locate(program(tmp_path, body=body), workdir)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(helm.run, ["install"])
            await appears(tmp_path / "started")
            tasks.cancel_scope.cancel()

        assert (tmp_path / "recorded").exists()


async def test_a_run_sweeps_the_folders_of_dead_runs_and_not_of_living_ones():
    with Workdir() as living:
        dead = Path(tempfile.mkdtemp(prefix="fleetdeploy-run-"))
        with Workdir():
            assert (living.path.exists(), dead.exists()) == (True, False)

    assert not living.path.exists()


async def test_a_process_that_hangs_past_its_limit_is_stopped_and_reported(tmp_path):
    with Workdir() as workdir:
        helm = await Helm.locate(program(tmp_path, body="exec sleep 600"), workdir)

        assert "did not finish" in (await helm.run(["template"], limit=0.1)).error


@pytest.mark.parametrize(
    ("cpu", "memory", "processes"),
    [("50000 100000", "max", 2), ("max 100000", str(2**30), 3), ("max 100000", "1000", 1)],
)
async def test_a_containers_limits_bound_the_processes(tmp_path, cpu, memory, processes):
    write_file(tmp_path / "cpu.max", cpu)
    write_file(tmp_path / "memory.max", memory)

    assert runner.helm_capacity(tmp_path) == processes
