import json

import pytest

from fleetdeploy.inventory.parse.files import MAX_BYTES

CLEAN = """chart: repo/web
values:
  motto: |
    grüß
    dich 😀
clusters: [{name: east, namespaces: [blue]}]
"""
VALUES = {"east/blue": {"motto": "grüß\ndich 😀\n"}}
AS_JSON = {
    "chart": "repo/web",
    "values": VALUES["east/blue"],
    "clusters": [{"name": "east", "namespaces": ["blue"]}],
}


@pytest.mark.parametrize(
    "raw",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")),
        CLEAN.replace("\n", "\r\n").encode(),
        f"%YAML 1.1\n---\n{CLEAN}...\n".encode(),
        f"---\n# nothing\n---\n{CLEAN}---\n".encode(),
        CLEAN.replace("chart: ", "chart:\t").encode(),
        json.dumps(AS_JSON, indent="\t").encode(),
    ],
)
def test_an_inventory_means_the_same_however_it_was_saved(files, raw):
    assert files.values(raw) == VALUES


@pytest.mark.parametrize(
    ("raw", "line", "cause"),
    [
        (b"", 1, "is empty"),
        (b"- a\n", 1, "not a YAML mapping"),
        (b"a: 1\nb: \xe4\n", 2, "not valid UTF-8"),
        (b"a: 1\nb: \x1b\n", 2, "control characters"),
        (b"a: 1\n---\nb: 1\n", 3, "second YAML document"),
        (b"a: &a [*a]\n", 1, "no complete anchor"),
        (b"[" * 100_000, 1, "nest"),
        (b"a: &a []\n" + b"a: &a [*a]\n" * 300, 200, "levels deep"),
        (b"a: &a [x]\n" + b"a: &a [*a, *a, *a, *a, *a, *a, *a, *a]\n" * 30, 8, "aliases expanded"),
        (b"#" * (MAX_BYTES + 1), None, "larger than 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_by_line(files, raw, line, cause):
    problem = files.problem(raw)
    assert problem.line == line
    assert cause in problem.cause


@pytest.mark.extended
def test_fifty_thousand_targets_load_and_one_more_is_refused(files):
    names = ", ".join(f"n{number}" for number in range(500))
    text = f"namespaces: [{names}]\nclusters:\n" + "".join(f"- c{n}\n" for n in range(100))
    assert len(files.load(text).targets) == 50_000
    assert "more than 50,000" in files.problem(text + "- {name: x, namespaces: [a]}").cause


def test_too_many_targets_are_refused_before_any_program_runs(files):
    names = ", ".join(f"n{number}" for number in range(300))
    release = "{chart: repo/web, valuesFiles: [{command: [touch, ran]}]}"
    releases = ", ".join(f"r{number}: {release}" for number in range(100))
    text = f"name: a\nreleases: {{{releases}}}\nnamespaces: [{names}]\nclusters: [east, west]"
    assert "more than 50,000" in files.problem(text).cause
    assert not files.path.with_name("ran").exists()


@pytest.mark.parametrize(
    "raw", [b"# note\r\n--- # start\r\na:   1.10 # as typed\r\na: 0755\r\n", b"\n", b"a: 1\n...\n"]
)
def test_a_values_file_stays_byte_for_byte(files, raw):
    files.write("v.yaml", raw)
    assert files.load("valuesFiles: [v.yaml]").targets[0].values[0].content == raw


@pytest.mark.parametrize(
    ("raw", "line", "cause"),
    [
        (b"a: 1\n  b: 2\n", 2, "not valid YAML"),
        (b"\n- a\n", 2, "must be a mapping"),
        (b"a: 1\nnull: 2\n", 2, "empty or null"),
        # Helm 3 would drop the second document, and Helm 4 would merge it.
        (b"a: 1\n---\nb: 2\n", 3, "second YAML document"),
    ],
)
def test_a_bad_values_file_is_named_with_its_own_line(files, raw, line, cause):
    files.write("v.yaml", raw)
    problem = files.problem("valuesFiles: [v.yaml]")
    assert (problem.file, problem.line) == ("v.yaml", line)
    assert cause in problem.cause


def test_too_many_values_are_refused_before_they_are_parsed(files):
    files.write("v.yaml", b"a: : [" + b"1," * 2_000_001 + b"]")
    assert (
        files.problem("valuesFiles: [v.yaml]").cause == "over a limit: more than 2,000,000 values"
    )
