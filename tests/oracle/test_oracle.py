"""fleetdeploy leaves in a cluster what plain Helm would, after every step of a release's life."""

import pytest

from tests.oracle.charts import manifest, write_tour
from tests.oracle.compare import compare
from tests.oracle.random_charts import random_life
from tests.oracle.steps import Release, Step
from tests.support.charts import write_file

extended = pytest.mark.extended


@pytest.fixture
def tour(tmp_path, unique):
    return write_tour(tmp_path, unique)


@pytest.fixture
def agree(lab, tmp_path):
    """Fail if any step shows a difference, or else return Helm's snapshots."""

    def check(release, steps):
        __tracebackhide__ = True
        comparisons = list(compare(lab, release, steps, tmp_path / "fleetdeploy"))
        if any(comparison.differences for comparison in comparisons):
            pytest.fail("\n".join(map(str, comparisons)), pytrace=False)
        return [comparison.reference for comparison in comparisons]

    return check


@pytest.mark.extended
def test_a_whole_life(agree, tour, unique, helm_major, tmp_path):
    values = (write_file(tmp_path / "values.yaml", {"greeting": "grüß <dich>", "sizes": {"a": 2}}),)
    pod = {"spec": {"containers": [{"name": "app", "env": [{"name": "FOREIGN", "value": "1"}]}]}}
    edits = (
        manifest("Deployment", "web", labels={"foreign": "1"}, spec={"template": pod}),
        manifest("ConfigMap", "settings", data={"foreign": "1"}),
    )
    installed, upgraded, *_, uninstalled = agree(
        Release("app", unique, helm_major),
        [
            Step("install", tour["first"]),
            Step("upgrade", tour["second"], values, edits=edits),
            Step("test", tour["second"], values),
            Step("rollback", tour["second"], values, revision=1),
            Step("upgrade", tour["failing_late"], fails=True, revision=3),
            Step("uninstall", tour["first"]),
        ],
    )

    # Two empty snapshots would agree too.
    assert installed["order"][0] == "create hook ConfigMap z-lightest"
    assert "finish hook Job migrate" in installed["order"]
    assert {"delete ConfigMap dropped", "change Deployment web"} <= set(upgraded["order"])
    assert upgraded["objects"]["ConfigMap settings"]["data"]["foreign"] == "1"
    assert upgraded["records"]["2"]["info"]["notes"] == "Revision 2 of app says grüß <dich>.\n"
    assert upgraded["objects"]["Secret passwords"]["data"] == {
        "kept": "<random value 1 of revision 1>",
        "renewed": "<random value 2 of revision 2>",
    }
    manager = "helm (Apply)" if helm_major == 4 else "helm (Update)"
    assert ".spec.replicas" in upgraded["objects"]["Deployment web"]["managers"][manager]
    assert "ConfigMap kept-to-the-end" in uninstalled["objects"]
    assert f"CustomResourceDefinition widgets.{unique}.example.com" in uninstalled["objects"]


@pytest.mark.parametrize("helm", [4, pytest.param(3, marks=extended)])
@pytest.mark.extended
def test_the_tools_take_turns_with_a_short_history_in_config_maps(agree, tour, unique, helm):
    *_, last, _ = agree(
        Release("app", unique, helm, driver="configmap", history_max=2),
        [
            Step("install", tour["keeping"], by_helm=helm),
            Step("upgrade", tour["first"]),
            Step("upgrade", tour["second"], by_helm=helm),
            Step("rollback", tour["second"], revision=2, by_helm=helm),
            Step("upgrade", tour["second"]),
            Step("uninstall", tour["second"], by_helm=helm),
        ],
    )
    assert list(last["records"]) == ["4", "5"]
    assert "ConfigMap kept-when-dropped" in last["objects"]


@extended
def test_helm_carries_on_what_we_installed(agree, tour, unique, helm_major):
    agree(
        Release("app", unique, helm_major),
        [
            Step("install", tour["first"]),
            Step("test", tour["first"], by_helm=helm_major),
            Step("upgrade", tour["second"], by_helm=helm_major),
            Step("uninstall", tour["second"]),
        ],
    )


@extended
def test_a_release_of_helm_3_under_helm_4(agree, tour, unique):
    """The other way round, Helm switches the release to a merge, and we do not."""
    agree(
        Release("app", unique, 4),
        [
            Step("install", tour["first"], by_helm=3),
            Step("upgrade", tour["second"]),
            Step("rollback", tour["second"], revision=1),
            Step("uninstall", tour["first"], by_helm=4),
        ],
    )


@extended
def test_failed_upgrades_that_are_kept(agree, tour, unique, helm_major):
    agree(
        Release("app", unique, helm_major, history_max=3),
        [
            Step("install", tour["first"]),
            Step("upgrade", tour["failing_early"], fails=True),
            Step("upgrade", tour["failing_late"], fails=True),
            Step("upgrade", tour["second"]),
            Step("uninstall", tour["second"]),
        ],
    )


@extended
def test_a_failed_install_is_uninstalled(agree, tour, unique, helm_major):
    agree(
        Release("app", unique, helm_major),
        [
            Step("install", tour["failing_late"], fails=True),
            Step("uninstall", tour["failing_late"]),
        ],
    )


@extended
@pytest.mark.parametrize("seed", range(4))
def test_a_random_life(agree, tmp_path, unique, helm_major, seed):
    agree(*random_life(seed, tmp_path, unique, helm_major))
