"""Workloads for the real node, as dicts. They take the options of tests/support/workloads.py."""

from pathlib import Path

from tests.support import workloads
from tests.support.real_node.components import REGISTRY
from tests.support.real_node.images import IDLE

BUSYBOX = f"{REGISTRY}/busybox:1"
"""It idles, as root. The tags 2 and 3 differ only in $TAG."""

SERVE = f"echo $TAG > /tmp/index.html; httpd -p 8080 -h /tmp; {IDLE}"
"""A script that answers on port 8080 with the image's tag."""

HTTP_PROBE = {"httpGet": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 10}

# A real exec is costly, and on a busy machine it outlasts the default timeout.
_PROBE = {"exec": {"command": ["true"]}, "periodSeconds": 5, "timeoutSeconds": 30}
_HOST_FOLDERS = ("usr", "lib", "lib64")


def shell(script=IDLE, image=BUSYBOX, container=None, **spec):
    """The options of a pod that runs a script: `workload(**shell("sleep 3; exit 1"))`."""
    container = {"command": ["sh", "-c", script], **(container or {})}
    defaults = {"probe": _PROBE, "terminationGracePeriodSeconds": 1}
    return {"image": image, "container": container, **defaults, **spec}


def init_container(script, name="prepare", **fields):
    """With `restartPolicy="Always"` it is a sidecar."""
    return {"name": name, "image": BUSYBOX, "command": ["sh", "-c", script], **fields}


def python(program, *args, container=None, volumes=(), **spec):
    """The same for Python, as text or a file. It is the host's, with only the standard library.

    Kubernetes expands `$(NAME)` in the program, and Helm expands double braces.
    """
    source = program.read_text() if isinstance(program, Path) else program
    container = container or {}
    mounts = [{"name": name, "mountPath": f"/{name}", "readOnly": True} for name in _HOST_FOLDERS]
    folders = [{"name": name, "hostPath": {"path": f"/{name}"}} for name in _HOST_FOLDERS]
    container = {
        **container,
        "command": ["/usr/bin/python3", "-uc", source, *args],
        "volumeMounts": [*mounts, *container.get("volumeMounts", [])],
    }
    return shell(container=container, volumes=[*folders, *volumes], **spec)


def service(name="web", port=80, target=8080):
    spec = {"selector": {"app": name}, "ports": [{"port": port, "targetPort": target}]}
    return workloads.thing("v1", "Service", name, spec=spec)
