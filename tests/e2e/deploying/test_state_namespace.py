"""A state namespace that is being deleted refuses writes with a 403, as missing rights do."""

from tests.support.cases import config_map
from tests.support.one_run import OneRun, once
from tests.support.workloads import thing


class TestStateNamespaceBeingDeleted(OneRun):
    @once
    def state(fleet, cases, east, unique):
        held = thing("v1", "Namespace", name := f"{unique}-state")
        held["metadata"]["finalizers"] = ["example.com/hold"]
        east.apply(held)
        east.delete("Namespace", name)
        path = cases.write({"web": [config_map("settings")]})
        fleet.write(f"{path.read_text()}\nstateNamespace: {name}\n")
        return name

    @once
    def result(state, fleet):
        return fleet.json("run").expect(0)

    def test_a_run_gives_the_cause(self, result, state):
        (warning,) = result.json["warnings"]
        assert warning.startswith(f"east: the namespace {state} is being deleted: ")

    def test_the_record_is_kept_beside_the_release(self, result, cases, unique):
        assert cases.get("web", "ConfigMap", f"fleetdeploy.{cases.namespace('web')}.{unique}")

    def test_a_rollback_finds_it_there(self, result, cases):
        assert cases.run("rollback", "--dry-run")["web"]["action"] == "uninstall"

    def test_doctor_warns_of_it(self, state, fleet):
        checks = fleet.json("doctor").expect(0).json["checks"]
        found = [(c["topic"], c["level"], c["message"]) for c in checks if c["level"] != "ok"]
        assert found == [("state namespace", "warning", f"{state} is being deleted")]
