from contextlib import nullcontext

import pytest

from fleetdeploy.inventory.requirements import read_requirements
from fleetdeploy.model.errors import InputError


@pytest.mark.parametrize("repo", ["s3://bucket/charts", "git+https://example.org/a@charts?ref=1"])
def test_a_repository_may_need_one_of_helms_plugins(files, repo):
    chart = files.load(f"chart: {{repo: '{repo}', name: web}}").chart
    assert (chart.kind, chart.location) == ("repo", repo)


@pytest.mark.parametrize("scheme", ["htps", "file"])
def test_a_mistyped_scheme_is_not_taken_for_a_plugins(files, scheme):
    problem = files.problem(f"chart: {{repo: '{scheme}://example.org', name: web}}")
    assert "not a valid URL" in problem.cause


def test_a_password_that_runs_into_the_path_is_refused_and_not_shown(files):
    problem = files.problem("chart: {repo: 'https://me:ab@cd/tail@example.org', name: web}")
    assert "%2F" in problem.hint
    assert "tail" not in str(problem)


def test_a_later_layer_can_change_the_var_in_the_charts_version(files):
    inventory = files.load("""
        chart: {name: repo/web, version: "${{ vars.version }}"}
        vars: {version: 1.0.0}
        clusters:
          - name: east
            namespaces:
              - blue
              - {name: green, vars: {version: 2.0.0}}
              - {name: red, vars: {version: 2.0.0}, chartVersion: 3.0.0}
    """)
    versions = [target.chart_version or inventory.chart.version for target in inventory.targets]
    assert versions == ["1.0.0", "2.0.0", "3.0.0"]
    assert inventory.warnings == ()


def test_the_user_of_an_ssh_address_stays_in_it(files):
    repo = "git+ssh://git@example.org/team/repo@charts?ref=main"
    chart = files.load(f"chart: {{repo: '{repo}', name: web}}").chart
    assert (chart.location, chart.username) == (repo, None)


@pytest.mark.parametrize(("user", "is_token"), [("0a1b2c3d4e" * 4, True), ("deployer", False)])
def test_a_token_in_place_of_the_user_is_masked_and_not_exported(files, user, is_token):
    inventory = files.load(f"chart: {{repo: 'https://{user}@example.org', name: web}}")
    assert (user in inventory.secrets) == is_token
    with pytest.raises(InputError, match="holds credentials") if is_token else nullcontext():
        read_requirements(files.path)
