import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fleetdeploy.health.custom.user_rules import read_by_rule
from fleetdeploy.inventory.includes import read_health_rules
from tests.support.statuses import conditions, custom, needs_cel, read

SPEC = {"replicas": 3}
OLD = {"conditions": [{"type": "Synced", "status": "True", "observedGeneration": 1}]}
NEW = {"conditions": [{"type": "Synced", "status": "True", "observedGeneration": 2}]}


def by_type(**entries):
    return {"conditions": entries}


# What the status looks like in trouble, how that is read, and what it looks like afterwards.
TROUBLES = [
    ({"phase": "Failed"}, "failed", {"phase": "Running"}),
    ({"state": "CREATE_IN_PROGRESS"}, "progressing", {"state": "ACTIVE"}),
    ({"clusterStatus": "NotReady"}, "progressing", {"clusterStatus": "Ready"}),
    ({"health": "Unhealthy"}, "failed", {"health": "green"}),
    ({"state": "Not Ready"}, "progressing", {"state": "Ready"}),
    ({"state": "Error: no such licence"}, "failed", {"state": "Ready"}),
    ({"state": "Failed to create the database"}, "failed", {"state": "Ready"}),
    ("Unable to reach the broker", "failed", "Running"),
    ({"ready": False}, "progressing", {"ready": True}),
    ({"errorMessage": "disk full"}, "failed", {}),
    ({"errMsg": "disk full"}, "failed", {}),
    ({"status": "ERROR, no such key"}, "failed", {"status": "Ready"}),
    ({"errors": ["disk full"]}, "failed", {"errors": []}),
    ({"readyReplicas": 1}, "progressing", {"readyReplicas": 3}),
    ({"unavailableReplicas": 3}, "progressing", {"replicas": 3}),
    ({"ready": "False"}, "progressing", {"ready": "True"}),
    ({"compliant": "NonCompliant"}, "progressing", {"compliant": "Compliant"}),
    (conditions("UpToDate=False"), "failed", conditions("UpToDate")),
    ({"db": {"phase": "Error"}}, "failed", {"db": {"phase": "Ready"}}),
    ({"my-db": {"phase": "Error"}}, "failed", {"my-db": {"phase": "Ready"}}),
    ({"zones": [conditions("Ready=False")]}, "failed", {"zones": [conditions("Ready")]}),
    (conditions(), "progressing", conditions("Ready")),
    (conditions("Ready", "Synced=False"), "failed", conditions("Ready", "Synced")),
    (conditions("Ready", "Degraded"), "failed", conditions("Ready", "Degraded=False")),
    (conditions("Provisioned=False/Creating"), "progressing", conditions("Provisioned")),
    (conditions("Complete/JobFailed"), "failed", conditions("Complete/JobComplete")),
    (conditions("Ready@1", "Upgrading@2"), "progressing", conditions("Ready", "Upgrading=False")),
    (
        conditions("Available", "Progressing=False/DeadlineExceeded"),
        "failed",
        conditions("Available", "Progressing/NewReplicaSetAvailable"),
    ),
    ({"conditions": [{"type": "SyncError"}]}, "failed", {"conditions": []}),
    (OLD, "progressing", NEW),
    ("Failed", "failed", "Running"),
    ("Pending", "progressing", "Ready"),
    ([{"phase": "Ready"}, {"phase": "Failed"}], "failed", [{"phase": "Ready"}]),
    ([{"type": "Ready", "status": "False"}], "failed", [{"type": "Ready", "status": "True"}]),
    (by_type(Synced={"status": "False"}), "failed", by_type(Synced={"status": "True"})),
    (by_type(Degraded={"status": True}), "failed", by_type(Synced={"status": True})),
    (by_type(ready=False), "failed", by_type(ready=True)),
    (by_type(Failed={"message": "disk full"}), "failed", by_type()),
    (by_type(Database="Error"), "failed", by_type(Database="True")),
    (by_type(Synced=OLD["conditions"][0]), "progressing", by_type(Synced=NEW["conditions"][0])),
    ({"conditions": OLD["conditions"][0]}, "progressing", {"conditions": NEW["conditions"][0]}),
    ({"condition": {"type": "Failed"}}, "failed", {"condition": {"type": "Ready"}}),
    ({"condition": "Failed"}, "failed", {"condition": "Ready"}),
    ({"conditions": ["Failed"]}, "failed", {"conditions": ["Ready"]}),
    (conditions("Database=Error"), "failed", conditions("Database")),
    ({"replicas": 3}, "progressing", {"replicas": 3, "readyReplicas": 3}),
    (conditions("Reconciled", replicas=3), "progressing", {"replicas": 3, "readyReplicas": 3}),
    (
        conditions("RepoHostReady", instances=[{"replicas": 2, "updatedReplicas": 2}]),
        "progressing",
        {"instances": [{"replicas": 2, "readyReplicas": 2}]},
    ),
    ({"scale": {"statusReplicas": "0/2"}}, "progressing", {"scale": {"statusReplicas": "2/2"}}),
    (conditions("Ready", ceph={"health": "HEALTH_ERR"}), "failed", {"ceph": {"health": "green"}}),
    ({"lifecycleState": "ROLLED_BACK"}, "failed", {"lifecycleState": "READY"}),
    ({"cluster": {"status": "NO_QUORUM"}}, "failed", {"cluster": {"status": "READY"}}),
    ({"lastObservedState": "TRANSIENT_FAILURE"}, "failed", {"lastObservedState": "READY"}),
    (conditions("Deployed", "Irreconcilable"), "failed", conditions("Deployed")),
]


@pytest.mark.parametrize(("status", "health", "_later"), TROUBLES)
def test_trouble_in_an_unknown_kind_is_a_guess_that_is_waited_out(status, health, _later):
    reading = read(custom(status=status, spec=SPEC))
    assert (reading.health, reading.reason, reading.final) == (health, "LooksUnhealthy", False)


@needs_cel
@pytest.mark.parametrize(("status", "_health", "later"), TROUBLES)
def test_the_rule_to_paste_is_valid_and_tells_trouble_from_health(tmp_path, status, _health, later):
    hint = read(custom(status=status, spec=SPEC)).hint
    (tmp_path / "fleet.yaml").write_text(hint.partition("inventory: ")[2])
    (rule,) = read_health_rules(tmp_path / "fleet.yaml")

    assert rule.group_kind == ("example.org", "Store")
    assert read_by_rule(rule, custom(status=status, spec=SPEC)).reason == "Progressing"
    assert read_by_rule(rule, custom(status=later, spec=SPEC)).health == "ready"


@pytest.mark.parametrize(
    "status",
    [
        "Running",
        by_type(Ready={"status": "True"}, Degraded={"status": "False"}),
        by_type(Synced=True, Ready="Yes"),
        {"phase": "Running"},
        {"phase": "ProvisioningSucceeded"},
        {"phase": "Ready", "replicas": {"state": "Pending"}},
        {"phase": "Ready", "lastError": "disk full"},
        {"state": "Bound", "history": [{"state": "Failed"}]},
        {"readyReplicas": 3, "updatedReplicas": 3},
        conditions("Ready", "BackupReady=False", "Active=False", "Warning"),
        conditions("Installed", "Degraded=False", "Progressing=False", "NoErrors"),
        conditions("Available", "Progressing/NewReplicaSetAvailable"),
        conditions("FailureDomainsReady", "ContinuousArchiving"),
        conditions("Valid", "TLSReady=False/NotRequired"),
        conditions("Creating@1", "Failed@2", "Ready@3"),
        conditions("Available", replicas=3),
        conditions("Synced", replicas=3, labelSelector="app=db"),
        conditions("Ready", ceph={"health": "HEALTH_WARN"}),
        conditions("Deployed", "RolledBack=False/NotRolledBack"),
        {"phase": "Running", "replicas": 3},
        {"scale": {"replicas": 2, "statusReplicas": "2/2"}},
        conditions("Synced=False@1", "Synced@2"),
        conditions("Deployed", "PodsHealthy=Unknown", "PipelinePaused"),
    ],
)
def test_what_healthy_objects_say_passes(status):
    assert read(custom(status=status, spec=SPEC)).health == "ready"


@pytest.mark.parametrize("status", [None, {}, {"url": "db:5432"}, {"phase": "Purple"}])
def test_a_status_with_nothing_to_judge_by_is_silent(status):
    assert read(custom(status=status)).health == "silent"


@pytest.mark.parametrize(
    "text",
    [
        "Completed without errors",
        "CompletedWithoutErrors",
        "All components are up",
        "0 failed, 12 passed",
        "Recovered from a fatal error",
        "Waiting for the next schedule",
    ],
)
def test_prose_and_a_denied_failure_are_no_evidence(text):
    assert read(custom(status={"state": text})).health == "silent"
    assert read(custom(status=conditions(f"Synced/{text}"))).health == "ready"


def test_a_backup_that_is_running_has_not_finished():
    backup = custom("example.org/v1 StoreBackup", {"phase": "Running"})
    assert read(backup).health == "progressing"


def test_a_plainly_terminal_status_ends_the_wait_but_is_still_a_guess():
    reading = read(custom(status={"phase": "Unrecoverable"}))
    assert (reading.final, reading.reason) == (True, "LooksUnhealthy")


KEYS = (
    "conditions type status reason phase state ready error replicas readyReplicas in "
    "parents parentRef parentRefs ancestors ancestorRef targetRefs kind name"
)
VALUES = "observedGeneration Ready Failed Synced Progressing True False it's * @"
WORDS = st.sampled_from(f"{KEYS} {VALUES}".split())
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
KINDS = ["example.org/v1 Store", "argoproj.io/v1 Rollout", "gateway.networking.k8s.io/v1 HTTPRoute"]


@given(st.sampled_from(KINDS), ANYTHING, ANYTHING)
def test_any_status_can_be_read_and_every_guess_comes_with_a_rule(kind, status, spec):
    reading = read(custom(kind, status, spec=spec))
    assert reading.summary
    if reading.reason == "LooksUnhealthy":
        assert yaml.safe_load(reading.hint.partition("inventory: ")[2])["health"]["rules"]


def test_an_empty_list_of_conditions_is_waited_for_only_if_the_status_has_nothing_else():
    pool = "kafka.strimzi.io/v1beta2 KafkaNodePool"
    status = {"conditions": [], "replicas": 3, "labelSelector": "pool=main"}
    assert read(custom(pool, status, spec={"replicas": 3})).ready
    assert not read(custom(pool, status | {"observedGeneration": 1})).ready
    assert not read(custom(pool, {"conditions": []})).ready
