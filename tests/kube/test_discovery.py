"""The lab cannot serve one kind twice, so these answers stand in for OpenShift's."""

import pytest

from fleetdeploy.kube.discovery import discover

pytestmark = pytest.mark.anyio

GROUP = "template.openshift.io"
SERVED = {"processedtemplates": ["create"], "templates": ["create", "get", "list"]}
AGGREGATED = [
    {"resource": name, "verbs": verbs, "scope": "Namespaced", "responseKind": {"kind": "Template"}}
    for name, verbs in SERVED.items()
]
LEGACY = [
    {"name": name, "verbs": verbs, "namespaced": True, "kind": "Template"}
    for name, verbs in SERVED.items()
]
ITEM = {"metadata": {"name": GROUP}, "versions": [{"version": "v1", "resources": AGGREGATED}]}


@pytest.mark.parametrize(
    "answers",
    [
        {"/apis": {"kind": "APIGroupDiscoveryList", "items": [ITEM]}},
        {
            "/apis": {"groups": [{"name": GROUP, "versions": [{"version": "v1"}]}]},
            f"/apis/{GROUP}/v1": {"resources": LEGACY},
        },
    ],
    ids=["aggregated", "one by one"],
)
async def test_of_two_resources_for_a_kind_the_one_that_can_be_read_is_used(answers):
    async def fetch(request, _):
        return answers.get(request.path, {})

    served = await discover(fetch)

    assert served.exact(f"{GROUP}/v1", "Template").plural == "templates"
    assert served.preferred(GROUP, "Template").plural == "templates"
