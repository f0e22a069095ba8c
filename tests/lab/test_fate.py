"""Reading a container's fate from its pod."""

import pytest

from fleetdeploy.lab.node.fate import Fault, fate_of, fault_of


@pytest.mark.parametrize(
    ("image", "fault"),
    [
        ("nginx", None),
        ("quay.io/jupyterhub/k8s-hub:4.2.0-Beta_1", None),
        ("Registry.Example.com:5000/a__b/c--d:1", None),
        (f"localhost:5000/app:v1@sha256:{'0f' * 32}", None),
        ("app:missing", Fault.MISSING_IMAGE),
        ("example.com/crash:1", Fault.CRASH),
        ("oom", Fault.OUT_OF_MEMORY),
        ("unready:2", Fault.UNREADY),
        ("Nginx", Fault.INVALID_IMAGE),
        ("my app", Fault.INVALID_IMAGE),
        ("crash:", Fault.INVALID_IMAGE),
        ("/app:1", Fault.INVALID_IMAGE),
        ("app:1.0+build", Fault.INVALID_IMAGE),
        ("app@sha256:abc", Fault.INVALID_IMAGE),
    ],
)
def test_the_image_name_chooses_the_fault(image, fault):
    assert fault_of(image) is fault


@pytest.mark.parametrize(("text", "seconds"), [("2", 2), ("0.5", 0.5), ("soon", 0), ("-1", 0)])
def test_a_delay_is_a_number_of_seconds_or_is_ignored(text, seconds):
    notes = {"lab.fleetdeploy.io/ready-after": text}
    pod = {"metadata": {"annotations": notes}, "spec": {"restartPolicy": "Always"}}
    assert fate_of(pod, {"image": "app"}, init=False).ready_after == seconds
    assert fate_of(pod, {"image": "app"}, init=True).ready_after == 0
