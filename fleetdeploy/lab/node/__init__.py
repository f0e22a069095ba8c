"""The one simulated part of the lab: scheduler, kubelet, volumes and load balancers.

No container runs. What happens to a pod follows from its own spec (see `fate`), and is reported
through the API in the form that the real components use.
"""
