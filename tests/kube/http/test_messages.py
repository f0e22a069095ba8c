import json

import pytest

from fleetdeploy.kube.http.messages import Response

BAD_PATCH = "failed to create typed patch object"


@pytest.mark.parametrize(
    ("message", "transient"),
    [
        ("etcdserver: request timed out", True),
        ("rpc error: code = Unavailable desc = error reading from server: EOF", True),
        ("etcdserver: request is too large", False),
        (
            "rpc error: code = ResourceExhausted desc = trying to send message larger than max",
            False,
        ),
        (f"{BAD_PATCH} (blue/web): .spec.timeoutSeconds: expected numeric, got string", False),
        (f"{BAD_PATCH} (blue/etcd): .spec.colour: field not declared in schema", False),
    ],
)
def test_a_fault_of_the_object_is_not_taken_for_an_outage(message, transient):
    body = json.dumps({"kind": "Status", "message": message}).encode()
    assert Response(500, body).transient is transient
