"""The plan renders with all that Helm will use."""

import json

from tests.support.proxy import FaultProxy, Reply
from tests.support.tenants import CONFIG, tenants, when

NUMBERED = "{apiVersion: v1, kind: ConfigMap, metadata: {name: revision-{{ .Release.Revision }} }}"


def test_an_upgrade_is_rendered_as_its_own_revision(fleet, east, write_chart, unique, helm_major):
    fleet.write(tenants(write_chart({"numbered.yaml": NUMBERED}), unique, "a"))
    fleet.run("run").expect(0)
    stranger = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "revision-2"}}
    east.apply(stranger, f"{unique}-a")

    [target] = fleet.json("plan", "--reapply").expect(3).json["targets"]

    assert target["message"].startswith("ConfigMap/revision-2: exists")
    assert len(east.history(unique, f"{unique}-a")) == 1


def test_a_vendors_suffix_of_the_version_reaches_the_chart(
    lab, fleet, write_chart, unique, helm_major, tmp_path
):
    on_gke = when('contains "-gke" .Capabilities.KubeVersion.Version', CONFIG)
    fleet.write(tenants(write_chart({"gke.yaml": on_gke}), unique, "a"))
    version = json.dumps({"major": "1", "minor": "34+", "gitVersion": "v1.34.1-gke.100"})
    with FaultProxy(lab, "east") as proxy:
        proxy.inject(Reply(200, text=version), "GET", "/version", times=None)
        env = {"KUBECONFIG": proxy.kubeconfig(tmp_path / "config")}
        result = fleet.run("plan", "--diff", env=env).expect(0)

    assert f"ConfigMap/{unique}" in result.stdout
