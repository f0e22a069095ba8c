import pytest

from fleetdeploy.inventory.selection import select
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.fleet import HelmOptions, ObjectPattern
from fleetdeploy.model.options import Selection

STACK = """\
name: tenants
helm: {historyMax: 3}
shared: [{kind: ClusterRole}]
vars: {size: 1}
releases:
  operator: {chart: repo/operator, per: cluster, namespace: system, helm: {noHooks: true}}
  db:
    chart: repo/db
    chartVersion: 1.0.0
    needs: [operator]
    values: {size: "${{ vars.size }}", from: release}
    shared: [{kind: PriorityClass}]
  app: {chart: repo/app, needs: [db], selector: plan!=storage, hooks: after-ready}
overrides:
  - {selector: plan=storage, vars: {size: 9}, releases: {db: {chart: repo/big-db}}}
clusters:
  - name: east
    releases: {db: {values: {from: cluster}}}
    namespaces:
      - {name: a, releases: {db: {values: {from: namespace}}, app: {release: shop}}}
      - {name: b, labels: {plan: storage}}
"""


@pytest.fixture
def targets(files):
    return {target.id: target for target in files.load(STACK).targets}


def test_each_place_gets_its_releases_with_their_needs(targets):
    assert {name: target.needs for name, target in targets.items()} == {
        "east/system:operator": (),
        "east/a:db": ("east/system:operator",),
        "east/a:app": ("east/a:db",),
        "east/b:db": ("east/system:operator",),
    }
    assert [target.release for target in targets.values()] == ["operator", "db", "shop", "db"]


def test_later_layers_reach_one_release(files):
    values = files.values(STACK)
    assert values["east/a:db"] == {"size": 1, "from": "namespace"}
    assert values["east/b:db"] == {"size": 9, "from": "cluster"}
    assert values["east/a:app"] == {}


def test_another_chart_does_not_inherit_the_version_of_the_first(targets):
    charts = [targets[name].versioned_chart for name in ("east/a:db", "east/b:db")]
    assert [(c.location, c.version) for c in charts] == [
        ("repo/db", "1.0.0"),
        ("repo/big-db", None),
    ]


def test_the_options_of_one_release_leave_the_others_alone(targets):
    operator, db, app = (targets[f"east/{x}"] for x in ("system:operator", "a:db", "a:app"))
    assert operator.helm == HelmOptions(history_max=3, no_hooks=True)
    assert db.helm == HelmOptions(history_max=3)
    assert db.shared == (ObjectPattern("ClusterRole"), ObjectPattern("PriorityClass"))
    assert app.shared == (ObjectPattern("ClusterRole"),)
    assert (db.hooks, app.hooks) == ("immediate", "after-ready")


def test_a_stack_for_whole_clusters_needs_no_namespaces(files):
    text = "name: a\nreleases: {x: {chart: r/x, per: cluster, namespace: n}}\nclusters: [east]"
    assert [target.id for target in files.load(text).targets] == ["east/n:x"]


@pytest.mark.parametrize(
    ("selection", "ids"),
    [
        (Selection(globs=("east/a",)), ["east/a:db", "east/a:app"]),
        (Selection(globs=("*:db",)), ["east/a:db", "east/b:db"]),
        (Selection(releases=("app", "operator")), ["east/system:operator", "east/a:app"]),
        (Selection("plan=storage", releases=("db",)), ["east/b:db"]),
    ],
)
def test_a_selection_takes_ids_places_and_keys(targets, selection, ids):
    assert [target.id for target in select(list(targets.values()), selection)] == ids


@pytest.mark.parametrize(
    ("selection", "said"),
    [
        (Selection(releases=("ap",)), "Did you mean `app`"),
        (Selection(globs=("east/b",), releases=("app",)), "both --target and --release"),
    ],
)
def test_a_selection_of_nothing_is_an_error(targets, selection, said):
    with pytest.raises(InputError, match=said):
        select(list(targets.values()), selection)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("name: tenants\n", "", "needs a `name`"),
        ("vars: {size: 1}", "vars: {size: 1}\nchart: repo/web", "do not go together"),
        ("vars: {size: 1}", "vars: {size: 1}\nvalues: {a: 1}", "`values` belongs to one release"),
        ("name: b, ", "name: b, chartVersion: 2.0.0, ", "`chartVersion` belongs to one release"),
        ("needs: [db]", "needs: [dbs]", "there is no release `dbs`"),
        ("needs: [operator]", "needs: [db]", "cycle: db needs db"),
        ("app: {release: shop}", "apps: {release: shop}", "there is no release `apps`"),
        ("app: {release: shop}", "operator: {release: x}", "no namespace can set it"),
        ("app: {release: shop}", "app: {release: db}", "both have the release name db"),
        (
            "needs: [operator]",
            "selector: plan=storage",
            "`db`, which does not go there (for east/a)",
        ),
        (", namespace: system", "", "`per: cluster` needs a `namespace`"),
        ("per: cluster, ", "", "only a release for the whole cluster"),
        ("noHooks: true", "driver: configmap", "`helm.driver` is the same for all releases"),
        ("{chart: repo/app, ", "{", "`chart` is missing"),
    ],
)
def test_a_mistake_is_named_once_with_its_line(files, old, new, said):
    problem = files.problem(STACK.replace(old, new))
    assert said in problem.cause
    assert problem.line and problem.hint


@pytest.mark.parametrize(
    "wrong", ["per: clustre, namespace: ops", "per: cluster, namespace: Ops", "selector: 'a b'"]
)
def test_a_mistake_in_where_a_release_goes_brings_no_others(files, wrong):
    files.problem(f"""
        name: s
        releases:
          db: {{chart: repo/db, {wrong}, values: {{a: "${{{{ labels.only }}}}"}}}}
          app: {{chart: repo/app, needs: [db]}}
    """)


def test_settings_for_a_release_that_does_not_go_there_get_a_warning(files):
    (warning,) = files.load("""
        name: s
        releases: {db: {chart: repo/db, selector: namespace=a}, app: {chart: repo/app}}
        clusters: [{name: east, namespaces: [a, {name: b, releases: {db: {values: {a: 1}}}}]}]
    """).warnings
    assert warning.startswith("fleet.yaml:3: `releases.db` has no effect")


def test_a_release_is_checked_before_live_namespaces_are_known_but_only_where_it_goes(files):
    problem = files.problem("""
        name: s
        releases:
          db: {chart: ./missing}
          app: {chart: repo/app, selector: env=prod, valuesFiles: [{command: [false]}]}
        clusters: [{name: east, namespacesFrom: {selector: team=a}}]
    """)
    assert "there is no chart" in problem.cause


def test_a_list_of_tenants_cannot_lead_a_chart_out_of_its_folder(files):
    files.write("list.csv", "namespace,chart\nblue,../../other")
    problem = files.problem("""
        name: s
        releases: {app: {chart: "charts/${{ vars.chart }}"}}
        clusters: [{name: east, namespacesFrom: {file: list.csv}}]
    """)
    assert "without `..`" in problem.hint
