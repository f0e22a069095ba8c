from pathlib import Path

import psutil
import pytest

from fleetdeploy.inventory.resolve import commands

BLUE = "east/blue"


def test_each_source_gives_its_text_and_all_of_them_are_masked(files, monkeypatch):
    monkeypatch.setenv("TOKEN_east", "007")
    monkeypatch.setenv("UNUSED", "only in a values file")
    files.write("blue.txt", "from: file\r\n")
    files.write("key.pem", "one\ntwo\n")
    text = """
        secrets:
          a: {env: TOKEN_${{ cluster }}}
          b: {file: ${{ namespace }}.txt}
          c: {command: [echo, "$HOME; true"]}
          d: {file: key.pem}
          unused: {env: UNUSED}
        values: {all: [${{ secrets.a }}, ${{ secrets.b }}, ${{ secrets.c }}, ${{ secrets.d }}]}
    """
    used = ["007", "from: file", "$HOME; true", "one\ntwo\n"]
    assert files.values(text) == {BLUE: {"all": used}}
    inventory = files.load(text)
    assert inventory.secrets == {*used, "only in a values file"}
    assert "from: file" not in repr(inventory)


def test_a_replaced_secret_is_not_asked_for(files):
    assert files.load("""
        secrets: {a: {env: NOT_SET_HERE}}
        clusters: [{name: east, namespaces: [blue], secrets: {a: {command: [echo, own]}}}]
    """).secrets == {"own"}


def test_a_command_runs_once_in_the_folder_of_the_inventory(files):
    files.path = Path("deploy/fleet.yaml")
    files.write("deploy/secret.yaml", "db: {password: hunter22, pin: 123456, tls: true, n: 3}")
    source = files.source("""
        valuesFiles: [{command: [sh, -c, "echo >> runs; cat secret.yaml"]}]
        clusters: [{name: east, namespaces: [a, b], namespacesFrom: {selector: x}}]
    """)
    assert source.secrets == {"hunter22", "123456"}
    assert len(source.inventory({"east": {"c": {}}}).targets) == 3
    assert Path("deploy/runs").read_text() == "\n"


def test_credentials_and_webhooks_are_masked_but_other_variables_are_not(files, monkeypatch):
    for name in ("USER_NAME", "HOOK", "TAG"):
        monkeypatch.setenv(name, name.lower())
    assert files.load("""
        chart: {name: a/b, username: ${{ env.USER_NAME }}, password: written-down}
        notify: [{url: "https://127.0.0.1/${{ env.HOOK }}"}]
        values: {tag: ${{ env.TAG }}}
        clusters: [{name: a, server: "https://127.0.0.1", token: bearer, namespaces: [a]}]
    """).secrets == {"user_name", "written-down", "hook", "https://127.0.0.1/hook", "bearer"}


def test_a_variable_that_is_named_like_a_secret_is_masked_under_any_key(files, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "Summer2024")
    monkeypatch.setenv("TLS_SECRET", "web-frontend-tls")
    assert files.load("""
        values: {login: ${{ env.DB_PASSWORD }}, tls: ${{ env.TLS_SECRET }}}
        clusters: [{name: east, namespaces: [blue]}]
    """).secrets == {"Summer2024"}


@pytest.mark.parametrize("expression", ["${{ secrets.s }}", "${{ env.S }}"])
@pytest.mark.parametrize(
    "line",
    [
        "release: %s",
        "chartVersion: %s",
        "chart: oci://h/%s",
        "valuesFiles: [%s]",
        "valuesFiles: [{command: [echo, %s]}]",
        "helm: {postRenderer: [cat, %s]}",
    ],
)
def test_a_secret_cannot_reach_a_name_or_a_command_line(files, monkeypatch, line, expression):
    monkeypatch.setenv("S", "hunter22")
    problem = files.problem("secrets: {s: {env: S}}\n" + line % expression)
    assert problem.line == 2
    assert "exposed" in problem.cause


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo hunter22; echo hunter22 >&2; exit 3", "ended with status 3"),
        ("echo 'a: [hunter22'", "not valid YAML"),
        ("echo 'a: *hunter22'", "not valid YAML"),
        ("echo 'a: !!int hunter22'", "does not fit its tag"),
        ("echo hunter22", "must be a mapping"),
        ("true", "is empty"),
        ("yes hunter22", "more than 16 MiB"),
    ],
)
def test_a_failing_command_is_explained_without_its_output(files, script, cause):
    files.write("script", script)
    problem = files.problem("valuesFiles: [{command: [sh, script]}]")
    assert cause in problem.cause
    assert "hunter22" not in str(problem)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("hunter22", "needs a source"),
        ("{env: NOT_SET_HERE}", "is not set"),
        ("{env: EMPTY}", "is empty"),
        ("{file: nope}", "cannot read"),
        ("{command: [no-such-program]}", "cannot start"),
        ("{command: echo hunter22}", "list of words"),
        ("{env: A, file: b}", "exactly one"),
    ],
)
def test_a_bad_source_is_reported_where_it_is_defined(files, monkeypatch, source, cause):
    monkeypatch.setenv("EMPTY", "")
    problem = files.problem(f"secrets: {{s: {source}}}\n" + "values: {a: ${{ secrets.s }}}")
    assert problem.line == 1
    assert cause in problem.cause
    assert "hunter22" not in str(problem)


def test_a_command_that_hangs_is_ended_with_its_children_and_not_tried_again(
    files, monkeypatch, eventually
):
    monkeypatch.setattr(commands, "TIMEOUT", 1)
    files.write("script", "sleep 600 & echo $! >> pids; wait")
    problem = files.problem("""
        valuesFiles: [{command: [sh, script, ${{ namespace }}]}]
        clusters: [{name: east, namespaces: [a, b, c]}]
    """)
    assert "did not finish" in problem.cause
    (pid,) = map(int, Path("pids").read_text().split())

    def ended():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(ended)
