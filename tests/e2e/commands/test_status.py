"""`status` reports, and changes nothing."""

from tests.support.cases import BROKEN, config_map, endings
from tests.support.workloads import thing

SETTINGS = config_map("settings", colour="blue")
LOGIN = thing("v1", "Secret", "login", stringData={"password": "first-password"})


def test_status_tells_version_revision_health_and_drift(cases, fleet, east):
    fine = {"fine": [SETTINGS], "drifted": [SETTINGS, LOGIN], "behind": [SETTINGS]}
    troubled = {"sick": [BROKEN, {"health": {"wait": False}}], "stuck": [SETTINGS]}
    cases.deploy({**fine, **troubled})
    namespace = cases.namespace("drifted")
    east.patch("ConfigMap", "settings", namespace, {"data": {"colour": "red"}})
    east.patch("Secret", "login", namespace, {"stringData": {"password": "second-password"}})
    cases.leave("stuck", "pending-install")
    cases.write({**fine, **troubled, "sick": [BROKEN], "behind": [LOGIN], "new": [SETTINGS]})

    targets = cases.run("status", "--drift", code=1)
    assert endings(targets) == {
        **dict.fromkeys(fine, "unchanged"),
        "sick": "failed InvalidImageName",
        "stuck": "failed ReleasePending",
        "new": "failed NotInstalled",
    }
    assert (targets["fine"]["installedVersion"], targets["fine"]["revision"]) == ("1.0.0", 1)
    assert targets["behind"]["action"] == "upgrade"
    assert {case: sorted(t["drift"]) for case, t in targets.items() if t["drift"]} == {
        "drifted": [
            'ConfigMap/settings: data.colour is "red", the release has "blue"',
            "Secret/login: data.password differs",
        ]
    }
    assert not east.get("Namespace", cases.namespace("new"))

    fleet.run("status", "--exit-code", "-t", "*-drifted").expect(0)
    shown = fleet.run("status", "--exit-code", "--drift", "-t", "*-drifted").expect(4).stdout
    assert "healthy, drifted" in shown
    fleet.run("status", "--exit-code", "-t", "*-behind", "-t", "*-new").expect(4)
