from datetime import timedelta

import anyio
import pytest

from fleetdeploy.ownership.volume_claims import ClaimReader
from tests.support.objects import identified
from tests.support.records import THEN
from tests.support.workloads import claim, thing

OWN = identified(claim())
TEMPLATES = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
STATEFUL = identified(thing("apps/v1", "StatefulSet", "db", spec=TEMPLATES))
VOLUMES = {"template": {"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "old"}}]}}}
MOUNTING = identified(thing("apps/v1", "Deployment", "web", spec=VOLUMES))
OPERATED = identified(thing("db.example/v1", "Cluster", "db", spec={}))


class Listing:
    """Stands for a cluster that has one claim."""

    def __init__(self, name, volume, minutes):
        made = (THEN + timedelta(minutes=minutes)).isoformat()
        metadata = {"name": name, "uid": "uid", "creationTimestamp": made}
        self.claim = {"metadata": metadata, "spec": {"volumeName": volume}}

    async def list(self, resource, namespace):
        return [self.claim]


@pytest.mark.parametrize(
    ("user", "live", "expected"),
    [
        (OWN, Listing("data", "disk", 1), "bound"),
        (OWN, Listing("data", None, 1), "unbound"),
        (OWN, Listing("other", "disk", 1), None),
        (STATEFUL, Listing("data-db-0", "disk", 1), "bound"),
        (STATEFUL, Listing("data-db-0", None, 1), "unbound"),
        (STATEFUL, Listing("data-db-replica-0", None, 1), None),
        (MOUNTING, Listing("old", "disk", -1), "bound"),
        pytest.param(
            MOUNTING, Listing("old", None, -1), None, id="mounted, and not ours to delete"
        ),
        (OPERATED, Listing("db-1", "disk", 1), "bound"),
        pytest.param(OPERATED, Listing("db-1", "disk", -1), None, id="older than the install"),
    ],
)
def test_a_claim_counts_if_the_objects_make_or_use_it(user, live, expected):
    found = anyio.run(ClaimReader(live).used_by, [user], THEN)
    assert ("bound" if found.bound else "unbound" if found.unbound else None) == expected
