from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.model.errors import Failure, InputError
from fleetdeploy.model.fleet import ChartSource, Cluster, InClusterAccess, Inventory
from fleetdeploy.model.options import Selection, UninstallOptions
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.operations.uninstall import _orphans

pytestmark = pytest.mark.anyio

DOWN = Failure(Reason.UNREACHABLE, "no answer")
ORPHANS = ReleaseId("acme", "old"), ReleaseId("acme", "older"), ReleaseId("globex", "web")


def context(name, failure=None):
    cluster = Mock(releases=AsyncMock(), records=Mock(of=lambda _: Record(), load=AsyncMock()))
    cluster.name, cluster.info.failure = name, failure
    cluster.releases.of_inventory.return_value = ORPHANS
    cluster.releases.histories.return_value = {}
    return cluster


async def chosen(*globs, unlisted=()):
    """The orphans are on `eu`, and `us` does not answer."""
    contexts = {"eu": context("eu"), "us": context("us", DOWN)}
    clusters = tuple(Cluster(name, InClusterAccess()) for name in contexts)
    inventory = Inventory(Path(), ChartSource("folder", "web"), clusters, (), "web")
    fleet = Fleet(
        "run", "web", None, inventory, (), {}, {}, contexts, unlisted=dict.fromkeys(unlisted, DOWN)
    )
    options = UninstallOptions(Path(), Selection(globs=globs), orphans=True)
    return [found.id for found in await _orphans(fleet, options)]


@pytest.mark.parametrize(
    ("globs", "ids"),
    [
        ((), ["eu/acme/old", "eu/acme/older", "eu/globex", "us/*"]),
        (("*/globex",), ["eu/globex", "us/*"]),
        (("eu/acme",), ["eu/acme/old", "eu/acme/older"]),
        (("eu/acme/old",), ["eu/acme/old"]),
        (("eu/acme/old", "eu/globex/web"), ["eu/acme/old", "eu/globex"]),
        (("us/acme",), ["us/*"]),
    ],
)
async def test_a_selection_takes_orphans_by_their_ids_and_only_its_own_silent_clusters(globs, ids):
    assert await chosen(*globs) == ids


async def test_a_cluster_whose_targets_are_unknown_blocks_any_selection():
    assert await chosen("eu/globex", unlisted=["us"]) == ["eu/globex", "us/*"]


async def test_a_mistyped_release_is_refused():
    with pytest.raises(InputError, match="no target matches"):
        await chosen("eu/acme/oldest")
