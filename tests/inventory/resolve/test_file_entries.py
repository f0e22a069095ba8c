from pathlib import Path

import pytest

from fleetdeploy.inventory.parse import globs
from fleetdeploy.inventory.resolve.demand import ACCESS_ONLY, NO_COMMANDS, NO_SECRETS, Demand
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.options import Selection


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("{path: v/a.yaml}", ["v/a.yaml"]),
        ("{file: v/a.yaml}", ["v/a.yaml"]),
        ("v/?.yaml", ["v/a.yaml", "v/b.yaml"]),
        ("v/*", ["v/[a].yaml", "v/a.yaml", "v/b.yaml"]),
        ("v/**/[bc]*.yaml", ["v/b.yaml", "v/deep/blue-1.yaml"]),
        ("v/**/**/**/[bc]*.yaml", ["v/b.yaml", "v/deep/blue-1.yaml"]),
        ("v/deep/**", ["v/deep/blue-1.yaml"]),
        ("v/*/${{ namespace }}-*.yaml", ["v/deep/blue-1.yaml"]),
        ("v/[a].yaml", ["v/[a].yaml"]),
        ("v/${{ vars.odd }}*", ["v/[a].yaml"]),
        ("{path: v/a.yaml, optional: true}", ["v/a.yaml"]),
        ("{path: v/no.yaml, optional: true}", []),
        ("{path: no/*.yaml, optional: true}", []),
        ("{path: v/no.yaml, optional: true, through: [false]}", []),
        ("{path: v/b*, through: [cat]}", ["the output of `cat v/b.yaml`"]),
    ],
)
def test_an_entry_gives_these_files(files, entry, expected):
    for name in ("b", "a", "[a]", ".hidden", "deep/blue-1"):
        files.write(f"v/{name}.yaml", "a: 1")
    (target,) = files.load(f"vars: {{odd: '[a]'}}\nvaluesFiles:\n  - {entry}").targets
    assert [layer.origin for layer in target.values] == expected
    assert target.top_level_values == len(expected)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("no/*.yaml", "no file matches `no/*.yaml`"),
        ("{path: broken, optional: true}", "cannot read `broken`"),
        ("{path: lo?p/*, optional: true}", "cannot list `loop`"),
        ("{path: no.yaml, through: [cat]}", "cannot read `no.yaml`"),
        ("{path: a, file: a}", "exactly one source"),
        ("{optional: true}", "exactly one source"),
        ("{command: [cat], optional: true}", "goes with `path`"),
        ("{path: a, secret: true}", "`secret` goes with"),
        ("{path: a, optional: maybe}", "neither true nor false"),
    ],
)
def test_a_wrong_entry_is_one_mistake(files, entry, cause):
    Path("broken").symlink_to("nowhere")
    Path("loop").symlink_to("loop")
    assert cause in files.problem(f"valuesFiles:\n  - {entry}").cause


def test_a_glob_that_multiplies_its_folders_is_refused(files, monkeypatch):
    monkeypatch.setattr(globs, "_MOST_NAMES", 100)
    for name in "abcde":
        files.write(f"{name}/values.yaml", "a: 1")
    assert "more than 100 names" in files.problem(f"valuesFiles: ['{'*/../' * 20}x']").cause


@pytest.mark.parametrize(("option", "masked"), [("", True), (", secret: false", False)])
def test_printed_values_are_masked_unless_they_are_not_secret(files, option, masked):
    inventory = files.load(f"valuesFiles: [{{command: [echo, 'a: text']{option}}}]")
    assert ("text" in inventory.secrets) == masked


@pytest.mark.parametrize(("option", "shown"), [("", False), (", secret: false", True)])
def test_only_a_program_that_is_not_secret_has_its_error_shown(files, option, shown):
    files.write("fail", "echo no such import >&2; exit 1")
    problem = files.problem(f"valuesFiles: [{{command: [sh, fail]{option}}}]")
    assert ("no such import" in problem.hint) == shown


@pytest.mark.parametrize(
    ("demand", "expected"),
    [
        (Demand(), "list open-a open-b secret-a secret-b"),
        (Demand(Selection(globs=("east/a",))), "list open-a secret-a"),
        (NO_SECRETS, "list open-a open-b"),
        (ACCESS_ONLY, "list"),
        (NO_COMMANDS, ""),
    ],
)
def test_only_the_programs_that_are_needed_run(files, demand, expected):
    files.write("note", 'touch "ran-$1"; echo "$2"')
    text = """
        valuesFiles:
          - {command: [sh, note, "open-${{ namespace }}", "{}"], secret: false}
          - {command: [sh, note, "secret-${{ namespace }}", "{}"]}
        clusters:
          - {name: east, namespaces: [a], namespacesFrom: {command: [sh, note, list, "[b]"]}}
    """
    files.source(text, demand).inventory()
    assert sorted(path.name[4:] for path in Path().glob("ran-*")) == expected.split()


def test_a_missing_encrypted_file_shows_without_secrets(files):
    with pytest.raises(InputError, match="cannot read"):
        files.source("valuesFiles: [{path: no.yaml, through: [sops, -d]}]", NO_SECRETS)
