from unittest.mock import AsyncMock, Mock

import pytest

from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents
from fleetdeploy.model.status import Status
from fleetdeploy.objects.fields import dotted
from fleetdeploy.release.pruning import Pruning
from fleetdeploy.release.steps import Operation
from tests.support.crds import crd
from tests.support.objects import identified

pytestmark = pytest.mark.anyio

TEXT = {"type": "string"}
ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
DEFAULTED = {"type": "object", "properties": {"c": TEXT | {"default": "y"}}}
UPGRADE = Operation("upgrade")


def fields(**properties):
    return {"type": "object", "properties": properties}


def with_spec(schema):
    body = crd("example.com")
    body["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = fields(spec=schema)
    return body


def widget(spec, **rest):
    name = {"name": "main", "namespace": "acme"}
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": name, "spec": spec} | rest


def cluster(live, *objects):
    return Mock(get=AsyncMock(return_value=live), list=AsyncMock(return_value=list(objects)))


async def lost(kube, new, operation=UPGRADE):
    loss = await Pruning(kube).loss(identified(new), operation)
    return sorted(dotted(path) for paths in loss.fields.values() for path in paths) if loss else []


@pytest.mark.parametrize(
    ("old", "new", "spec", "expected"),
    [
        (fields(a=TEXT, b=TEXT), fields(a=TEXT), {"a": "x", "b": "y"}, ["spec.b"]),
        (fields(a=TEXT, b=TEXT), fields(a=TEXT), {"a": "x"}, []),
        (fields(b={"type": "boolean"}), fields(), {"b": False}, ["spec.b"]),
        (fields(b=TEXT | {"default": "y"}), fields(), {"b": "y"}, []),
        (fields(b=DEFAULTED | {"default": {}}), fields(), {"b": {"c": "y"}}, []),
        (fields(b=DEFAULTED | {"default": {}}), fields(), {"b": {"c": "z"}}, ["spec.b"]),
        # The server fills in `c` only because someone has set `b: {}`.
        (fields(b=DEFAULTED), fields(), {"b": {"c": "y"}}, ["spec.b"]),
        (fields(b=fields()), fields(), {"b": {}}, ["spec.b"]),
        (fields(b=fields(c=fields())), fields(), {"b": {"c": {}}}, ["spec.b"]),
        (fields(b={"items": TEXT}), fields(), {"b": []}, ["spec.b"]),
        (fields(b=TEXT), fields(), {"b": None}, []),
        (fields(b=TEXT | {"default": "y"}), fields(), {"b": "z"}, ["spec.b"]),
        (fields(b=TEXT), ANYTHING, {"b": "y"}, []),
        (ANYTHING, fields(a=TEXT), {"a": "x", "b": "y"}, ["spec.b"]),
        (ANYTHING, ANYTHING | fields(a=fields()), {"a": {"b": 1}, "c": 1}, ["spec.a.b"]),
        ({"items": fields(b=TEXT)}, {"items": fields()}, [{}, {"b": "y"}], ["spec[].b"]),
        (fields(b=TEXT), {"additionalProperties": TEXT}, {"b": "y"}, []),
        (
            {"additionalProperties": fields(b=TEXT)},
            {"additionalProperties": fields()},
            {"eu": {"b": "y"}},
            ["spec.eu.b"],
        ),
        (ANYTHING, {"x-kubernetes-embedded-resource": True}, {"kind": "A", "b": 1}, ["spec.b"]),
    ],
)
async def test_only_what_an_object_has_set_and_the_new_schema_lacks_is_lost(
    old, new, spec, expected
):
    kube = cluster(with_spec(old), widget(spec, status={"phase": "Ready"}))
    assert await lost(kube, with_spec(new)) == expected


async def test_no_objects_are_listed_for_a_schema_that_only_grows():
    kube = cluster(crd("example.com", "a"))
    assert await lost(kube, crd("example.com", "a", "b")) == []
    kube.list.assert_not_called()


@pytest.mark.parametrize(("strategy", "expected"), [("None", ["spec.b"]), ("Webhook", [])])
async def test_a_new_stored_version_prunes_unless_a_webhook_converts(strategy, expected):
    live, new = crd("example.com", "b"), crd("example.com", versions=("v2",))
    new["spec"]["versions"].append(live["spec"]["versions"][0] | {"storage": False})
    new["spec"]["conversion"] = {"strategy": strategy}
    assert await lost(cluster(live, widget({"b": 1})), new) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [({"b": 1}, {"a": 1}, []), ({"b": 1}, {"b": 1}, ["spec.b"]), ({}, {"a": 1}, ["spec.b"])],
    ids=["the chart renames it", "the chart still sets it", "someone else set it"],
)
async def test_a_field_that_the_release_drops_from_its_own_object_is_no_loss(
    before, after, expected
):
    old, new = identified(widget(before)), identified(widget(after))
    operation = Operation("upgrade", contents=Contents((new,)), before={old.ref: [old]})
    kube = cluster(crd("example.com", "b"), widget({"b": 1}))
    assert await lost(kube, crd("example.com", "a"), operation) == expected


async def test_objects_that_cannot_be_listed_may_use_the_field():
    kube = cluster(crd("example.com", "b"))
    kube.list.side_effect = ApiError(Status(403, "Forbidden", "cannot list widgets"))
    loss = await Pruning(kube).loss(identified(crd("example.com")), UPGRADE)
    assert loss.failure_or_warning(allow_data_loss=False).reason is Reason.DATA_LOSS
    assert "cannot be listed" in loss.failure_or_warning(allow_data_loss=True)
