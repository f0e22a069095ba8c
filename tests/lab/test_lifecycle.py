"""Labs start, survive a restart, and leave nothing behind."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from fleetdeploy.lab import Lab, programs, start_lab, stop_lab
from fleetdeploy.lab.components import SUPERVISOR
from fleetdeploy.lab.layout import Folder
from fleetdeploy.lab.processes import Process
from fleetdeploy.model.errors import InputError
from tests.support.api import Cluster
from tests.support.charts import DEPLOYMENT

OWNER = """
import signal, sys
from fleetdeploy.lab import temporary_lab

signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
with temporary_lab(["solo"]) as lab:
    print(lab.folder.root, flush=True)
    sys.stdin.read()
"""


def processes_of(lab):
    supervisor = psutil.Process(Process.load(lab.folder.pid(SUPERVISOR)).pid)
    found = [supervisor, *supervisor.children(recursive=True)]
    assert len(found) == 5
    return [Process.of(process.pid) for process in found]


@pytest.mark.extended
def test_lab_up_leaves_clusters_running_until_lab_down(fleet, isolated_environment, request):
    root = isolated_environment / "state" / "lab"
    request.addfinalizer(lambda: stop_lab(root))
    printed = fleet.run("lab", "up", "--clusters", "1").expect(0).stdout
    lab = Lab(root)
    assert f"export KUBECONFIG={lab.kubeconfig}\n" in printed
    assert f"export FLEETDEPLOY_HELM={lab.helm()}\n" in printed
    assert lab.kubeconfig.stat().st_mode & 0o077 == 0
    assert "already running" in fleet.run("lab", "up").expect(2).stderr
    assert Cluster(lab, "east").get("Node", "lab-node")
    processes = processes_of(lab)
    for process in processes:
        for connection in psutil.Process(process.pid).net_connections():
            assert connection.laddr.ip == "127.0.0.1"

    # Even with its supervisor gone.
    processes[0].kill()
    fleet.run("lab", "down").expect(0)
    assert not any(process.running for process in processes)
    assert not root.exists()
    assert "no lab" in fleet.run("lab", "down").expect(0).stdout


@pytest.mark.extended
def test_an_owned_lab_outlives_ctrl_c_but_not_its_owner(eventually):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER], start_new_session=True, **pipes) as owner:
        root = Path(owner.stdout.readline().strip())
        lab = Lab(root)
        processes = processes_of(lab)

        os.killpg(owner.pid, signal.SIGINT)
        assert owner.stdout.readline() == "interrupted\n"
        assert all(os.getsid(process.pid) != owner.pid for process in processes)
        assert lab.serves("solo")

        owner.kill()
        eventually(lambda: not any(process.running for process in processes))
        assert not root.exists()


def test_a_cluster_works_again_after_its_api_server_is_killed(private_lab, solo, write_chart):
    solo.create_namespace("before")
    with private_lab.api_server_down("solo"):
        assert not private_lab.serves("solo")
    chart = write_chart({"web.yaml": DEPLOYMENT})
    solo.helm("install", "web", chart, "-n", "before", "--wait", "--timeout=2m")
    assert solo.get("Deployment", "web", "before")["status"]["readyReplicas"] == 1


def test_a_program_that_cannot_start_is_quoted(tmp_path, monkeypatch):
    for name in ("etcd", "kube-apiserver"):
        (tmp_path / name).write_text("#!/bin/sh\necho no space left\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(programs, "control_plane", lambda: tmp_path)
    with pytest.raises(InputError, match="keeps failing:\nno space left"):
        start_lab(tmp_path / "lab", ["solo"], owner=os.getpid())
    assert not (tmp_path / "lab").exists()


def test_a_process_that_only_has_the_same_id_is_left_alone(tmp_path):
    folder = Folder(tmp_path)
    folder.data.mkdir()
    folder.settings.touch()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        record = Process.of(stranger.pid)
        replace(record, started=record.started - 1).save(folder.pid(SUPERVISOR))
        assert stop_lab(tmp_path)
        assert stranger.poll() is None


def test_a_folder_with_other_files_is_neither_used_nor_emptied(fleet, tmp_path):
    (tmp_path / "kubeconfig").write_text("mine")
    assert "empty folder" in fleet.run("lab", "up", "--dir", tmp_path).expect(2).stderr
    fleet.run("lab", "down", "--dir", tmp_path).expect(0)
    assert (tmp_path / "kubeconfig").read_text() == "mine"
