from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest
import yaml

from fleetdeploy.fleet.fleet import BoundTarget
from fleetdeploy.helm.renderer import Inputs
from fleetdeploy.kube.bulk import Found
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.fleet import Chart, HelmOptions, Target
from fleetdeploy.model.options import Consent
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.status import Status
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.crd_updates import CrdUpdates
from fleetdeploy.release.crds import Crds
from tests.support.crds import crd
from tests.support.objects import SERVED, identified

pytestmark = pytest.mark.anyio

OURS, LIVE = crd("example.com", "size"), crd("example.com", "copies")
LIVE["metadata"]["resourceVersion"] = "7"
CHART = Chart("db", "1.0.0", Path(), "digest", {"crds/widget.yaml": yaml.safe_dump(OURS).encode()})


@pytest.fixture
def cluster():
    found = Found()
    found.objects[identified(LIVE).ref] = LIVE
    cluster = Mock(served=SERVED, read=AsyncMock(return_value=found), crds=Crds(Mock()))
    cluster.held_users.get = AsyncMock(return_value={})
    cluster.kube.apply = AsyncMock(return_value=OURS)
    cluster.kube.get, cluster.kube.list = AsyncMock(return_value=LIVE), AsyncMock(return_value=[])
    return cluster


def tenant(cluster, namespace, installed="1.0.0", preflight="block"):
    spec = Target("eu", namespace, "db", helm=HelmOptions(crds="apply"), preflight=preflight)
    target = BoundTarget(spec.id, spec, cluster, ReleaseId(namespace, "db"))
    observed = Mock(renders=(), current=Mock(chart_name="db", chart_version=installed))
    return Assessment(target, observed, Deployed("tenants", CHART, {}, "inputs", Consent(), False))


async def planned(assessment, *others):
    fleet = Mock(inputs=lambda spec: Inputs.of(spec, assessment.release, CHART))
    (found,) = await CrdUpdates(fleet, [assessment, *others]).plan([assessment])
    return found


async def test_a_crd_that_differs_is_updated(cluster):
    assert (await planned(tenant(cluster, "acme"))).updates


async def test_a_target_that_is_planned_again_alone_still_spares_a_later_charts_crd(cluster):
    acme = tenant(cluster, "acme")
    first, again = await planned(acme, tenant(cluster, "globex", "2.0.0")), await planned(acme)
    assert not again.updates
    assert again.checked == first.checked
    assert "the later chart 2.0.0" in again.checked.warnings[0]


DENIED = Status(403, "Forbidden", 'admission webhook "policy.example.com" denied the request')


@pytest.mark.parametrize(
    ("status", "preflight", "blocks"),
    [
        (DENIED, "block", True),
        (DENIED, "warn", False),
        (Status(400, "BadRequest", 'webhook "a" does not support dry run'), "block", False),
        (Status(500, "InternalError", "etcdserver: leader changed"), "block", False),
        (Status(403, "Forbidden", "cannot patch resource"), "warn", True),
    ],
)
async def test_only_a_certain_refusal_of_the_dry_run_blocks(cluster, status, preflight, blocks):
    cluster.kube.apply.side_effect = ApiError(status)
    found = await planned(tenant(cluster, "acme", preflight=preflight))
    assert bool(found.blocked) is blocks
    assert bool(found.updates) is bool(found.checked.warnings) is not blocks
