"""Expressions in files, and the limits on what expressions yield."""

import json
import random
from pathlib import Path

import pytest

from fleetdeploy.inventory.parse import errors
from fleetdeploy.inventory.resolve.demand import Demand
from fleetdeploy.model.options import Selection
from fleetdeploy.objects.helm_yaml import merge, merged_values

EXPANDED = "valuesFiles: [{path: app.yaml, expand: true}]\n"


def repeated(name, item, levels):
    """Anchors, of which the last, `name` and `levels`, holds the item 10 ** levels times."""
    lines = [f"x-{name}0: &{name}0 {item}"]
    for level in range(1, levels + 1):
        aliases = ", ".join([f"*{name}{level - 1}"] * 10)
        lines.append(f"x-{name}{level}: &{name}{level} [{aliases}]")
    return "\n".join(lines) + "\n"


def test_what_is_substituted_into_a_file_is_never_read_as_yaml(files):
    motto = 'a: [b\n"c" # ${{ cluster }}'
    files.write(
        "app.yaml",
        """
        hosts: [${{ namespace }}.example.org, "$${{ kept }}"]
        ${{ cluster }}: ${{ vars.ports }}
        motto: ${{ vars.motto }}
        script: |
          echo ${{ vars.motto }}
        """,
    )
    text = EXPANDED + f"vars: {{ports: [80], motto: {json.dumps(motto)}}}"
    assert files.values(text)["east/blue"] == {
        "hosts": ["blue.example.org", "${{ kept }}"],
        "east": [80],
        "motto": motto,
        "script": f"echo {motto}\n",
    }
    assert not [warning for warning in files.load(text).warnings if "no expression" in warning]


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "{}"])
def test_an_empty_file_can_be_expanded(files, content):
    files.write("app.yaml", content)
    assert files.values(EXPANDED) == {"east/blue": {}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a: 1\nb: ${{ vars.typo }}", "`vars.typo` is not defined"),
        ("a: 1\nb: ${{ vars.a", "no closing"),
        ("\n- a", "must be a mapping"),
    ],
)
def test_a_mistake_in_an_expanded_file_has_that_files_line(files, content, cause):
    files.write("app.yaml", content)
    problem = files.problem(EXPANDED)
    assert (problem.file, problem.line) == ("app.yaml", 2)
    assert cause in problem.cause


def test_a_patch_file_can_be_expanded(files):
    files.write("p.yaml", "- {op: add, path: /a/${{ namespace }}, value: 1}")
    (target,) = files.load("patches: [{target: {kind: A}, path: p.yaml, expand: true}]").targets
    assert target.patches[0].body == [{"op": "add", "path": "/a/blue", "value": 1}]


@pytest.mark.parametrize("namespaces", ["namespaces: [a]", "namespacesFrom: {selector: a}"])
def test_staging_needs_no_secret_of_productions_file(files, namespaces):
    files.write("app.yaml", "key: ${{ secrets.key }}")
    text = f"""
        secrets: {{key: {{file: missing}}}}
        {namespaces}
        overrides: [{{selector: cluster=prod, {EXPANDED.strip()}}}]
        clusters: [staging, prod]
    """
    assert not files.source(text, Demand(Selection("cluster=staging"))).secrets
    assert "cannot read" in files.problem(text).cause


@pytest.mark.parametrize(
    "use",
    [
        "values: {a: *b4}",
        "patches: [{target: {kind: A}, patch: {a: *b4}}]",
        "overrides: [" + "{values: {a: *b1}}, " * 3 + "]",
    ],
)
def test_the_size_limit_holds_after_expansion(files, use):
    text = repeated("a", 1, 5) + "vars: {big: *a5}\n" + repeated("b", "${{ vars.big }}", 4)
    assert "more than 2,000,000 values" in files.problem(text + use).cause


@pytest.mark.parametrize("field", ["hold: TEXT", "values: {a: TEXT}"])
def test_one_text_cannot_outgrow_a_file(files, field):
    text = f"vars: {{a: {'x' * 10_000}}}\n" + field.replace("TEXT", "${{ vars.a }}" * 2_000)
    assert "over 16 MiB" in files.problems(text)[0].cause


def test_the_depth_limit_holds_after_expansion(files):
    def nested(item):
        return "[" * 150 + item + "]" * 150

    text = f"vars: {{a: {nested('1')}}}\nvalues: {{a: {nested('${{ vars.a }}')}}}"
    assert "more than 200 levels" in files.problem(text).cause


def test_all_targets_together_have_a_limit_and_what_they_share_counts_once(files, monkeypatch):
    monkeypatch.setattr(errors, "MAX_EXPANDED_BYTES", 100_000)
    names = ", ".join(f"n{number}" for number in range(50))
    text = f"vars: {{a: {'x' * 10_000}}}\nclusters: [{{name: east, namespaces: [{names}]}}]\n"
    assert len(files.load(text + "values: {a: ['${{ vars.a }}', '${{ cluster }}']}").targets) == 50
    problem = files.problem(text + "values: {a: ['${{ vars.a }}', '${{ namespace }}']}")
    assert "for all targets" in problem.cause


def test_a_patch_counts_by_the_memory_that_it_takes_as_data(files, monkeypatch):
    monkeypatch.setattr(errors, "MAX_EXPANDED_BYTES", 100_000)
    text = repeated("a", 1, 3) + "clusters: [{name: east, namespaces: [a, b, c]}]\n"
    document = "{a: *a3, b: '${{ namespace }}'}"
    assert len(files.load(text + f"values: {document}").targets) == 3
    problem = files.problem(text + f"patches: [{{target: {{kind: A}}, patch: {document}}}]")
    assert "for all targets" in problem.cause


def test_the_aliases_of_all_included_files_count_together(files, monkeypatch):
    monkeypatch.setattr(errors, "MAX_EXPANDED_BYTES", 100_000)
    for number in range(4):
        files.write(f"part{number}.yaml", repeated("a", 1, 4) + "overrides: [{values: {a: *a4}}]")
    assert files.load("include: part0.yaml").targets
    assert "for all targets" in files.problem("include: part*.yaml").cause


def test_a_refusal_at_a_limit_masks_the_secrets_of_earlier_problems(files, monkeypatch):
    monkeypatch.setenv("TOKEN", "Tr0ub4dor_and_3")
    text = repeated("a", 1, 5) + repeated("b", "${{ vars.big }}", 2)
    problems = files.problems(
        text + "vars: {big: *a5}\nvalues: {a: '${{ secrets.token }}', b: *b2}\n"
        "secrets: {token: {env: TOKEN}}\nname: Tr0ub4dor_and_3!"
    )
    assert len(problems) == 2
    assert "Tr0ub4dor" not in str(problems)


@pytest.mark.parametrize("seed", range(20))
def test_large_values_are_shared_and_merge_as_if_they_were_whole(files, seed):
    rng = random.Random(seed)

    def value(depth):
        if depth and rng.random() < 0.7:
            keys = rng.sample(["a", "b", "c", "d", "e", "NAME"], rng.randrange(5))
            return {key: value(depth - 1) for key in keys}
        return rng.choice([1, None, "NAME", ["NAME", 2], []])

    base = {"top": value(4)}
    own = {"top": value(4), "large": "x" * 5_000, "host": "NAME"}
    files.write("base.yaml", json.dumps(base))
    files.write("app.yaml", json.dumps(own).replace("NAME", "${{ namespace }}"))
    first, second = files.load("""
        valuesFiles: [base.yaml, {path: app.yaml, expand: true}]
        clusters: [{name: east, namespaces: [blue, green]}]
    """).targets
    expected = merge(base, json.loads(json.dumps(own).replace("NAME", "blue")))
    assert merged_values(layer.content for layer in first.values) == expected
    assert first.values[1].content is second.values[1].content
    assert len(first.values[2].content) < 5_000


@pytest.mark.parametrize(
    "use",
    [
        "values: {a: 'LONG-${{ namespace }}'}",
        "values: {a: ['${{ vars.text }}', '${{ namespace }}']}",
        "overrides: [{selector: cluster=east, values: {a: [${{ vars.list }}, ${{ namespace }}]}}]",
        "patches: [{target: {kind: A}, patch: {a: 'LONG-${{ namespace }}'}}]",
        EXPANDED,
    ],
)
def test_the_limit_for_all_targets_is_checked_before_any_is_built(files, monkeypatch, use):
    monkeypatch.setattr(errors, "MAX_EXPANDED_BYTES", 100_000)
    files.write("app.yaml", "a: ${{ vars.text }}-${{ namespace }}")

    def inventory(count):
        names = ", ".join(f"n{number}" for number in range(count))
        cluster = f"{{name: east, namespaces: [{names}], valuesFiles: [{{command: [sh, note]}}]}}"
        text = f"vars: {{text: LONG, list: [LONG]}}\nclusters: [{cluster}]\n{use}"
        return text.replace("LONG", "x" * 1_000)

    files.write("note", "touch built; echo {}")
    assert "for all targets" in files.problem(inventory(100)).cause
    assert not Path("built").exists()
    assert len(files.load(inventory(20)).targets) == 20
