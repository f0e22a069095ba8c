"""The next step from each state that Helm can leave a release in."""

import json
import re
from unittest.mock import ANY

from tests.support.cases import KEEP, config_map, endings, hook

OLD, NEW = config_map("settings", version="old"), config_map("settings", version="new")


def test_what_a_failed_revision_left_does_not_trip_the_next(cases, helm_major):
    for case in ("upgrade", "revived", "archived"):
        cases.helm(case, "install", OLD)
    for case in ("revived", "archived"):
        cases.helm(case, "uninstall", flags=["--keep-history"])
    failing = [OLD, config_map("stray"), hook("post-install,post-upgrade", "crash:1")]
    kept = {case: [*failing, KEEP] for case in ("install", "upgrade", "revived")}
    targets = cases.deploy({**kept, "archived": failing}, code=1)
    assert endings(targets) == {
        **dict.fromkeys(kept, "failed HookFailed"),
        "archived": "rolled-back HookFailed",
    }
    assert all(cases.get(case, "ConfigMap", "stray") for case in kept)
    assert cases.statuses("archived") == ["superseded", "uninstalled"]

    targets = cases.deploy({case: [NEW, hook("post-install", "app:2")] for case in kept})
    actions = {case: target["action"] for case, target in targets.items()}
    assert actions == {"install": "install", "upgrade": "upgrade", "revived": "install"}
    assert cases.image("install", "Job", "hook") == cases.image("revived", "Job", "hook") == "app:2"
    for case in kept:
        assert cases.get(case, "ConfigMap", "settings")["data"] == {"version": "new"}
        assert not cases.get(case, "ConfigMap", "stray")


def test_an_unfinished_operation_is_recovered_unless_it_may_be_anothers(cases, helm_major):
    cases.helm("upgrade", "install", config_map("settings"))
    left = {"install": "pending-install", "upgrade": "pending-upgrade", "removal": "uninstalling"}
    cases.deploy({case: [OLD, config_map("dropped")] for case in (*left, "foreign")})
    # It inherits the labels of our revision.
    cases.helm("foreign", "upgrade", OLD)
    for case, status in {**left, "foreign": "pending-upgrade"}.items():
        cases.leave(case, status)

    targets = cases.deploy({case: [NEW] for case in (*left, "foreign")}, "--skip-blocked", code=1)
    assert endings(targets) == {
        **dict.fromkeys(left, "deployed"),
        "foreign": "blocked ReleasePending",
    }
    assert re.search(r"revision 2 has been pending-upgrade for \d", targets["foreign"]["message"])
    assert cases.statuses("foreign")[-1] == "pending-upgrade"

    assert cases.run("run", "--recover-pending")["foreign"]["state"] == "deployed"
    assert cases.statuses("install") == ["failed", "deployed"]
    assert cases.statuses("removal") == ["deployed"]
    assert cases.statuses("foreign") == ["superseded", "failed", "deployed"]
    for case in targets:
        assert cases.get(case, "ConfigMap", "settings")["data"] == {"version": "new"}
        assert not cases.get(case, "ConfigMap", "dropped")


def test_the_labels_and_the_record_keep_their_stored_form(cases, east, unique):
    cases.write({"web": [OLD]})
    cases.run("run", env={"FLEETDEPLOY_RUN_ID": "first"})
    namespace, (revision,) = cases.namespace("web"), cases.revisions("web")
    labels = revision["metadata"]["labels"]
    assert {key: value for key, value in labels.items() if "/" in key} == {
        "fleetdeploy.io/inventory": unique,
        "fleetdeploy.io/run": "first",
        "fleetdeploy.io/revision": "1",
        "fleetdeploy.io/installed": "1",
        # Another value here would upgrade every target that an earlier release deployed.
        "fleetdeploy.io/inputs": "v1-f8a5d2b2c5041b7510c1b991fe0dcc21",
    }
    holder = east.get("ConfigMap", f"fleetdeploy.{namespace}.app", "fleetdeploy")
    assert holder["metadata"]["labels"] == {
        "fleetdeploy.io/record": "target",
        "fleetdeploy.io/inventory": unique,
    }
    change = {"run": "first", "at": ANY, "action": "install", "wave": 0, "before": None, "after": 1}
    assert json.loads(holder["data"]["record.json"]) == {
        "formatVersion": 1,
        "namespace": namespace,
        "release": "app",
        "healthy": [revision["metadata"]["uid"]],
        "soaked": None,
        "failedInputs": None,
        "secretKeys": [],
        "changes": [{**change, "undone": False}],
    }
