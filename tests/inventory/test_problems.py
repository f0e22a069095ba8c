import pytest

IN_EAST = "namespaces: [a]\nclusters: [{name: east, %s}]"


@pytest.mark.parametrize(
    ("text", "cause", "hint"),
    [
        (IN_EAST % "contxt: x", "unknown key `contxt`", "`context`"),
        ("zzz: 1", "unknown key `zzz`", "stateNamespace"),
        ("line: 1", "unknown key `line`", ""),
        ("name: a\nname: b", "duplicate key `name`", "line 1"),
        ("values:\n  a: 1\n  a: 2", "duplicate key `a`", "line 2"),
        ("newThing: 1\nformatVersion: 2", "formatVersion `2`", "Upgrade"),
        ("namespaces: [Blue]", "not a valid namespace", "lower-case"),
        ("namespaces: blue", "expected a list", "dash"),
        ("namespaces:", "has no value", "[]"),
        ("release: --set=a", "not a valid release name", "lower-case"),
        ("release: ${{ namespace }}" + "x" * 50, "54 characters", "53"),
        ("chartVersion: --devel", "not a valid chart version", "range"),
        ("chart: {repo: 'https://h', name: --help}", "not a valid chart name", "repository"),
        ("chart: {repo: h.example.org, name: web}", "not a valid URL", "https://"),
        ("chart: {name: 'oci://h/web:1', version: 2}", "differs from the tag", "only one"),
        ("chart: {name: a/b, caFile: nope.pem}", "cannot read `nope.pem`", "relative"),
        ("chart: {name: a/b, certFile: x}", "go together", "both"),
        ("chart: --help", "there is no chart", "alias/name"),
        ("chart: .", "has no Chart.yaml", "own folder"),
        ("clusters: [{name: a/../b, namespaces: [a]}]", "not a valid cluster name", "context"),
        ("clusters: [east]", "has no namespaces", "namespacesFrom"),
        ("clusters: []", "no targets", "at least one"),
        ("namespaces: [a]\nclusters: [east, east]", "listed twice", "line 2"),
        ("clusters: [{name: a, namespaces: [b, b]}]", "listed twice", "fleet.yaml:1"),
        (IN_EAST % "context: x, inCluster: true", "different ways", "kubeconfig"),
        (IN_EAST % "token: abc", "`server` is missing", "URL"),
        (IN_EAST % "server: 'https://h', caData: abc", "not a certificate", "PEM"),
        (IN_EAST % "labels: {cluster: x}", "set by fleetdeploy", "another key"),
        (IN_EAST % "context: ${{ namespace }}", "has no value here", "one namespace"),
        (IN_EAST % "windows: [{cron: 0 0 * * *}]", "`duration` is missing", "Add"),
        ("rollout: {timeout: 5 minutes}", "not a duration", "1h30m"),
        ("rollout: {parallel: 0}", "parallel: `0`", "from 1"),
        ("rollout: {onFailure: rolback}", "not a choice", "`rollback`"),
        ("rollout: {maxFailures: 101%}", "not an amount", "100%"),
        ("rollout: {waves: [{name: a, size: 1}, {name: a}]}", "two waves", "Rename"),
        ("rollout: {waves: [{name: a}, {name: b}]}", "takes every target", "`size`"),
        ("rollout: {waves: [{name: a, size: 0%}]}", "size 0", "larger"),
        ("overrides: [{selector: {env: prod}}]", "one line of text", "env=prod"),
        ("overrides:\n- selector: !legacy", "tag", "quotes"),
        ("schedule: {cron: 0 2 * *}", "five fields", "weekdays"),
        ("schedule: {timezone: europe/berlim}", "unknown time zone", "`Europe/Berlin`"),
        ("schedule: {timezone: ../../etc/passwd}", "unknown time zone", "such as"),
        ("schedule: {freezes: [{from: 2030-02-30, to: 2030-03-01}]}", "from: ", "2027-12-20"),
        ("schedule: {freezes: [{from: 2030-02-02, to: 2030-02-01}]}", "ends before", "`from`"),
        ("name: ${{ env.HOME }}", "expressions do not work", "itself"),
        ("vars: {domain: x}\nvalues: {a: ${{ vars.domian }}}", "not defined", "`domain`"),
        ("values: {a: ${{ secret.x }}}", "unknown expression", "`secrets.x`"),
        ("values: {a: ${{ env.NOT_SET_HERE }}}", "is not set", "Set it"),
        ("values: {a: '${{ vars.x | upper }}'}", "not a look-up", "literal"),
        ("values: {a: '${{ vars.x }'}", "no closing", "literal"),
        ("vars: {x: [1]}\nvalues: {a: x${{ vars.x }}}", "list or a mapping", "alone"),
        ("values:\n  a: {{ .Release.Name }}", "a key must be text", "Quote"),
        ("values: {a: .inf}", "infinite", "Quote"),
        ("name: a\nrelease:\xa0b\nvars: {}", "not valid YAML", "non-breaking"),
        ("values:\n\ta: 1", "not valid YAML", "tabs"),
        ("schedule:\n  cron: */5 * * * *", "not valid YAML", "Quote"),
    ],
)
def test_a_mistake_is_one_problem_with_its_line_and_a_next_step(files, text, cause, hint):
    problem = files.problem(text)
    assert (problem.file, problem.line) == ("fleet.yaml", text.count("\n") + 1)
    assert cause in problem.cause
    assert hint in problem.hint


def test_mistakes_of_structure_and_of_meaning_come_in_one_pass(files):
    files.write("broken.yaml", "a: 1\nb: [\n")
    problems = files.problems("""
        relase: web
        valuesFiles: [one.yaml, two.yaml, broken.yaml]
        values: {a: "${{ vars.a }} ${{ vars.b }}"}
        rollout: {grace: soon}
        clusters:
          - namespaces: [UPPER]
          - {name: west, namespaces: [blue, _]}
    """)
    lines = [1, 2, 2, 3, 3, 4, 6, 6, 7]
    places = [*(("fleet.yaml", line) for line in lines), ("broken.yaml", 3)]
    assert [(problem.file, problem.line) for problem in problems] == places


@pytest.mark.parametrize(
    "text",
    [
        "var: {x: 1}",
        "vars: [{x: 1}]",
        "overrides: [{selector: 'a b', vars: {x: 1}}]",
        "vars: {y: 1}\nvars: {x: 1}",
    ],
)
def test_what_only_follows_from_a_mistake_is_not_reported(files, text):
    assert "vars.x" not in files.problem(text + "\nvalues: {a: ${{ vars.x }}}").cause


@pytest.mark.parametrize(
    "line",
    [
        "values: {a: ${{ vars.typo }}}",
        "release: Web-${{ namespace }}",
        "valuesFiles: [${{ namespace }}.yaml]",
    ],
)
def test_a_mistake_that_hits_a_thousand_targets_is_reported_once(files, line):
    names = ", ".join(f"n{number}" for number in range(1000))
    problem = files.problem(f"{line}\nclusters: [{{name: east, namespaces: [{names}]}}]")
    assert problem.cause.endswith("(for east/n0, east/n1, east/n2 and 997 more)")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("", "context: a"),
        ("context: x, kubeconfig: k", "context: x, kubeconfig: ./sub/../k"),
        ("server: 'https://API.example.org/'", "server: 'https://api.example.org:443'"),
        ("inCluster: true", "inCluster: true"),
    ],
)
def test_one_target_under_two_cluster_names_is_refused(files, first, second):
    text = f"clusters:\n- {{name: a, namespaces: [x], {first}}}\n"
    text += f"- {{name: b, namespaces: [%s], {second}}}"
    problem = files.problem(text % "w, x")
    assert (problem.line, problem.cause) == (3, "a and b are the same cluster, and both list x")
    assert len(files.load(text % "w").targets) == 2


def test_the_default_of_a_wrong_key_contradicts_nothing(files):
    assert "`bogus`" in files.problem("helm: {crds: bogus, skipCrds: true}").cause


def test_a_mapping_is_not_read_as_a_similar_key_that_takes_none(files):
    problems = files.problems("clusters:\n  - west: {namespaces: [a]}")
    assert [problem.cause for problem in problems] == ["unknown key `west`", "`name` is missing"]
    assert "Did you mean" not in problems[0].hint
