from datetime import UTC, datetime

import pytest

from fleetdeploy.kube.bulk import read_many
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.fleet import KubeconfigAccess
from fleetdeploy.model.objects import CONFIG_MAPS, NAMESPACES, SECRETS, Resource
from fleetdeploy.model.reasons import Reason
from fleetdeploy.system.tasks import for_each
from tests.support.proxy import Reply, Reword

pytestmark = pytest.mark.anyio

UNSERVED = Resource("none.test", "v1", "Nothing", "nothings", True)


def named(name, resource=CONFIG_MAPS, **fields):
    return {"apiVersion": "v1", "kind": resource.kind, "metadata": {"name": name}, **fields}


async def fill(kube, resource, namespace, names):
    await for_each(names, lambda name: kube.create(resource, named(name, resource), namespace))


async def test_an_object_is_created_changed_and_deleted_under_preconditions(reach, space):
    async with reach() as kube:
        await kube.create(CONFIG_MAPS, named("a"), space, dry_run=True)
        assert await kube.get(CONFIG_MAPS, "a", space) is None
        first = await kube.create(CONFIG_MAPS, named("a", data={"k": "1"}), space)
        patched = await kube.patch(CONFIG_MAPS, "a", space, {"data": {"l": "2"}})
        assert patched["data"] == {"k": "1", "l": "2"}
        for stale in (
            kube.replace(CONFIG_MAPS, first),
            kube.delete(CONFIG_MAPS, "a", space, uid="another"),
            kube.create(CONFIG_MAPS, named("a"), space),
        ):
            with pytest.raises(ApiError, check=lambda error: error.status == 409):
                await stale
        assert "data" not in await kube.replace(CONFIG_MAPS, patched | {"data": {}})
        assert await kube.delete(CONFIG_MAPS, "a", space, uid=first["metadata"]["uid"])
        assert await kube.delete(CONFIG_MAPS, "a", space)
        held = named("held")
        held["metadata"]["finalizers"] = ["example.com/hold"]
        stale = await kube.create(CONFIG_MAPS, held, space)
        assert not await kube.delete(CONFIG_MAPS, "held", space)
        assert not await kube.delete_unchanged(CONFIG_MAPS, stale)
        await kube.patch(CONFIG_MAPS, "held", space, {"metadata": {"finalizers": None}})
        assert abs((kube.now() - datetime.now(UTC)).total_seconds()) < 60


async def test_apply_carries_any_text_and_names_conflicts(reach, space):
    data = {"k": "🚀 é \x7f \x85 \u2028 \ufeff \t"}
    async with reach() as kube:
        applied = await kube.apply(CONFIG_MAPS, named("a", data=data), space, manager="one")
        assert applied["data"] == data
        other = named("a", data={"k": "v"})
        with pytest.raises(ApiError) as raised:
            await kube.apply(CONFIG_MAPS, other, space, manager="two")
        assert raised.value.message.endswith(": .data.k")
        forced = await kube.apply(CONFIG_MAPS, other, space, manager="two", force=True)
        assert forced["data"] == {"k": "v"}


async def test_a_misspelled_field_is_refused_at_the_first_attempt(reach, proxy, space):
    async with reach(proxy) as kube:
        with pytest.raises(ApiError, match="dta"):
            await kube.create(CONFIG_MAPS, named("a", dta={}), space, strict=True)
        with pytest.raises(ApiError, match="dta"):
            await kube.apply(CONFIG_MAPS, named("a", dta={}), space, manager="one")
    assert (proxy.count("POST"), proxy.count("PATCH")) == (1, 1)


async def test_a_refusal_quotes_no_value_of_a_secret_and_its_password_is_told(reach, space, told):
    body = {"metadata": {"name": "db"}, "stringData": {"password": "Zk81qPw7Lm2x"}}
    async with reach() as kube:
        await kube.create(SECRETS, body, space)
        with pytest.raises(ApiError, match="cannot unmarshal number") as raised:
            await kube.patch(SECRETS, "db", space, {"stringData": {"port": 54321}})
        await kube.get(SECRETS, "db", space)
    assert not any(value in repr(raised.value.api_status) for value in ("Wms4MXFQ", "54321"))
    assert "Zk81qPw7Lm2x" in told


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "%2e"])
async def test_a_name_never_addresses_anything_but_its_object(reach, proxy, space, name):
    async with reach(proxy) as kube:
        with pytest.raises(ApiError, match="not a valid name"):
            await kube.delete(CONFIG_MAPS, name, space)
    assert proxy.requests == []


async def test_lists_come_in_pages_with_their_kind_filled_in(reach, space):
    async with reach() as kube:
        await fill(kube, SECRETS, space, "abcde")
        pages = [page async for page in kube.pages(SECRETS, space, limit=2)]
        [bare] = await kube.list(SECRETS, space, fields="metadata.name=c", metadata_only=True)
    assert [(len(page.items), page.remaining) for page in pages] == [(2, 3), (2, 1), (1, 0)]
    assert (bare["kind"], bare["apiVersion"], "type" in bare) == ("Secret", "v1", False)


async def test_rights_are_reported_and_enforced(reach, limited_user, unique):
    async with reach(KubeconfigAccess("east", (limited_user([unique]),))) as kube:
        assert await kube.allowed("create", SECRETS, unique)
        assert not await kube.allowed("create", NAMESPACES, unique)
        with pytest.raises(ApiError) as raised:
            await kube.list(SECRETS)
    assert raised.value.failure.reason == Reason.FORBIDDEN


async def test_a_pod_log_is_read(reach, east, unique, eventually):
    east.create_namespace(unique)
    spec = {"containers": [{"name": "app", "image": "crash:1"}]}
    east.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec}, unique)
    eventually(
        lambda: east.get("Pod", "p", unique)["status"]["containerStatuses"][0]["restartCount"]
    )
    async with reach() as kube:
        log = await kube.pod_log(unique, "p", "app", previous=True, tail=1)
    assert log.splitlines() == east.logs("p", unique, previous="true").splitlines()[-1:] != []


async def test_a_watch_streams_large_objects_takes_no_slot_and_ends(reach, space):
    async with reach(requests=1, watch=3) as kube:
        start = (await kube.create(SECRETS, named("a", SECRETS), space))["metadata"]
        async with kube.watch(SECRETS, space, resource_version=start["resourceVersion"]) as stream:
            await kube.patch(SECRETS, "a", space, {"data": {"k": "AAAA" * 200_000}})
            await kube.delete(SECRETS, "a", space)
            seen = [type_ async for type_, _ in stream if type_ != "BOOKMARK"]
    assert seen == ["MODIFIED", "DELETED"]


async def test_a_watch_from_long_ago_has_expired(reach, proxy):
    event = '{"type": "ERROR", "object": {"code": 410, "message": "too old"}}\n'
    proxy.inject(Reply(200, text=event))
    async with reach(proxy) as kube, kube.watch(SECRETS, resource_version="1") as stream:
        with pytest.raises(ApiError, check=lambda error: error.status == 410):
            await anext(stream)


async def test_discovery_falls_back_and_outlives_a_broken_extension(reach, proxy):
    def built_in(discovery):
        groups = ("", "apps", "autoscaling", "batch")
        return {resource for resource in discovery.resources if resource.group in groups}

    async with reach(proxy) as kube:
        aggregated = await kube.discover()
        assert proxy.count() == 2
        proxy.inject(Reply(503), path="/apis/batch/", times=None)
        proxy.inject(Reword({"Accept": "application/json"}), times=None)
        legacy = await kube.discover()
    assert aggregated.exact("v1", "Namespace") == NAMESPACES
    assert {resource.group for resource in built_in(aggregated) ^ built_in(legacy)} == {"batch"}
    for discovery in (aggregated, legacy):
        assert discovery.preferred("autoscaling", "HorizontalPodAutoscaler").version == "v2"


async def test_many_objects_of_a_kind_take_one_list_and_a_few_take_gets(reach, proxy, space):
    names = [f"m{number}" for number in range(10)]
    maps = [(CONFIG_MAPS, CONFIG_MAPS.ref(name, space)) for name in [*names[:8], "absent"]]
    others = [(NAMESPACES, NAMESPACES.ref(space))]
    unserved = [(UNSERVED, UNSERVED.ref(name, space)) for name in names]
    async with reach(proxy) as kube:
        await fill(kube, CONFIG_MAPS, space, names)
        found = await read_many(kube, maps + others + unserved, metadata_only=False)
    assert set(found.objects) == {ref for _, ref in maps[:8] + others}
    assert not any("managedFields" in live["metadata"] for live in found.objects.values())
    assert (proxy.count("GET", "/configmaps"), proxy.count("GET", "/namespaces?")) == (1, 0)


async def test_a_crowded_cluster_is_not_paged_through_for_a_few(reach, proxy, space):
    wanted = [CONFIG_MAPS.ref(f"z{number}", space) for number in range(3)]
    absent = CONFIG_MAPS.ref("z", f"{space}-absent")
    async with reach(proxy) as kube:
        await fill(kube, CONFIG_MAPS, space, [f"{a}{n}" for a in "abcdez" for n in range(10)])
        refs = [(CONFIG_MAPS, ref) for ref in (*wanted, absent)]
        found = await read_many(kube, refs, metadata_only=False)
    assert set(found.objects) == set(wanted)
    assert (proxy.count("GET", "/configmaps?"), proxy.count("GET", "/configmaps/")) == (1, 4)


async def test_secret_bodies_are_never_listed(reach, proxy, space):
    wanted = [(SECRETS, SECRETS.ref(name, space)) for name in "abcdef"]
    async with reach(proxy) as kube:
        await fill(kube, SECRETS, space, "abcdef")
        for metadata_only in (False, True):
            assert len((await read_many(kube, wanted, metadata_only=metadata_only)).objects) == 6
    [listing] = [seen for seen in proxy.requests if seen.matches("GET", "/secrets?")]
    assert "PartialObjectMetadataList" in listing.headers["Accept"]


async def test_what_may_not_be_listed_is_read_where_rights_allow(reach, limited_user, unique):
    mine = {CONFIG_MAPS.ref(name, unique) for name in "abcd"}
    theirs = {CONFIG_MAPS.ref(name, "default") for name in "abcd"}
    async with reach(KubeconfigAccess("east", (limited_user([unique]),))) as kube:
        await fill(kube, CONFIG_MAPS, unique, "abcd")
        found = await read_many(kube, [(CONFIG_MAPS, r) for r in mine | theirs], metadata_only=True)
    assert (set(found.objects), found.forbidden) == (mine, theirs)


async def test_a_refusal_keeps_the_servers_reason_and_causes(reach, space):
    async with reach() as kube:
        await kube.create(CONFIG_MAPS, named("a", immutable=True), space)
        with pytest.raises(ApiError) as raised:
            await kube.patch(CONFIG_MAPS, "a", space, {"data": {"k": "1"}})
    status = raised.value.api_status
    assert (status.code, status.reason) == (422, "Invalid")
    assert (status.kind, status.name) == ("ConfigMap", "a")
    assert [(each.type, each.field) for each in status.causes] == [("FieldValueForbidden", "data")]
    assert status.causes[0].message in raised.value.message
