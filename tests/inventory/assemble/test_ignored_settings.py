import pytest

VERSIONED = "chart: {name: repo/web, version: 2.0.0}\n"


def in_blue(layer, cluster=""):
    return f"clusters: [{{name: east, {cluster} namespaces: [{{name: blue, {layer}}}]}}]\n"


@pytest.fixture(autouse=True)
def no_helm_named(monkeypatch):
    monkeypatch.delenv("FLEETDEPLOY_HELM", raising=False)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (VERSIONED + "chartVersion: 1.0.0", "`chart.version` applies to no target"),
        (VERSIONED + in_blue("chartVersion: 1.0.0"), "`chart.version` applies to no target"),
        (
            "chart: repo/${{ vars.app }}\nvars: {app: web}\n" + in_blue("vars: {app: db}"),
            "`chart` is the same for all targets, so `vars.app` of line 3",
        ),
        (
            "helm: {postRenderer: '${{ vars.a }}'}\nvars: {a: x}\n" + in_blue("vars: {a: y}"),
            "`helm` is the same for all targets",
        ),
        (
            "vars: {a: x}\n" + in_blue("vars: {a: y}", "context: '${{ vars.a }}',"),
            "a cluster is read once",
        ),
        (
            "vars: {size: 1}\nvalues: {a: '${{ vars.size }}'}\n" + in_blue("vars: {sise: 2}"),
            "no expression reads `vars.sise`. Did you mean `size`?",
        ),
        ("namespaces: [red]", "the top level's namespaces are not used"),
        ("helm: {noHooks: true}\nrollout: {hooks: after-ready}", "`rollout.hooks` has no effect"),
        ("chart: {name: web.tgz, username: reader}", "a local chart needs no login"),
    ],
)
def test_a_setting_that_has_no_effect_is_named(files, text, told):
    files.write("web.tgz", b"")
    [warning] = files.load(text).warnings
    assert told in warning


def test_a_helm_that_the_environment_replaces_is_named(files, monkeypatch):
    monkeypatch.setenv("FLEETDEPLOY_HELM", "helm4")
    [warning] = files.load("helm: {binary: helm3}").warnings
    assert "FLEETDEPLOY_HELM" in warning


def test_pinning_some_targets_is_no_mistake(files):
    clusters = "clusters: [{name: east, namespaces: [blue, {name: red, chartVersion: 1.0.0}]}]"
    assert files.load(VERSIONED + clusters).warnings == ()


def test_preflight_can_be_set_in_any_layer(files):
    text = "rollout: {preflight: warn}\n"
    text += "clusters: [{name: east, namespaces: [a, {name: b, rollout: {preflight: block}}]}]"
    assert [target.preflight for target in files.load(text).targets] == ["warn", "block"]
