import json
import os
from functools import reduce
from operator import getitem
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fleetdeploy.inventory.source import read
from fleetdeploy.migrate import draft, stack_draft
from fleetdeploy.migrate.existing import Notes, Release, ValuesFile
from fleetdeploy.objects.helm_yaml import load, merge, merged_values

GIVEN = draft.Given(name="shop")


def release(address, *needs, values=None, version="1.0.0", chart=None, bears=None, **more):
    context, namespace, name = address.split("/")
    needs = tuple(tuple(each.split("/")) for each in needs)
    more |= {"inventory": bears, "chart": {"name": chart or "acme/c"}, "needs": needs}
    return Release(context, namespace, name, "c", version, values or {}, **more)


def written(*releases):
    notes = Notes()
    return load(stack_draft.from_releases(GIVEN, releases, notes)[0]), notes


def everywhere(name, places):
    return [release(f"{place}/{name}") for place in places.split()]


@st.composite
def stacks(draw):
    places = [f"{c}/{n}" for c in ("eu", "us", "no name") for n in ("a", "b", "c", "d", "e", "sys")]
    leaves = st.sampled_from([1, 1, 1, True, None, "no", "${{ x }}", "NS.org", "$NS", ["NS"], {}])
    keys = st.sampled_from(["x", "y", "password"])
    mappings = st.dictionaries(keys, leaves | st.dictionaries(keys, leaves))
    releases = {}
    for name in draw(
        st.lists(st.sampled_from(["db", "db-NS", "NS", "app"]), min_size=1, unique=True)
    ):
        usual = draw(mappings)
        for place in draw(st.lists(st.sampled_from(places), min_size=1, max_size=9, unique=True)):
            namespace = place.partition("/")[2]
            values = json.dumps(draw(st.just(usual) | st.just(usual) | mappings))
            address = f"{place}/{name.replace('NS', namespace)}"
            releases[address] = release(
                address,
                *draw(st.lists(st.sampled_from([f"{place}/db", f"{place}/app", "eu/sys/db"]))),
                values=json.loads(values.replace("NS", namespace)),
                version=draw(st.sampled_from(["1.10", "1.10", "2.0.0", ""])),
                chart=draw(st.sampled_from(["acme/c", "acme/c", "acme/d"])),
                settings=draw(st.sampled_from([{}, {"rollout": {"timeout": "9s"}}])),
            )
    return list(releases.values())


@pytest.mark.extended
@settings(max_examples=80, suppress_health_check=list(HealthCheck))
@given(stacks())
def test_each_release_is_one_target_with_the_same_inputs_and_no_need_is_lost(tmp_path, releases):
    notes = Notes()
    text, owed = stack_draft.from_releases(GIVEN, releases, notes)
    if any(each.is_number for each in owed):
        return  # It comes back as text.
    (path := tmp_path / "inventory.yaml").write_text(text)
    held = {each.variable: reduce(getitem, each.path, each.holder.values) for each in owed}
    with patch.dict(os.environ, held):
        inventory = read(path).inventory()
    contexts = {cluster.name: cluster.access.context for cluster in inventory.clusters}
    targets = {(contexts[t.cluster], t.namespace, t.release): t for t in inventory.targets}
    assert sorted(targets) == sorted(each.address for each in releases)
    for each in releases:
        target = targets[each.address]
        merged = merged_values(layer.content for layer in target.values)
        assert json.dumps(merged, sort_keys=True) == json.dumps(each.values, sort_keys=True)
        assert (target.chart_version or target.chart.version or "") == each.chart_version
        assert target.chart.location == each.chart["name"]
        assert (target.timeout == 9) == bool(each.settings)
        if not all(need in targets and targets[need].id in target.needs for need in each.needs):
            assert any(str(each) in gap for gap in notes.gaps)


NESTED = st.recursive(
    st.sampled_from([1, 1, 2, None]), lambda inner: st.dictionaries(st.sampled_from("ab"), inner)
)
VALUES = st.dictionaries(st.sampled_from("ab"), NESTED)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.lists(VALUES, min_size=3, max_size=3), VALUES, st.data())
def test_files_stay_files_and_values_keep_their_order(tmp_path, contents, usual, data):
    files = [ValuesFile(f"./{number}.yaml", content) for number, content in enumerate(contents)]
    for file in files:
        (tmp_path / file.entry).write_text(json.dumps(file.content))
    releases = [
        release(
            f"{place}/db",
            values=data.draw(st.just(usual) | st.just(usual) | VALUES),
            files=tuple(data.draw(st.lists(st.sampled_from(files), max_size=3))),
        )
        for place in ("eu/a", "eu/b", "us/a", "us/b")
    ]
    path = tmp_path / "inventory.yaml"
    path.write_text(stack_draft.from_releases(GIVEN, releases, Notes())[0])

    for source, target in zip(releases, read(path).inventory().targets, strict=True):
        layers = [*(file.content for file in source.files), source.values]
        assert merged_values(layer.content for layer in target.values) == reduce(merge, layers)


def test_a_default_is_written_once_though_a_tenant_s_file_replaces_it():
    base, large = ValuesFile("base.yaml", {"a": 1}), ValuesFile("large.yaml", {"size": 9})
    document, _ = written(
        release("eu/a/db", values={"size": 1}, files=(base,)),
        release("eu/b/db", files=(base, large)),
    )
    db = document["releases"]["db"]
    assert (db["valuesFiles"], db["values"]) == (["base.yaml"], {"size": 1})
    own = {"name": "b", "releases": {"db": {"valuesFiles": ["large.yaml"]}}}
    assert document["clusters"][0]["namespaces"] == ["a", own]


@pytest.mark.parametrize("chart", ["acme/gitops", "acme/issuer"])
def test_add_ons_that_are_named_after_their_namespaces_stay_apart(chart):
    document, notes = written(
        release("eu/cd/cd", chart=chart),
        release("eu/certs/certs", chart="acme/issuer"),
        release("eu/shop/web", "eu/certs/certs"),
    )
    assert list(document["releases"]) == ["cd", "certs", "web"]
    assert (document["releases"]["web"]["needs"], notes.gaps) == (["certs"], [])


def test_only_releases_of_one_chart_share_a_key_by_the_pattern_of_their_names():
    charts = {"a": "acme/web", "b": "acme/web", "cd": "acme/gitops"}
    document, _ = written(*(release(f"eu/{n}/{n}", chart=chart) for n, chart in charts.items()))
    assert [key["chart"]["name"] for key in document["releases"].values()] == [
        "acme/web",
        "acme/gitops",
    ]


def test_what_repeats_is_written_once():
    slow = {"rollout": {"timeout": "10m"}}
    releases = [release("eu/sys/operator", settings=slow, labels={"env": "prod"})]
    for tenant, size in (("acme", 1), ("globex", 2)):
        values = {"host": f"{tenant}.example.org", "tls": True, "size": size}
        more = {"values": values, "settings": slow, "labels": {"env": "prod", "size": str(size)}}
        releases.append(release(f"eu/{tenant}/db-{tenant}", "eu/sys/operator", **more))
    chart = {"name": "acme/c", "version": "1.0.0"}
    assert written(*releases)[0] == {
        "name": "shop",
        **slow,
        "releases": {
            "operator": {"chart": chart, "per": "cluster", "namespace": "sys"},
            "db": {
                "chart": chart,
                "release": "db-${{ namespace }}",
                "needs": ["operator"],
                "values": {"host": "${{ namespace }}.example.org", "tls": True},
            },
        },
        "clusters": [
            {
                "name": "eu",
                "labels": {"env": "prod"},
                "namespaces": [
                    {
                        "name": n,
                        "labels": {"size": str(s)},
                        "releases": {"db": {"values": {"size": s}}},
                    }
                    for n, s in (("acme", 1), ("globex", 2))
                ],
            }
        ],
    }


@pytest.mark.parametrize(
    ("places", "selector"),
    [
        ("eu/a eu/b eu/c eu/d eu/e us/a us/b", None),
        ("eu/a us/a", "namespace=a"),
        ("eu/a eu/b us/a us/b", "namespace in (a,b)"),
        ("eu/a eu/b eu/c eu/d us/a us/b", "namespace!=e"),
        ("us/a us/b", "cluster=us"),
        ("eu/a", "cluster=eu,namespace=a"),
        ("eu/a us/b", "release/app"),
    ],
)
def test_a_key_that_does_not_go_everywhere_gets_a_selector(places, selector):
    all_places = everywhere("db", "eu/a eu/b eu/c eu/d eu/e us/a us/b")
    document, _ = written(*all_places, *everywhere("app", places))
    assert document["releases"]["app"].get("selector") == selector


@pytest.mark.parametrize(
    ("need", "reason"),
    [
        ("eu/b/db", "another tenant's"),
        ("us/a/db", "another cluster"),
        ("eu/a/gone", "not in the inventory"),
        ("eu/a/cache", "app also goes where cache does not"),
        ("eu/a/app", "cycle"),
    ],
)
def test_a_need_that_a_stack_cannot_hold_is_listed(need, reason):
    others = [*everywhere("db", "eu/a eu/b us/a"), release("eu/a/cache"), release("eu/b/app")]
    document, notes = written(release("eu/a/app", need), *others)
    assert "needs" not in document["releases"]["app"]
    (gap,) = notes.gaps
    assert gap.startswith("eu/a/app: ")
    assert reason in gap


def test_the_name_is_the_one_that_most_releases_bear():
    borne = zip("abcd", ["old", "old", "other", None], strict=True)
    document, notes = written(*(release(f"eu/{n}/db", bears=name) for n, name in borne))
    assert document["name"] == "old"
    assert notes.remarks == ["eu/c/db: it bears the name other, so the first run needs --adopt"]


def test_a_secret_of_one_key_is_also_found_in_the_values_of_another():
    db = release("eu/a/db", values={"password": "hunter22"})
    app = release("eu/a/app", values={"dsn": "web/hunter22"})
    text, owed = stack_draft.from_releases(GIVEN, [db, app], Notes())
    assert "hunter22" not in text
    assert [(o.variable, o.holder.name) for o in owed] == [
        ("DB_PASSWORD", "db"),
        ("APP_DSN", "app"),
    ]


@pytest.mark.parametrize(
    ("flags", "charts", "expected"),
    [
        ({}, "ab", {"name": "./charts/a"}),
        ({"chart": "oci://example.org/all/"}, "ab", {"name": "oci://example.org/all/a"}),
        ({"chart": "./mine"}, "aa", {"name": "./mine"}),
        ({"repo": "https://example.org"}, "ab", {"repo": "https://example.org", "name": "a"}),
    ],
)
def test_the_charts_of_installed_releases_are_where_the_user_says(flags, charts, expected):
    found = [
        Release("eu", "a", name, chart, "1.0.0", {})
        for name, chart in zip(("db", "app"), charts, strict=True)
    ]
    assert stack_draft.with_charts(draft.Given(**flags), found)[0].chart == expected


def test_a_release_s_secret_does_not_take_the_variable_of_a_repository_s_login():
    login = {"secrets": {"TEAM_PASSWORD": {"env": "TEAM_PASSWORD"}}}
    releases = [release("eu/a/team", values={"password": "hunter22"}, settings=login)]
    _, owed = stack_draft.from_releases(GIVEN, releases, Notes())
    assert [secret.variable for secret in owed] == ["TEAM_PASSWORD_2"]
