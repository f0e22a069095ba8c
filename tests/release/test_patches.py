import pytest
import yaml

from fleetdeploy.helm import stream
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.fleet import Patch
from fleetdeploy.objects import manifests, shapes
from fleetdeploy.release import patches
from tests.support.workloads import job, thing, workload

SECRET = thing("v1", "Secret", "key", stringData={"password": "tr0ub4dor"})
HOOK = job(annotations={"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "-5"})
TEXT = "# Source: a.yaml\n# Untouched.\n" + yaml.dump_all([SECRET, workload(), HOOK])
FIELDS = stream.as_fields(manifests.parts(TEXT))


def patched(kind, body, name=None):
    patch = Patch(kind, name, body, "inventory.yaml", 7)
    return patches.patched(FIELDS, [patch], {("apps/v1", "Deployment"): shapes.USUAL})


def test_a_merge_patch_reaches_a_container_by_its_name_and_leaves_other_objects_text():
    change = {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "b"}]}}}}
    text = patched("Deployment", change, "w*")["manifest"]
    assert [body for _, body in manifests.documents(text)] == [SECRET, workload(image="b")]
    assert "# Untouched." in text


def test_a_json_patch_is_not_changed_by_its_use_and_a_copy_is_its_own():
    operations = [
        {"op": "add", "path": "/a", "value": [1]},
        {"op": "copy", "from": "/a", "path": "/b"},
        {"op": "add", "path": "/a/-", "value": 2},
    ]
    for _ in range(2):
        (_, secret), _ = manifests.documents(patched("Secret", operations)["manifest"])
        assert (secret["a"], secret["b"]) == ([1, 2], [1])


def test_a_json_patch_reaches_a_hook():
    (hook,) = patched("Job", [{"op": "add", "path": "/spec/backoffLimit", "value": 9}])["hooks"]
    assert (hook["events"], hook["weight"]) == (["pre-install"], -5)
    assert yaml.safe_load(hook["manifest"])["spec"]["backoffLimit"] == 9


@pytest.mark.parametrize(
    ("kind", "name", "body", "words"),
    [
        ("Service", None, {"spec": {}}, "matches no Service"),
        ("Deployment", "api", {"spec": {}}, "matches no Deployment named api"),
        ("Secret", None, [{"op": "remove", "path": "/stringData/x"}], "`remove` at /stringData/x"),
        (
            "Secret",
            None,
            [{"op": "add", "path": "/a/b", "value": 1}],
            "does not apply to Secret/key",
        ),
        ("Secret", None, {"kind": None}, "no `kind`"),
        (
            "Secret",
            None,
            [{"op": "add", "path": "/a", "value": ["x" * 1000]}]
            + [{"op": "copy", "from": "/a", "path": "/a/-"}] * 40,
            "`copy` makes Secret/key larger than 3 MiB",
        ),
        (
            "Secret",
            None,
            [{"op": "add", "path": "/a", "value": [[]]}]
            + [{"op": "copy", "from": "/a", "path": "/a" + "/0" * 2**n} for n in range(9)],
            "more than 200 levels deep",
        ),
    ],
)
def test_a_wrong_patch_is_named_by_its_file_and_line(kind, name, body, words):
    with pytest.raises(FailureError) as raised:
        patched(kind, body, name)
    assert str(raised.value).startswith("the patch at inventory.yaml:7: ")
    assert words in str(raised.value)
    assert "tr0ub4dor" not in repr(raised.value.failure)
