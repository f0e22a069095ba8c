import pytest

from fleetdeploy.model.fleet import HelmOptions, Target
from fleetdeploy.model.release import Contents
from fleetdeploy.plan.preflight import prerequisites
from tests.support.objects import SERVED, config, hook, identified
from tests.support.workloads import thing

SPEC = {
    "group": "example.org",
    "names": {"kind": "Widget", "plural": "widgets"},
    "versions": [{"name": "v1", "served": True}],
}
CRD = identified(thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets", spec=SPEC))
WIDGET, OLD_WIDGET = (identified(thing(f"example.org/{v}", "Widget", "w")) for v in ("v1", "v0"))
WIDGET_HOOK = identified(thing("example.org/v1", "Widget", "w", hook()))


@pytest.mark.parametrize(
    ("missing", "terminating", "messages"),
    [
        ([], [], []),
        (["blue"], [], ["the namespace blue does not exist"]),
        ([], ["blue"], ["the namespace blue is being deleted"]),
        (["red", "unused"], [], ["ConfigMap/settings: the namespace red does not exist"]),
    ],
)
def test_every_namespace_in_use_must_be_usable(missing, terminating, messages):
    applied = [identified(config(), "red")]
    found = prerequisites.unusable_namespaces("blue", applied, missing, terminating)
    assert [failure.message for failure in found] == messages


@pytest.mark.parametrize(
    ("contents", "hint"),
    [
        (Contents((WIDGET,), crds=(CRD,)), None),
        (Contents((WIDGET,), shared=(CRD,)), None),
        (Contents((CRD,), hooks=(WIDGET_HOOK,)), None),
        (Contents((CRD, WIDGET)), "Install its CRD first"),
        (Contents((OLD_WIDGET,), crds=(CRD,)), "It serves example.org/v1"),
    ],
)
def test_a_kind_must_be_served_by_the_time_that_helm_looks_it_up(contents, hint):
    found = prerequisites.unserved_kinds(contents, contents.everything, SERVED, replaces_crds=False)
    assert [failure.hint.startswith(hint) for failure in found] == ([True] if hint else [])


@pytest.mark.parametrize(("create", "names"), [(False, {"red"}), (True, {"red", "blue"})])
def test_a_custom_kind_named_namespace_creates_no_namespace(create, names):
    core = identified(thing("v1", "Namespace", "red"))
    custom = identified(thing("servicebus.azure.com/v1", "Namespace", "green"))
    target = Target("eu", "blue", "web", helm=HelmOptions(create_namespace=create))
    assert prerequisites.namespaces_created(target, Contents((core, custom))) == names
