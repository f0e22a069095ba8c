"""The one program whose work the node imitates: `kube-webhook-certgen create`.

Charts with admission webhooks, such as ingress-nginx, run it in a hook to make a Secret that their
pods mount, and could not start without it. The Secret holds placeholders, as no webhook is called.
"""

from fleetdeploy.lab.node.api import Api, Object


async def imitate(api: Api, pod: Object, container: Object) -> None:
    args = container.get("args", [])
    if "kube-webhook-certgen" not in container["image"] or "create" not in args:
        return
    flags = dict(arg.split("=", 1) for arg in args if "=" in arg)
    keys = [flags.get(f"--{part}-name", part) for part in ("ca", "cert", "key")]
    secret = {
        "metadata": {"name": flags.get("--secret-name")},
        "stringData": dict.fromkeys(keys, "simulated by the lab"),
    }
    await api.call("POST", f"/api/v1/namespaces/{pod['metadata']['namespace']}/secrets", secret)
