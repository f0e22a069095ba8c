from pathlib import Path

import pytest

from fleetdeploy.inventory.requirements import read_requirements
from fleetdeploy.inventory.resolve.demand import EVERYTHING, NO_SECRETS, Demand
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.options import Selection

FLEET = """
secrets: {token: {command: [sh, -c, "touch asked; cat token"]}}
clusters:
  - {name: east, labels: {env: staging}, vars: {zone: e}, namespaces: [a, b]}
  - {name: west, labels: {env: staging}, vars: {zone: w}, namespaces: [a]}
  - {name: north, namespaces: [a]}
rollout:
  waves:
    - {name: canary, selector: env=staging, checks: [CHECK]}
"""
PRIVATE = """{name: up, http: {url: "https://h/${{ secrets.token }}", headers: {T: "${{ secrets.token }}"}}}"""  # noqa: E501


@pytest.fixture(autouse=True)
def _token(files):
    files.write("token", "open/sesame")


def checks(files, check, demand=EVERYTHING, fleet=FLEET):
    return files.source(fleet.replace("CHECK", check), demand).inventory().rollout.waves[0].checks


@pytest.mark.parametrize(
    ("word", "judged"),
    [
        ("fixed", [("east/a", "east/b", "west/a")]),
        ("${{ labels.env }}", [("east/a", "east/b", "west/a")]),
        ("${{ namespace }}", [("east/a", "west/a"), ("east/b",)]),
        ("${{ vars.zone }}", [("east/a", "east/b"), ("west/a",)]),
        ("${{ cluster }}/${{ namespace }}", [("east/a",), ("east/b",), ("west/a",)]),
    ],
)
def test_a_check_runs_once_for_each_distinct_result_in_its_wave(files, word, judged):
    found = checks(files, f'{{name: c, command: [touch, "{word}"]}}')
    assert [check.plan.targets for check in found] == judged
    assert len({check.plan.digest for check in found}) == len(judged)
    assert found[0].request.folder == Path.cwd()
    assert not Path(found[0].request.words[1]).exists()


def test_a_secret_with_a_source_of_its_own_is_a_distinct_result(files, monkeypatch):
    monkeypatch.setenv("WEST", "other")
    fleet = FLEET.replace("name: west,", "name: west, secrets: {token: {env: WEST}},")
    urls = {c.request.endpoint.url: c.plan.targets for c in checks(files, PRIVATE, fleet=fleet)}
    assert urls == {"https://h/open%2Fsesame": ("east/a", "east/b"), "https://h/other": ("west/a",)}


def test_a_wave_keeps_its_checks_when_its_cluster_does_not_list_its_namespaces(files):
    fleet = FLEET.replace("namespaces: [a, b]", "namespacesFrom: {selector: tenant}")
    source = files.source(fleet.replace("env=staging", "cluster=east").replace("CHECK", PRIVATE))
    assert Path("asked").exists()
    silent = Target("east", "*", labels={"cluster": "east"})
    (check,) = source.inventory({}, [silent]).rollout.waves[0].checks
    assert check.plan.targets == ("east/*",)


def test_an_operator_adds_no_run_and_is_judged_where_it_fits(files):
    stack = """
name: shop
releases: {op: {chart: repo/op, per: cluster, namespace: ops}, app: {chart: repo/app, needs: [op]}}
clusters: [{name: east, namespaces: [a]}]
rollout: {waves: [{name: all, checks: [CHECK]}]}
"""
    both = '{name: n, command: [x, "${{ namespace }}"]}, {name: c, command: [x, "${{ cluster }}"]}'
    judged = [check.plan.targets for check in checks(files, both, fleet=stack)]
    assert judged == [("east/a:app",), ("east/a:app", "east/ops:op")]


@pytest.mark.parametrize("demand", [Demand(Selection(globs=("north/*",))), NO_SECRETS])
def test_the_digest_needs_no_secret_and_holds_none(files, demand):
    (withheld,) = checks(files, PRIVATE, demand)
    assert withheld.request is None
    assert not Path("asked").exists()
    assert withheld.plan == checks(files, PRIVATE)[0].plan
    files.write("token", "another")
    assert withheld.plan == checks(files, PRIVATE)[0].plan


def test_a_login_that_is_written_out_is_masked_and_left_out_of_the_digest(files):
    def written(password):
        http = f'{{url: "https://me:{password}@h/", headers: {{X-Api-Key: key-{password}}}}}'
        source = files.source(FLEET.replace("CHECK", f"{{name: up, http: {http}}}"))
        assert {password, f"key-{password}"} <= source.inventory().secrets
        return source.inventory().rollout.waves[0].checks[0].plan

    assert written("first") == written("second")


@pytest.mark.parametrize(
    ("old", "new"), [("up", "down"), ("1", "2"), ("max", "min"), ("//h", "//i")]
)
def test_an_edit_changes_the_digest(files, old, new):
    check = '{name: c, prometheus: {url: "http://h", query: up, max: 1}}'
    before, after = (checks(files, text)[0].plan for text in (check, check.replace(old, new)))
    assert before.digest != after.digest


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("{name: c}", "asks nothing"),
        ("{name: c, command: [x], http: {url: 'http://h'}}", "both `command` and `http`"),
        ("{name: c, command: [x]}, {name: c, command: [y]}", "two checks"),
        ("{name: c, command: [x], every: 5s}", "no `soak`"),
        ("{name: c, command: x y}", "list of words"),
        ("{name: c, command: [x, '${{ secrets.token }}']}", "would be exposed"),
        ("{name: c, command: [x, '${{ vars.none }}']}", "is not defined"),
        ("{name: c, prometheus: {url: 'http://h', query: up}}", "no bound"),
        ("{name: c, prometheus: {url: 'http://h', query: up, max: .nan}}", "not a number"),
        ("{name: c, prometheus: {url: 'http://h', query: up, min: 2, max: 1}}", "above"),
        ("{name: c, http: {url: 'ftp://h'}}", "not a valid URL"),
        ("{name: c, http: {url: 'http://h', status: ok}}", "not an HTTP status"),
        ("{name: c, http: {url: 'http://h', headers: {a b: c}}}", "header name"),
        ('{name: c, http: {url: "http://h", headers: {a: "b\\nc: d"}}}', "line break"),
        ("{name: c, http: {url: 'http://h', caFile: none.pem}}", "none.pem"),
    ],
)
def test_a_mistake_is_named_once(files, check, cause):
    assert cause in files.problem(FLEET.replace("CHECK", check)).cause


def test_a_mistake_in_one_check_is_on_the_line_of_that_check(files):
    problem = files.problem("""
        rollout:
          waves:
            - name: canary
              checks:
                - {name: up, command: [x], every: 5s}
    """)
    assert ("no `soak`" in problem.cause, problem.line) == (True, 5)


def test_a_wave_with_a_mistake_is_not_also_called_missing_where_it_is_required(files):
    canary = "{name: canary, size: 1, checks: [{name: up, command: [x], every: 5s}]}"
    problem = files.problem(f"rollout: {{waves: [{canary}, {{name: prod, requires: canary}}]}}")
    assert "no `soak`" in problem.cause


def test_an_export_takes_what_checks_need_and_runs_nothing(files):
    files.write("smoke.sh", "touch ran")
    files.write("ca.pem", "a certificate")
    smoke = '{name: s, command: [./smoke.sh, "${{ namespace }}"]}, {name: c, command: [curl]}'
    up = '{name: up, http: {url: "https://${{ env.HOST }}/", caFile: ca.pem}}'
    files.source(FLEET.replace("CHECK", f"{smoke}, {up}"), NO_SECRETS)
    _, needs = read_requirements(files.path)
    assert {"./smoke.sh", "ca.pem"} <= needs.files.keys()
    assert ("curl" in needs.programs, needs.secret_variables) == (True, {"HOST"})
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "http",
    [
        "url: 'http://a:b@h'",
        f"url: 'http://{'0a1b' * 8}@h'",
        "url: 'http://h', headers: {Cookie: a}",
    ],
)
def test_an_export_refuses_a_login_that_is_written_out(files, http):
    files.source(FLEET.replace("CHECK", f"{{name: up, http: {{{http}}}}}"))
    with pytest.raises(InputError, match="ConfigMap"):
        read_requirements(files.path)


@pytest.mark.parametrize(
    ("command", "name", "start", "counts"),
    [
        ("[./smoke]", "smoke", "", True),
        ("[python3, -u, smoke.py]", "smoke.py", "", True),
        ("[sh, smoke]", "smoke", "#!/bin/sh\n", True),
        ('[sh, -c, "./smoke.sh --quick"]', "smoke.sh", "", True),
        ("[pytest, --junitxml, report.xml]", "report.xml", "", False),
    ],
)
def test_a_pass_is_tied_to_the_checks_script(files, command, name, start, counts):
    def planned(text, demand=EVERYTHING):
        files.write(name, start + text)
        return checks(files, f"{{name: c, command: {command}}}", demand)[0].plan

    first, edited = planned("one"), planned("two")
    assert first.digest == edited.digest
    assert (first.identity != edited.identity) is counts
    assert planned("one", NO_SECRETS).identity == first.identity
