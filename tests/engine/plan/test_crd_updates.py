from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest
import yaml

from fleetdeploy.engine.cluster.crds import Crds
from fleetdeploy.engine.fleet import BoundTarget
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.plan.crd_updates import CrdUpdates
from fleetdeploy.kube.bulk import Found
from fleetdeploy.model.chart import Chart
from fleetdeploy.model.fleet import HelmOptions, Target
from fleetdeploy.model.options import Consent
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.rules.decisions.desired import Deployed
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
    cluster = Mock(served=SERVED, read=AsyncMock(return_value=found), crds=Crds(Mock(), Mock()))
    cluster.kube.apply = AsyncMock(return_value=OURS)
    return cluster


def tenant(cluster, namespace, installed="1.0.0"):
    spec = Target("eu", namespace, "db", helm=HelmOptions(crds="apply"))
    target = BoundTarget(spec.id, spec, cluster, ReleaseId(namespace, "db"))
    observed = Mock(renders=(), current=Mock(chart_name="db", chart_version=installed))
    return Assessment(target, observed, Deployed("tenants", CHART, {}, "inputs", Consent(), False))


async def planned(assessment, *others):
    (found,) = await CrdUpdates(Mock(), [assessment, *others]).plan([assessment])
    return found


async def test_a_crd_that_differs_is_updated(cluster):
    assert (await planned(tenant(cluster, "acme"))).updates


async def test_a_target_that_is_planned_again_alone_still_spares_a_later_charts_crd(cluster):
    acme = tenant(cluster, "acme")
    first, again = await planned(acme, tenant(cluster, "globex", "2.0.0")), await planned(acme)
    assert not again.updates
    assert again.concerns == first.concerns
    assert "the later chart 2.0.0" in again.concerns.warnings[0]
