"""Addresses for Services of type LoadBalancer."""

from fleetdeploy.lab.layout import LOOPBACK
from fleetdeploy.lab.node.api import Api, Object, annotations
from fleetdeploy.lab.node.fate import PREFIX

SERVICES = "/api/v1/services?fieldSelector=spec.type=LoadBalancer"


async def assign_address(api: Api, service: Object) -> None:
    wanted = annotations(service).get(f"{PREFIX}/address") != "never"
    if wanted != bool(service["status"].get("loadBalancer", {}).get("ingress")):
        ingress = [{"ip": LOOPBACK}] if wanted else None
        await api.set_status("services", service, {"loadBalancer": {"ingress": ingress}})
