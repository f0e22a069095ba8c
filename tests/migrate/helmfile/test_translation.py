"""One release, as `helmfile build` prints it."""

import pytest

from fleetdeploy.migrate.helmfile.build import State, identity
from fleetdeploy.migrate.helmfile.releases import Environment, Translation
from tests.support.charts import write_file

REPOSITORIES = [
    {"name": "web", "url": "https://example.org/charts"},
    {"name": "registry", "url": "example.org/all", "oci": True, "plainHttp": True},
    {"name": "git", "url": "git+ssh://git@example.org/team/repo@charts"},
    {"name": "my-own", "url": "https://me:hunter2@example.org", "password": "ref+vault://a#b"},
]


@pytest.fixture
def translate(tmp_path):
    write_file(tmp_path / "old/chart/Chart.yaml", {"name": "chart"})
    write_file(tmp_path / "old/plain/kustomization.yaml", {})

    def translate(own, embedded=None, **state):
        own = {"name": "db", "chart": "./chart", **own}
        listed = {"repositories": REPOSITORIES, **state, "releases": [own]}
        contents = {identity(own): own | (embedded or {})}
        translation = Translation(
            tmp_path / "inventory.yaml", lambda c, n: (c or "now", n or "default"), bool
        )
        file = tmp_path / "old/helmfile.yaml"
        translation.add(Environment("prod"), [State(file, listed, contents)])
        found = translation.releases()
        return next(iter(found), None), translation

    return translate


@pytest.mark.parametrize(
    ("key", "entry", "expected"),
    [
        ("set", {"name": "a.b", "value": "3"}, {"a": {"b": 3}}),
        ("set", {"name": r"a\.b", "value": "TRUE"}, {"a.b": True}),
        ("set", {"name": "a[1].b", "value": "null"}, {"a": [None, {"b": None}]}),
        ("set", {"name": "a", "values": ["007", 1, "1.5", True]}, {"a": ["007", 1, "1.5", True]}),
        ("set", {"name": "a", "value": "x,{y}"}, {"a": "x,{y}"}),
        ("set", {"name": "a", "file": "chart/Chart.yaml"}, {"a": "name: chart\n"}),
        ("set", {"name": "a"}, {}),
        ("setString", {"name": "a", "value": "3"}, {"a": "3"}),
    ],
)
def test_set_is_read_as_helm_reads_it(translate, key, entry, expected):
    assert translate({key: [entry]})[0].values == expected


@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        ("chart", {"name": "./old/chart"}),
        ("web/db", {"repo": "https://example.org/charts", "name": "db"}),
        ("registry/db", {"repo": "oci://example.org/all", "name": "db", "plainHttp": True}),
        ("oci://example.org/db", {"name": "oci://example.org/db"}),
        ("oci://example.org/db@sha256:0a1b", {"name": "oci://example.org/db@sha256:0a1b"}),
        ("git/db", {"repo": "git+ssh://git@example.org/team/repo@charts", "name": "db"}),
        ("added/db", {"name": "added/db"}),
    ],
)
def test_a_chart_keeps_its_source(translate, chart, expected):
    assert translate({"chart": chart})[0].chart == expected


def test_a_repository_s_login_becomes_secrets(translate):
    release, _ = translate({"chart": "my-own/db"})
    assert release.chart["repo"] == "https://example.org"
    assert release.chart["password"] == "${{ secrets.MY_OWN_PASSWORD }}"
    assert release.settings["secrets"] == {
        "MY_OWN_USERNAME": {"env": "MY_OWN_USERNAME"},
        "MY_OWN_PASSWORD": {"command": ["vals", "get", "ref+vault://a#b"]},
    }


def test_a_release_s_own_settings_win_over_the_defaults(translate):
    defaults = {"timeout": 600, "createNamespace": False, "historyMax": 3, "kubeContext": "eu"}
    own = {"timeout": 90, "historyMax": 10, "wait": False, "atomic": False, "needs": ["a:b/c/n/x"]}
    release, _ = translate(own, helmDefaults=defaults)
    assert release.address == ("eu", "default", "db")
    assert release.needs == (("a:b/c", "n", "x"),)
    assert {key: value for key, value in release.settings.items() if value} == {
        "helm": {"createNamespace": False},
        "health": {"wait": False},
        "rollout": {"timeout": "90s", "onFailure": "keep"},
    }


@pytest.mark.parametrize(
    ("own", "kept", "note"),
    [
        ({"hooks": [{"command": "true"}]}, True, "`hooks` is not carried over"),
        ({"jsonPatches": [{}]}, True, "`jsonPatches` is not carried over"),
        ({"strategicMergePatches": ["p.yaml.gotmpl"]}, True, "not a plain file"),
        ({"strategicMergePatches": [{"kind": "Secret", "data": {"a": "b"}}]}, True, "a secret"),
        ({"jsonPatches": [{"target": {"kind": "A", "name": "a.*"}, "patch": [{}]}]}, True, "plain"),
        ({"postRenderer": "absent"}, True, "no program or Helm plugin"),
        ({"keyOfTomorrow": 1}, True, "`keyOfTomorrow` is not carried over"),
        ({"set": [{"name": "a", "value": "1000000"}]}, True, "1e+06"),
        ({"chart": "./plain"}, False, "kustomize"),
        ({"chart": "./absent"}, False, "its chart is missing"),
        ({"chart": "git::https://example.org/a.git@db"}, False, "only helmfile reads"),
        ({"secrets": [{"a": "ENC[x]"}]}, False, "not a plain file"),
        ({"namespace": "Blue"}, False, "not valid"),
    ],
)
def test_what_does_not_fit_is_listed(translate, own, kept, note):
    release, translation = translate(own)
    assert bool(release) == kept
    (gap,) = translation.notes.gaps
    assert note in gap


@pytest.mark.parametrize("own", [{"installed": False}, {"condition": "db.enabled"}])
def test_a_release_that_is_switched_off_is_left_out_with_a_remark(translate, own):
    release, translation = translate(own, renderedvalues={"db": {"enabled": False}})
    assert (release, translation.notes.gaps) == (None, [])
    assert "left out" in translation.notes.remarks[0]


def test_set_changes_one_item_of_a_file_s_list(translate, tmp_path):
    write_file(tmp_path / "old/v.yaml", {"disks": [{"class": "fast"}], "other": 1})
    own = {"values": ["v.yaml"], "set": [{"name": "disks[0].size", "value": "2"}]}
    release, _ = translate(own, {"values": [{}]})
    assert [file.entry for file in release.files] == ["./old/v.yaml"]
    assert release.values == {"disks": [{"class": "fast", "size": 2}]}


def test_files_are_inlined_where_no_order_of_layers_gives_the_same_values(translate, tmp_path):
    write_file(tmp_path / "old/v.yaml", {"a": {"x": 1}})
    own = {"values": ["v.yaml", {"a": None}, {"a": {"z": 1}}]}
    release, _ = translate(own, {"values": [{}, {}, {}]})
    assert (release.files, release.values) == ((), {"a": {"z": 1}})


def test_patches_are_carried_over(translate, tmp_path):
    write_file(tmp_path / "old/p.yaml", "kind: Service\nmetadata: {name: db, labels: {a: b}}\n")
    operations = [{"op": "add", "path": "/spec/replicas", "value": 2}]
    target = {"group": "apps", "version": "v1", "kind": "Deployment", "name": "db"}
    own = {
        "strategicMergePatches": ["p.yaml"],
        "jsonPatches": [{"target": target, "patch": operations}],
    }
    assert translate(own)[0].settings["patches"] == [
        {"target": {"kind": "Deployment", "name": "db"}, "patch": operations},
        {
            "target": {"kind": "Service", "name": "db"},
            "patch": {"metadata": {"labels": {"a": "b"}}},
        },
    ]


def test_a_secrets_file_wins_over_values_and_loses_to_set(translate, tmp_path):
    write_file(tmp_path / "old/s.yaml", "")
    own = {"values": [{"db": {"a": 1, "b": 1, "c": 1}}], "secrets": ["s.yaml"]}
    encrypted = {"secrets": [{"db": {"a": "ENC[x]", "b": "ENC[y]"}, "sops": {}}]}
    release, _ = translate(own | {"set": [{"name": "db.b", "value": "2"}]}, encrypted)
    (file,) = release.files
    assert file.entry == {"command": ["sops", "--decrypt", "./old/s.yaml"]}
    assert release.values == {"db": {"b": 2, "c": 1}}


@pytest.mark.parametrize(
    ("name", "source", "resolved", "secrets"),
    [
        ("v.yaml", "{a: plain, y: 'ref+vault://a'}", {"a": "plain", "y": "got"}, {"got"}),
        ("v.yaml.gotmpl", "a: {{ .Values.pin }}-x", {"a": "got-x"}, {"got-x"}),
        ("v.yaml.gotmpl", "a: {{ .Values.region }}-x", {"a": "europe-x"}, set()),
        ("git::https://example.org/a.git@v.yaml", None, {"a": "got"}, {"got"}),
    ],
)
def test_what_a_file_may_have_fetched_is_known(
    translate, tmp_path, name, source, resolved, secrets
):
    if source:
        write_file(tmp_path / "old" / name, source)
    rendered = {"region": "europe", "pin": "ref+vault://a"}
    _, translation = translate({"values": [name]}, {"values": [resolved]}, renderedvalues=rendered)
    assert translation.secrets == secrets


def test_the_environment_s_secrets_are_known(translate):
    environments = {"prod": {"values": [{"region": "europe"}], "secrets": ["s.yaml"]}}
    rendered = {"region": "europe", "licence": "decrypted"}
    _, translation = translate({}, environments=environments, renderedvalues=rendered)
    assert translation.secrets == {"decrypted"}


@pytest.mark.parametrize(
    "login",
    ["me:hun#ter2", "me:hun?ter2", "me:hun/ter2", "hun#ter2", "me:h@un/ter2", "me:h@un#ter2"],
)
def test_a_password_that_is_not_encoded_does_not_reach_the_draft(translate, login):
    repositories = [{"name": "web", "url": f"https://{login}@example.org"}]
    release, translation = translate({"chart": "web/db"}, repositories=repositories)
    (gap,) = translation.notes.gaps
    assert (release, "may hold a password" in gap, "ter2" in gap) == (None, True, False)
