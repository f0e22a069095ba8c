"""A pod that changes between the look and the deletion, which the lab cannot time."""

from types import SimpleNamespace

import pytest

from fleetdeploy.kube import client
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import JOBS, PODS
from fleetdeploy.model.status import Status
from fleetdeploy.rollout.target import unfinished_hooks
from tests.support.seen import live, pod, running, waiting
from tests.support.workloads import job

pytestmark = pytest.mark.anyio


def at(version, obj):
    return obj | {"metadata": obj["metadata"] | {"resourceVersion": version}}


class Kube:
    """Its pod changes as soon as it has been listed."""

    def __init__(self, then):
        self.objects = {"hook": at("1", live(job("hook"))), "a": self._pod("1", waiting("Pulling"))}
        self.deleted = []
        self._then = self._pod("2", then)

    def _pod(self, version, container):
        return at(version, pod(container, owner="hook", name="a"))

    async def get(self, kind, name, namespace):
        return self.objects.get(name)

    async def list(self, kind, namespace, **query):
        if kind != PODS or "a" not in self.objects:
            return []
        seen, self.objects["a"] = self.objects["a"], self._then
        return [seen]

    async def allowed(self, *asked):
        return True

    async def delete(self, kind, name, namespace, *, uid, resource_version):
        if resource_version != self.objects[name]["metadata"]["resourceVersion"]:
            raise ApiError(Status(code=409, message="the object has been modified"))
        self.deleted.append(self.objects.pop(name)["metadata"]["uid"])
        return True

    delete_unchanged = client.Kube.delete_unchanged


@pytest.mark.parametrize(
    ("then", "deleted", "words"),
    [
        (running(0), [], "may still be running"),
        (waiting("ImagePullBackOff"), ["a", "hook"], "was deleted"),
    ],
)
async def test_a_pod_that_has_changed_is_judged_again(then, deleted, words):
    kube = Kube(then)
    context = SimpleNamespace(
        cluster=SimpleNamespace(kube=kube, served=None),
        lock=SimpleNamespace(is_lost=lambda: False),
        progress=SimpleNamespace(notes=[]),
    )
    ref, hook = JOBS.ref("hook", "blue"), kube.objects["hook"]
    await unfinished_hooks._settle_noting(context, ref, hook, may_delete=True)
    (note,) = context.progress.notes
    assert kube.deleted == deleted
    assert words in note
