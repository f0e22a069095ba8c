"""Labels from the columns of a list, and from live namespaces."""

import pytest

from fleetdeploy.inventory import waves
from fleetdeploy.inventory.requirements import read_requirements
from fleetdeploy.inventory.resolve.demand import Demand
from fleetdeploy.inventory.selection import could_match, select
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.options import Selection

LISTED = """
    namespacesFrom: {file: tenants.csv, labels: [plan, ring]}
    clusters: [{name: east, labels: {ring: late}}]
"""
LIVE = """
    namespacesFrom: {selector: tenant, labels: [ring]}
    namespaces: [{name: own, labels: {tier: gold}}]
    clusters: [{name: east, labels: {env: prod, ring: late}}]
"""


def test_columns_serve_selectors_overrides_and_waves(files):
    files.write("tenants.csv", "Namespace,Plan,Ring,Seats\na,gold,1,5\nb,free,,7\n")
    text = f"""{LISTED}
    overrides: [{{selector: plan=gold, values: {{plan: "${{{{ vars.plan }}}}"}}}}]
    rollout: {{waves: [{{name: first, selector: ring=1}}]}}
    """
    inventory = files.load(text)
    assert [target.labels for target in inventory.targets] == [
        {"cluster": "east", "namespace": "a", "plan": "gold", "ring": "1"},
        {"cluster": "east", "namespace": "b", "plan": "free", "ring": "late"},
    ]
    assert waves.assign(inventory.targets, inventory.rollout.waves)[0].targets == ("east/a",)
    assert files.values(text) == {"east/a": {"plan": "gold"}, "east/b": {}}


def test_each_cell_that_is_no_label_is_named_with_its_line(files):
    files.write("tenants.csv", "namespace,plan,ring\na,Gold Plan,1\nb,free,1\nc,free,ä\n")
    assert [(p.file, p.line, p.cause) for p in files.problems(LISTED)] == [
        ("tenants.csv", 2, "plan: `Gold Plan` is not a valid label value"),
        ("tenants.csv", 4, "ring: `ä` is not a valid label value"),
    ]


def test_an_invisible_character_in_a_cell_is_spelled_out(files):
    files.write("tenants.csv", "namespace,plan,ring\na,gold\u200b,1\n")
    (problem,) = files.problems(LISTED)
    assert problem.cause == "plan: `gold<U+200B>` is not a valid label value"


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.csv", "namespace,plan,rings\na,b,c"), ("t.json", '{"a": {"plan": "b", "rings": 1}}')],
)
def test_a_label_needs_its_column(files, name, content):
    files.write(name, content)
    problem = files.problem(LISTED.replace("tenants.csv", name))
    assert (problem.line, problem.hint) == (1, "Did you mean `rings`?")


def test_a_label_from_a_list_cannot_lead_to_a_file_elsewhere(files):
    files.write("tenants.csv", "namespace,plan,ring\na,../secret,1\n")
    problem = files.problem(LISTED + '    valuesFiles: ["${{ labels.plan }}.yaml"]')
    assert "not a valid word" in problem.cause


def test_live_namespaces_give_only_the_labels_that_are_named(files):
    live = {"own": {"ring": "1", "tier": "x"}, "new": {"ring": "2", "env": "dev"}, "bare": {}}
    targets = files.source(LIVE).inventory({"east": live}).targets
    assert [
        [t.labels.get(key) for key in ("namespace", "ring", "env", "tier")] for t in targets
    ] == [
        ["own", "1", "prod", "gold"],
        ["bare", "late", "prod", None],
        ["new", "2", "prod", None],
    ]


@pytest.mark.parametrize("selector", ["ring=1", "tier=gold", "env=prod,ring!=late"])
def test_a_cluster_is_asked_if_its_live_labels_may_match(files, selector):
    ((cluster, _),) = files.source(LIVE, Demand(Selection(selector))).live_queries
    assert could_match(cluster.possible_labels, selector)


@pytest.mark.parametrize("selection", [Selection("env=dev,ring=1"), Selection(globs=("west/*",))])
def test_a_selection_that_fits_no_cluster_matches_no_target(files, selection):
    source = files.source(LIVE, Demand(selection))
    assert not source.live_queries
    with pytest.raises(InputError, match="no target matches"):
        select(source.inventory().targets, selection)


def test_an_export_has_the_files_that_live_namespaces_may_select(files):
    for name in ("1", "2", "shop", "high"):
        files.write(f"{name}.yaml", "a: 1")
    files.source(f"""{LIVE}
    overrides:
      - {{selector: "ring in (1,2)", valuesFiles: ["${{{{ labels.ring }}}}.yaml"]}}
      - {{selector: namespace=shop, valuesFiles: [shop.yaml]}}
      - {{selector: ring>5, valuesFiles: [high.yaml]}}
      - {{selector: env=dev, valuesFiles: [missing.yaml]}}
    """)
    found = read_requirements(files.path)[1].files
    assert found.keys() >= {"1.yaml", "2.yaml", "high.yaml", "shop.yaml"}


def test_values_that_differ_only_in_case_draw_a_warning(files):
    files.write("tenants.csv", "namespace,plan,ring\na,gold,1\nb,Gold,1\nc,Gold,1\n")
    assert files.load(LISTED).warnings == (
        "tenants.csv:3: to a selector, plan=Gold is not the plan=gold of line 2.",
    )
