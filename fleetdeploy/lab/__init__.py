"""Real Kubernetes control planes on loopback, with a simulated node.

    with temporary_lab(["east", "west"]) as lab:
        lab.kubeconfig      # one context per cluster
        lab.helm(4)

The API is synchronous: call it outside an event loop, or from a thread. The packages of the
`lab` extra are imported where they are used, so that a missing one gets a clear message.
"""

from fleetdeploy.lab.handle import Lab
from fleetdeploy.lab.lifecycle import cluster_names, start_lab, stop_lab, temporary_lab

__all__ = ["Lab", "cluster_names", "start_lab", "stop_lab", "temporary_lab"]
