"""A week of ordinary work on a fleet whose production requires its staging."""

import base64

import pytest

from tests.support.cases import config_map, endings
from tests.support.meanwhile import PAUSE, go_on, start_paused
from tests.support.repository import tarball
from tests.support.workloads import thing, workload

pytest_plugins = ["tests.support.repository"]

TEMPLATES = {
    "web.yaml": workload(image="shop:{{ .Chart.Version }}"),
    "settings.yaml": config_map("settings", pool="{{ .Values.pool }}"),
    "db.yaml": thing("v1", "Secret", "db", stringData={"password": "{{ .Values.password }}"}),
}
OLD_PASSWORD, NEW_PASSWORD = "correct-horse-1", "battery-staple-2"


class Week:
    """The inventory as it stands, and the commands that people run on it."""

    def __init__(self, fleet, cases, repository, chart):
        self.tenants = {"blue": {}, "green": {}}
        self.versions = {"staging": "1.0.0", "prod": "1.0.0"}
        self.pool = "small"
        self.password = OLD_PASSWORD
        self._fleet, self._cases = fleet, cases
        self._chart = {"repo": repository, "name": chart}

    def write(self):
        def namespace(case, env, values):
            return {"name": self._cases.namespace(case), "labels": {"env": env}, "values": values}

        namespaces = [namespace("staging", "staging", {})]
        namespaces += [namespace(case, "prod", values) for case, values in self.tenants.items()]
        (self._fleet.folder / "password").write_text(self.password)
        staging = {"name": "staging", "selector": "env=staging", "soak": "1s", "checks": [PAUSE]}
        inventory = {
            "chart": self._chart,
            "secrets": {"password": {"file": "password"}},
            "values": {"pool": self.pool, "password": "${{ secrets.password }}"},
            "overrides": [
                {"selector": f"env={env}", "chartVersion": version}
                for env, version in self.versions.items()
            ],
            "clusters": [{"name": "east", "namespaces": namespaces}],
            "rollout": {"waves": [staging, {"name": "prod", "requires": "staging"}]},
        }
        self._fleet.write(inventory)

    def run(self, message, *flags, code=0):
        self.write()
        return endings(self._cases.run("run", "--message", message, *flags, code=code))

    def serves(self, case):
        password = self._cases.get(case, "Secret", "db")["data"]["password"]
        pool = self._cases.get(case, "ConfigMap", "settings")["data"]["pool"]
        return self._cases.image(case), pool, base64.b64decode(password).decode()


@pytest.mark.extended
def test_a_week(fleet, cases, east, unique, write_chart, repository):
    server = repository()
    for version in ("1.0.0", "2.0.0"):
        server.publish(tarball(write_chart(TEMPLATES, version=version)))
    week = Week(fleet, cases, server.url, unique)
    go_on(fleet)
    week.run("Open")

    week.versions["staging"] = "2.0.0"
    week.write()
    soaking = start_paused(fleet, "--message", "Try 2.0.0", "-l", "env=staging")
    week.tenants["blue"] = {"pool": "large"}
    assert week.run("Hotfix", "-l", "env=prod") == {"blue": "deployed", "green": "unchanged"}
    week.versions["prod"] = "2.0.0"
    assert week.run("Too soon", "-t", "*-blue", code=3) == {"blue": "blocked RequirementUnmet"}
    week.versions["prod"] = "1.0.0"
    go_on(fleet)
    assert endings(cases.targets(soaking.finish().expect(0))) == {"staging": "deployed"}

    week.tenants["red"] = {}
    east.delete("ConfigMap", "settings", cases.namespace("green"))
    assert week.run("A new tenant") == {
        "staging": "unchanged",
        "blue": "unchanged",
        "green": "deployed",
        "red": "deployed",
    }

    week.pool = "untried"
    assert week.run("Skip it", "-t", "*-red", code=3) == {"red": "blocked RequirementUnmet"}
    week.pool = "small"

    week.password = NEW_PASSWORD
    assert set(week.run("Rotate").values()) == {"deployed"}
    week.versions["prod"] = "2.0.0"
    assert set(week.run("Promote", "-l", "env=prod").values()) == {"deployed"}

    (fleet.folder / "password").unlink()
    elsewhere = {"env": {"FLEETDEPLOY_STATE_DIR": fleet.folder / "another-machine"}}
    changes = fleet.run("history", "-t", "*-blue", "-o", "json", "--inventory", **elsewhere).json[
        "changes"
    ]
    assert [change["message"] for change in changes] == ["Promote", "Rotate", "Hotfix", "Open"]
    undone = fleet.run("rollback", "--run", changes[0]["run"], "--yes", "--diff", **elsewhere)
    assert NEW_PASSWORD not in undone.expect(0).output
    assert "--since" not in undone.output
    assert {case: week.serves(case) for case in ("staging", *week.tenants)} == {
        "staging": ("shop:2.0.0", "small", NEW_PASSWORD),
        "blue": ("shop:1.0.0", "large", NEW_PASSWORD),
        "green": ("shop:1.0.0", "small", NEW_PASSWORD),
        "red": ("shop:1.0.0", "small", NEW_PASSWORD),
    }

    week.versions["prod"] = "1.0.0"
    assert set(week.run("Nothing is left to do").values()) == {"unchanged"}
