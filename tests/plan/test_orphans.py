from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.model.fleet import (
    ChartSource,
    Cluster,
    HelmOptions,
    InClusterAccess,
    Inventory,
    Target,
)
from fleetdeploy.model.options import Selection
from fleetdeploy.model.plan import Action, Plan, TargetPlan
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.plan import orphans
from tests.support.releases import history


def orphan(namespace, name, *listed, chart=None):
    cluster = Mock()
    cluster.name = "eu"
    cluster.records.of.return_value = Record()
    inventory = Inventory(Path(), chart, (Cluster("eu", InClusterAccess()),), listed, "tenants")
    fleet = Fleet("run", "tenants", None, inventory, listed, {}, {}, {"eu": cluster})
    (found,) = orphans.targets_for(fleet, [(cluster, ReleaseId(namespace, name))])
    return found


def test_a_renamed_release_does_not_pass_for_its_successor_in_a_stack():
    assert orphan("acme", "db", Target("eu", "acme", "pg", key="db")).id == "eu/acme:db/db"


def test_with_one_chart_a_renamed_release_keeps_the_id_of_its_place():
    chart = ChartSource("folder", "db")
    assert orphan("acme", "db", Target("eu", "acme", "pg"), chart=chart).id == "eu/acme"


@pytest.mark.parametrize(
    ("namesakes", "no_hooks"), [([True, True], True), ([True, False], False), ([], False)]
)
def test_hooks_stay_off_where_all_listed_releases_of_its_name_have_them_off(namesakes, no_hooks):
    listed = [
        Target("eu", f"tenant-{n}", "db", key="db", helm=HelmOptions(no_hooks=off))
        for n, off in enumerate(namesakes)
    ]
    other = Target("eu", "acme", "app", key="app", helm=HelmOptions(no_hooks=True))
    assert orphan("gone", "db", other, *listed).spec.helm.no_hooks is no_hooks


@pytest.mark.anyio
@pytest.mark.parametrize(("name", "expected"), [("web", ["ours"]), (None, ["ours", "theirs"])])
async def test_a_named_inventory_leaves_the_records_of_an_unnamed_namesake_alone(name, expected):
    records = {
        ReleaseId("ours", "web"): Record(),
        ReleaseId("theirs", "web"): Record(by_default_name=True),
    }
    cluster = Mock(records=Mock(known=records, of=records.get, load=AsyncMock()))
    cluster.name, cluster.info.failure = "eu", None
    clusters = (Cluster("eu", InClusterAccess()),)
    inventory = Inventory(Path(), ChartSource("folder", "web"), clusters, (), name)
    fleet = Fleet("run", "web", None, inventory, (), {}, {}, {"eu": cluster})

    found = await orphans.from_records(fleet, [])

    assert [target.release.namespace for target in found] == expected


@pytest.mark.anyio
async def test_a_plan_names_only_the_installed_orphans_that_nothing_blocks():
    listed = (Target("eu", "listed", "web"), Target("silent", "maybe-listed", "web"))
    names = "listed", "maybe-listed", "uninstalled", "orphan"
    histories = {ReleaseId(name, "web"): history("deployed") for name in names}
    histories[ReleaseId("uninstalled", "web")] = history("uninstalled")
    cluster = Mock(releases=AsyncMock(), records=Mock(of=lambda _: Record(), load=AsyncMock()))
    cluster.name, cluster.info.failure = "eu", None
    cluster.releases.of_inventory.return_value = list(histories)
    cluster.releases.history_of_each.return_value = histories
    clusters = tuple(Cluster(name, InClusterAccess()) for name in ("eu", "silent"))
    inventory = Inventory(Path(), ChartSource("folder", "web"), clusters, listed, "web")
    fleet = Fleet("run", "web", None, inventory, listed, {}, {}, {"eu": cluster})

    plan = await orphans.with_orphans(fleet, Plan("web", "", ()), Selection())

    assert [found.id for found in plan.orphans] == ["eu/orphan"]


def test_an_orphan_with_a_longer_id_keeps_its_key():
    found = orphan("acme", "db", Target("eu", "acme", "pg", key="db"))
    assert TargetPlan(found.id, "eu", "acme", "db", Action.UNINSTALL, "").key == "db"
