"""`status` reports, and changes nothing."""

import pytest

from tests.support.cases import BROKEN, config_map, ending
from tests.support.one_run import OneRun, once
from tests.support.workloads import thing

SETTINGS = config_map("settings", colour="blue")
LOGIN = thing("v1", "Secret", "login", stringData={"password": "first-password"})


class TestStatus(OneRun):
    @once
    def targets(cases, east, eventually):
        fine = {"fine": [SETTINGS], "drifted": [SETTINGS, LOGIN], "behind": [SETTINGS]}
        unready = {"sick": [BROKEN, {"health": {"wait": False}}], "stuck": [SETTINGS]}
        cases.deploy({**fine, **unready})
        eventually(lambda: "InvalidImageName" in str(east.list("Pod", cases.namespace("sick"))))
        namespace = cases.namespace("drifted")
        east.patch("ConfigMap", "settings", namespace, {"data": {"colour": "red"}})
        east.patch("Secret", "login", namespace, {"stringData": {"password": "second-password"}})
        cases.leave("stuck", "pending-install")
        cases.write({**fine, **unready, "sick": [BROKEN], "behind": [LOGIN], "new": [SETTINGS]})
        return cases.run("status", "--drift", code=1)

    @pytest.mark.parametrize(
        ("case", "expected"),
        [
            ("fine", "unchanged"),
            ("behind", "unchanged"),
            ("sick", "failed InvalidImageName"),
            ("stuck", "failed ReleasePending"),
            ("new", "failed NotInstalled"),
        ],
    )
    def test_it_tells_the_health_and_invents_no_drift(self, targets, case, expected):
        assert ending(targets[case]) == expected
        assert not targets[case]["drift"]

    def test_it_tells_the_version_and_the_revision(self, targets):
        assert (targets["fine"]["installedVersion"], targets["fine"]["revision"]) == ("1.0.0", 1)

    def test_it_tells_what_a_run_would_do(self, targets):
        assert targets["behind"]["action"] == "upgrade"

    def test_it_tells_drift_without_the_data_of_a_secret(self, targets):
        assert ending(targets["drifted"]) == "unchanged"
        assert sorted(targets["drifted"]["drift"]) == [
            'ConfigMap/settings: data.colour is "***", the release has "blue"',
            "Secret/login: data.password differs",
        ]

    def test_it_creates_no_namespace(self, targets, cases, east):
        assert not east.get("Namespace", cases.namespace("new"))

    def test_the_exit_code_ignores_drift_by_default(self, targets, fleet):
        fleet.run("status", "--exit-code", "-t", "*-drifted").expect(0)

    def test_the_exit_code_tells_drift_when_asked(self, targets, fleet):
        shown = fleet.run("status", "--exit-code", "--drift", "-t", "*-drifted").expect(4).stdout
        assert "healthy, drifted" in shown

    def test_the_exit_code_tells_that_a_run_has_work(self, targets, fleet):
        fleet.run("status", "--exit-code", "-t", "*-behind", "-t", "*-new").expect(4)
