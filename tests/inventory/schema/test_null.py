import pytest

NULLS = ["null", "~", "Null", "NULL"]


@pytest.mark.parametrize(("null", "value"), [*((null, None) for null in NULLS), ("", "")])
def test_a_null_or_empty_var_replaces_a_default(files, null, value):
    assert files.values(f"""
        vars: {{a: fast, b: {{c: {null} }}, d: "null"}}
        values: {{a: "${{{{ vars.a }}}}", c: "${{{{ vars.b.c }}}}", d: "${{{{ vars.d }}}}"}}
        clusters: [{{name: east, vars: {{a: {null} }}, namespaces: [blue]}}]
    """) == {"east/blue": {"a": value, "c": value, "d": "null"}}


@pytest.mark.parametrize("null", NULLS)
def test_a_null_key_is_left_out(files, null):
    text = """
        release: web
        clusters:
          - name: east
            labels: {env: prod}
            namespaces: [{name: a, %s}]
    """
    keys = "release: ~, chartVersion: ~, labels: {env: ~}, namespaceMetadata: {labels: {a: ~}}"
    assert files.load(text % keys.replace("~", null)).targets == files.load(text % "").targets


@pytest.mark.parametrize(
    "text",
    [
        "namespaces: [a, null]\nclusters: [east]",
        "chart: null",
        "overrides: [{selector: null, values: {a: 1}}]",
        "valuesFiles: [~]",
        "vars: {a: null}\nrelease: ${{ vars.a }}",
        "vars: {a: null}\nvalues: {image: 'web:${{ vars.a }}'}",
    ],
)
def test_null_is_refused_where_it_makes_no_sense(files, text):
    assert "null" in files.problem(text).cause


def test_a_null_var_lifts_a_hold(files):
    assert files.load("vars: {why: null}\nhold: ${{ vars.why }}").targets[0].hold is None


def test_a_fraction_in_a_var_is_text(files):
    values = files.values("vars: {a: [0.5, 1.10, 1e3, -3]}\nvalues: {a: '${{ vars.a }}'}")
    assert values == {"east/blue": {"a": ["0.5", "1.10", "1e3", -3]}}
