"""The Linux namespaces that seal the node off from the host.

Root is needed only to map ids and to enter. Inside, "root" is an unprivileged id of the host, the
network has no route out, and no cgroup or kernel setting of the host can be changed.
"""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

FIRST_ID = 200_000
_NAMESPACES = ("--user", "--net", "--mount", "--uts", "--ipc", "--pid")
# The kernel ends every process inside when this one ends, which it does when its input closes:
# also if the tests are killed. By ignoring SIGCHLD it leaves no orphan as a zombie.
_FIRST_PROCESS = ("env", "--ignore-signal=CHLD", "cat")


class Sandbox:
    def __init__(self, environment):
        self._environment = environment
        self._children = []
        self._keeper = subprocess.Popen(
            ["unshare", *_NAMESPACES, "--fork", "--mount-proc", *_FIRST_PROCESS],
            user=FIRST_ID,
            group=FIRST_ID,
            extra_groups=[],
            cwd="/",
            env={"PATH": os.defpath},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._keeper.stdin.write(b"\n")
        assert self._keeper.stdout.readline(), "this machine does not allow user namespaces"
        (first,) = psutil.Process(self._keeper.pid).children()
        self.pid = first.pid
        for ids in ("uid_map", "gid_map"):
            Path(f"/proc/{self.pid}/{ids}").write_text(f"0 {FIRST_ID} 65536\n")

    def run(self, script):
        done = subprocess.run(
            self._entering(["sh", "-ec", script]),
            env=self._environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{script}\n{done.stderr}"

    def start(self, command, log):
        with log.open("ab") as output:
            process = subprocess.Popen(
                self._entering(command),
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._children.append(process)
        return process

    def in_network(self, function, *args, **options):
        """Call it on a thread of its own. The sockets, threads and processes that it makes stay
        in the sandbox's network, and no other thread leaves the host's."""

        def call():
            with Path(f"/proc/{self.pid}/ns/net").open() as network:
                if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), 0):
                    raise OSError(ctypes.get_errno(), "cannot enter the node's network")
            return function(*args, **options)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(call).result()

    def close(self):
        self._keeper.communicate()
        for process in self._children:
            process.wait()

    def _entering(self, command):
        return ["nsenter", f"--target={self.pid}", *_NAMESPACES, *command]
