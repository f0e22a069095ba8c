"""An operator for the Widgets of one API group. See tests/support/real_node/widgets.py."""

import json
import os
import ssl
import sys
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
API = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/apis/{sys.argv[1]}/v1"
TLS = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
generations = {}


def call(method, path, body=None):
    headers = {
        "Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}",
        "Content-Type": "application/merge-patch+json",
    }
    content = body and json.dumps(body).encode()
    request = urllib.request.Request(API + path, content, headers, method=method)
    return urllib.request.urlopen(request, context=TLS)


def answer(widget):
    metadata, spec = widget["metadata"], widget.get("spec", {})
    time.sleep(spec.get("answerAfter", 0))
    if spec.get("silent") or generations[metadata["uid"]] != metadata["generation"]:
        return
    ready = spec.get("ready", True)
    condition = {
        "type": "Ready",
        "status": str(ready),
        "reason": "Reconciled" if ready else "ReconcileFailed",
        "message": spec.get("message", ""),
        "lastTransitionTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    }
    for earlier in widget.get("status", {}).get("conditions", []):
        if earlier["status"] == condition["status"]:
            condition["lastTransitionTime"] = earlier["lastTransitionTime"]
    observed = metadata["generation"] if spec.get("observedGeneration") else None
    status = {"conditions": [condition], "observedGeneration": observed}
    path = f"/namespaces/{metadata['namespace']}/widgets/{metadata['name']}/status"
    call("PATCH", path, {"status": status}).close()


while True:
    with suppress(OSError), call("GET", "/widgets?watch=true") as events:
        Path("/tmp/watching").touch()
        for line in events:
            widget = json.loads(line)["object"]
            uid, generation = (widget["metadata"].get(key) for key in ("uid", "generation"))
            if generations.get(uid) != generation:
                generations[uid] = generation
                threading.Thread(target=answer, args=[widget]).start()
    time.sleep(1)
