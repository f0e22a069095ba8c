"""`patches`: how they are read, checked and layered."""

import pytest

from fleetdeploy.inventory.requirements import read_requirements
from fleetdeploy.model.fleet import Patch


def only_patch(files, text):
    (target,) = files.load(text).targets
    (patch,) = target.patches
    return patch


def test_later_layers_add_to_earlier_ones(files):
    inventory = files.load("""
        name: shop
        patches: [{target: {kind: Top}, patch: {a: 1}}]
        releases:
          app: {chart: repo/app, patches: [{target: {kind: Release}, patch: {a: 1}}]}
          db: {chart: repo/db}
        overrides:
          - selector: cluster=east
            releases: {app: {patches: [{target: {kind: Override}, patch: {a: 1}}]}}
        clusters:
          - name: east
            namespaces: [{name: blue, patches: [{target: {kind: Own}, patch: {a: 1}}]}]
    """)
    assert {t.key: [patch.kind for patch in t.patches] for t in inventory.targets} == {
        "app": ["Top", "Release", "Override", "Own"],
        "db": ["Top", "Own"],
    }


def test_expressions_and_types(files, monkeypatch):
    monkeypatch.setenv("TOKEN", "a: [b")
    text = """
        vars: {count: 3}
        secrets: {token: {env: TOKEN}}
        patches:
          - target: {kind: Deployment, name: "${{ namespace }}-*"}
            patch: {count: "${{ vars.count }}", token: "${{ secrets.token }}", id: 9007199254740993}
    """
    body = {"count": 3, "token": "a: [b", "id": 9007199254740993}
    patch = only_patch(files, text)
    assert patch == Patch("Deployment", "blue-*", body, "fleet.yaml", 4)
    assert "a: [b" not in repr(patch)


def test_an_inline_patch_is_read_as_the_same_text_in_a_file_is(files):
    patch = """{
      a: &a {x: 1, y: yes, 007: 0x1F}, none: &none {},
      b: {x: 0, <<: [*a, *none, {z: 1.10, x: 2}], y: ~}, c: ["1", 1e3, "é\\t😀", [], 1_000]
    }"""
    files.write("patch.yaml", patch)
    in_file = only_patch(files, "patches: [{target: {kind: A}, path: patch.yaml}]")
    inline = only_patch(files, f"patches: [{{target: {{kind: A}}, patch: {patch}}}]")
    assert inline.body == in_file.body
    assert inline.body["b"] == {"x": 1, "z": 1.1, "true": None, "7": 31}


def test_a_file_is_read_like_a_values_file_and_is_bundled(files):
    files.write("blue.yaml", "---\r\n- {op: add, path: /a~1b, value: yes}".encode("utf-16"))
    text = 'patches: [{target: {kind: Service}, path: "${{ namespace }}.yaml"}]'
    assert only_patch(files, text).body == [{"op": "add", "path": "/a~1b", "value": True}]
    assert "blue.yaml" in read_requirements(files.path)[1].files


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("text", "a patch is a mapping or a list"),
        ("[]", "the patch is empty"),
        ("{op: remove, path: /a}", "this is one operation"),
        ("[{path: /a}]", "has no `op`"),
        ("[{op: delete, path: /a}]", "has an unknown `op`"),
        ("[{op: add, path: /a}]", "has no `value`"),
        ("[{op: move, path: /a}]", "has no `from`"),
        ("[{op: remove, path: spec.type}]", "is not a JSON pointer"),
        ("[{op: remove, path: /a~b}]", "is not a JSON pointer"),
    ],
)
def test_a_wrong_shape_is_named_with_its_file_and_line(files, patch, cause):
    inline = files.problem(f"patches:\n  - target: {{kind: Pod}}\n    patch: {patch}")
    files.write("patch.yaml", f"# A comment.\n{patch}")
    in_file = files.problem("patches: [{target: {kind: Pod}, path: patch.yaml}]")
    assert cause in inline.cause
    assert cause in in_file.cause
    assert (inline.file, inline.line) == ("fleet.yaml", 3)
    assert (in_file.file, in_file.line) == ("patch.yaml", 2)


def test_the_shape_is_checked_again_after_expansion(files):
    problem = files.problem("""
        vars: {field: spec}
        patches: [{target: {kind: Pod}, patch: [{op: remove, path: "${{ vars.field }}"}]}]
    """)
    assert (problem.line, problem.cause) == (
        2,
        "the `path` of operation 1 is not a JSON pointer (for east/blue)",
    )


@pytest.mark.parametrize("entry", ["", ", patch: {a: 1}, path: a.yaml"])
def test_an_entry_has_one_patch_or_one_path(files, entry):
    problem = files.problem(f"patches: [{{target: {{kind: Pod}}{entry}}}]")
    assert problem.hint == "Give one of: path, patch."


def test_an_export_carries_the_script_that_a_post_renderer_is_given(files):
    files.write("hooks/post.py", "")
    files.load("helm: {postRenderer: [python3, hooks/post.py]}")
    _, needs = read_requirements(files.path)
    assert (needs.programs, list(needs.secret_files)) == ({"python3"}, ["hooks/post.py"])
