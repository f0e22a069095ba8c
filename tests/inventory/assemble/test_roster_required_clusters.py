from pathlib import Path

import pytest

from fleetdeploy.inventory.resolve.demand import Demand
from fleetdeploy.model import options as opt
from fleetdeploy.model.errors import InputError

FILE = Path("fleet.yaml")
CLUSTER = """\
  - name: NAME
    labels: {env: NAME}
    server: https://NAME.invalid
    token: ${{ secrets.token }}
    secrets: {token: {command: [echo, token-of-NAME]}}
    namespaces: [a]
"""
INVENTORY = """\
rollout:
  waves:
    - {name: dev, selector: env=dev}
    - {name: canary, selector: env=staging}
    - {name: prod, requires: canary}
clusters:
""" + "".join(CLUSTER.replace("NAME", name) for name in ("dev", "staging", "prod"))
LIVE = INVENTORY.replace("namespaces: [a]", "namespacesFrom: {selector: tenant}")


@pytest.mark.parametrize(
    ("text", "options", "env", "reached"),
    [
        (INVENTORY, opt.RunOptions, "prod", ["staging", "prod"]),
        (INVENTORY, opt.PlanOptions, "prod", ["staging", "prod"]),
        (LIVE, opt.RunOptions, "prod", ["staging", "prod"]),
        (INVENTORY, opt.RunOptions, "dev", ["dev"]),
        (LIVE, opt.RunOptions, "dev", ["dev"]),
        (INVENTORY, opt.StatusOptions, "prod", ["prod"]),
        (INVENTORY, opt.RollbackOptions, "prod", ["prod"]),
        (INVENTORY, opt.UninstallOptions, "prod", ["prod"]),
    ],
    ids=lambda value: {INVENTORY: "listed", LIVE: "live"}.get(str(value)),
)
def test_only_a_change_takes_the_login_of_a_required_wave(files, text, options, env, reached):
    demand = Demand.of(options(FILE, selection=opt.Selection(f"env={env}")))
    clusters = files.source(text, demand).inventory().clusters
    assert [each.name for each in clusters if each.access.token] == reached


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("canery", "there is no wave `canery`"),
        ("middle", "the wave `middle` requires itself"),
        ("last", "the wave `middle` requires `last`, which comes later"),
    ],
)
def test_a_wave_can_require_only_an_earlier_one(files, name, cause):
    waves = (
        f"{{name: canary, size: 1}}, {{name: middle, size: 1, requires: {name}}}, {{name: last}}"
    )
    assert files.problem(f"rollout: {{waves: [{waves}]}}").cause == cause


PROD = Demand.of(opt.RunOptions(FILE, selection=opt.Selection("env=prod")))
WAVES = "rollout: {waves: [{name: canary, selector: env=staging}, {name: prod, requires: canary}]}"


def test_a_required_cluster_whose_kubeconfig_cannot_be_printed_is_only_a_warning(files):
    text = f"""
        {WAVES}
        clusters:
          - {{name: a, labels: {{env: staging}}, kubeconfig: {{command: ["false"]}}}}
          - {{name: b, labels: {{env: prod}}}}
        namespaces: [blue]
    """
    inventory = files.source(text, PROD).inventory()
    assert [cluster.name for cluster in inventory.clusters] == ["b"]
    assert "going on without a secret" in inventory.warnings[0]


@pytest.mark.parametrize("failing", ["a", "a|b"])
def test_a_command_that_failed_for_an_optional_cluster_still_runs_for_others(files, failing):
    files.write("login", f"case $1 in {failing}) exit 1;; esac; echo token-of-$1")
    text = """
        secrets: {token: {command: [sh, login, "${{ cluster }}"]}}
        x-staging: &staging
          labels: {env: staging}
          server: https://${{ cluster }}.invalid
          token: ${{ secrets.token }}
        clusters:
          - {<<: *staging, name: a, namespaces: [blue]}
          - {<<: *staging, name: b, namespacesFrom: {selector: tenant}}
          - {name: c, labels: {env: prod}, namespaces: [blue]}
        """
    if failing == "a":
        source = files.source(text + WAVES, PROD)
        assert [cluster.access.token for cluster, _ in source.live_queries] == ["token-of-b"]
    else:
        with pytest.raises(InputError, match="sh login b"):
            files.source(text + WAVES, PROD)
