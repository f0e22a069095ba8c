"""Help, the version and shell completion."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fleetdeploy.cli.app import app
from tests.support.commands import commands


def invoke(*args, **env):
    return CliRunner().invoke(app, args, env=env, prog_name="fleetdeploy", catch_exceptions=False)


def test_the_version_is_that_of_the_package():
    assert invoke("--version").stdout == f"fleetdeploy {version('fleetdeploy')}\n"


def test_every_command_and_flag_is_explained():
    for path, command in commands():
        assert invoke(*path, "--help").exit_code == 0
        assert command.help, path
        assert [each.name for each in command.params if not (each.help or each.hidden)] == [], path


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_gets_its_script(shell):
    assert f"_FLEETDEPLOY_COMPLETE=complete_{shell}" in invoke("completion", shell).stdout


@pytest.mark.parametrize("shell", ["zsh", "fish"])
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("doc", "doctor"), ("run --skip-b", "--skip-blocked"), ("plan -o pl", "plain")],
)
def test_what_those_scripts_ask_is_answered(shell, typed, offered):
    answer = invoke(
        _FLEETDEPLOY_COMPLETE=f"complete_{shell}",
        _TYPER_COMPLETE_ARGS=f"fleetdeploy {typed}",
        _TYPER_COMPLETE_FISH_ACTION="get-args",
    )
    assert offered in answer.stdout


def test_bash_completes_a_command_a_flag_and_an_output_format():
    script = """
        eval "$(fleetdeploy completion bash)"
        offer() {
            COMP_WORDS=(fleetdeploy "$@") COMP_CWORD=$#
            _fleetdeploy_completion fleetdeploy
            echo "${COMPREPLY[@]}"
        }
        offer doc; offer init --from-r; offer plan -o js
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    offers = subprocess.check_output(["bash", "-c", script], env={**os.environ, "PATH": path})
    assert offers.decode().splitlines() == ["doctor", "--from-release", "json jsonl"]
