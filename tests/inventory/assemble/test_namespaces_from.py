import pytest

from fleetdeploy.model.errors import InputError

FROM = """
    vars: {storageClass: standard}
    values: {seats: ${{ vars.seats }}, class: ${{ vars.storageClass }}}
    clusters: [{name: east, namespacesFrom: {file: %s}}]
"""
CSV = "namespace,seats,storageClass\nbio,30,fäst\n007,4,\n"
EXPECTED = {
    "east/bio": {"seats": 30, "class": "fäst"},
    "east/007": {"seats": 4, "class": "standard"},
}


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        CSV.encode("utf-8-sig"),
        CSV.encode("utf-16"),
        CSV.encode("utf-16-be"),
        CSV.encode("cp1252"),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", " , "),
        CSV.replace("\n", ",\n,,\n\n"),
        CSV.rstrip(),
        "sep=;\n" + CSV.replace(",", ";"),
        "Courses, autumn\n\n" + CSV + "# art,1,\n",
        'SEATS,Storage Class," Namespace "\n"30" ,fäst,bio\n4,,007\n',
    ],
)
def test_a_csv_gives_the_same_targets_however_it_was_saved(files, content):
    files.write("n.csv", content)
    assert files.values(FROM % "n.csv") == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "bio: {seats: 30, storageClass: fäst}\n007: {seats: 4}",
        "- {namespace: bio, seats: 30, storageClass: fäst}\n- {namespace: 007, seats: 4}",
        '{\n\t"bio": {"seats": 30, "storageClass": "f\\u00e4st"},\n'
        '\t"007": {"seats": 4, "storageClass": null}\n}',
    ],
)
def test_json_and_yaml_give_names_and_vars(files, content):
    files.write("n.json", content)
    assert files.values(FROM % "n.json") == EXPECTED


@pytest.mark.parametrize("cell", ["120.0", "1.2E+02"])
def test_a_number_that_the_spreadsheet_reformatted_gets_a_warning(files, cell):
    files.write("n.csv", f"namespace,seats,version\nbio,1,1.0\nart,{cell},2.0\n")
    (warning,) = files.load(FROM % "n.csv").warnings
    assert warning.startswith(f"n.csv:3: {cell} stays text")


def test_a_single_value_becomes_the_var_called_value(files):
    files.write("east.json", '{"a": "203.0.113.7", "b": [1]}')
    files.write("west.json", '["c"]')
    assert files.values("""
        vars: {value: none}
        values: {ip: ${{ vars.value }}}
        namespacesFrom: {file: ${{ cluster }}.json}
        clusters: [east, west]
    """) == {"east/a": {"ip": "203.0.113.7"}, "east/b": {"ip": [1]}, "west/c": {"ip": "none"}}


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("n.csv", "name,seats\nbio,1\n", 1, "no `namespace` column"),
        ("n.csv", "namespace,seats,Seats\nbio,1,2\n", 1, "two columns"),
        ("n.csv", "namespace,seats\nbio,1\nart,1,5\n", 3, "3 cells"),
        ("n.csv", "namespace,seats\nbio\n", 2, "1 cell"),
        ("n.csv", 'namespace,seats\nbio,"1\nart,2\n', 2, "never closed"),
        ("n.csv", 'namespace,seats\nbio,"1\n2"\nArt 1,2\n', 4, "not a valid namespace"),
        ("n.csv", "namespace,seats\n,1\n", 2, "the namespace is empty"),
        ("n.csv", "namespace,seats\nbio,1\n#REF!,2\n", 3, "the error #REF!"),
        ("n.csv", "seats,namespace\n1,bio\n#2,art\n", 3, "data or a comment"),
        ("n.csv", "namespace,seats\nbio,1\nbio,2\n", 3, "listed twice"),
        ("n.json", '{"ips": {"sensitive": false, "type": "a", "value": {}}}', 1, "Terraform"),
        ("n.yaml", "namespaces: [a, b]", 1, "would be a namespace"),
        ("n.yaml", "- {name: a}", 1, "names no namespace"),
        ("n.yaml", "a: {seats: 1}\na: {seats: 2}", 2, "duplicate key"),
        ("n.txt", "bio\nart\n", 1, "expected a list"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_own_file_and_line(files, name, content, line, cause):
    files.write(name, content)
    problem = files.problem(FROM % name)
    assert (problem.file, problem.line) == (name, line)
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("name", "content"), [("n.csv", "namespace\n"), ("n.json", "{}"), ("n.yaml", "")]
)
def test_an_empty_file_is_an_error(files, name, content):
    files.write(name, content)
    assert "lists no namespace" in files.problem(FROM % name).cause


@pytest.mark.parametrize("cell", ["../other", "/etc/hostname", "--version", "a; b", "$(id)", "~"])
@pytest.mark.parametrize("entry", ["${{ vars.x }}", "{command: [echo, ${{ vars.x }}]}"])
def test_a_cell_cannot_become_a_flag_a_shell_word_or_a_path_elsewhere(files, cell, entry):
    files.write("n.csv", f"namespace,x\nbio,{cell}\n")
    text = f"valuesFiles: [{entry}]\nclusters: [{{name: a, namespacesFrom: {{file: n.csv}}}}]"
    assert "not a valid word" in files.problem(text).cause


LIVE = """
    release: web-${{ namespace }}
    clusters:
      - name: east
        namespaces: [{name: b, release: own}]
        namespacesFrom: {selector: team=ml}
"""


def test_live_namespaces_join_those_that_are_listed(files):
    source = files.source(LIVE)
    assert [(cluster.name, text) for cluster, text in source.live_queries] == [("east", "team=ml")]
    inventory = source.inventory({"east": {"c": {}, "b": {}, "a": {}}})
    assert [target.release for target in inventory.targets] == ["own", "web-a", "web-c"]
    assert inventory.warnings == ()


def test_a_cluster_that_was_not_asked_gets_a_warning(files):
    (warning,) = files.load(LIVE).warnings
    assert "team=ml are left out" in warning


@pytest.mark.parametrize(("found", "cause"), [([], "no namespace"), (["x" * 60], "too long")])
def test_live_namespaces_are_checked_too(files, found, cause):
    with pytest.raises(InputError, match=cause):
        files.source(LIVE).inventory({"east": {name: {} for name in found}})


@pytest.mark.parametrize(
    ("source", "content"),
    [
        ("{command: [cat, list], format: csv}", "namespace,seats\nblue,3"),
        ("{command: [cat, list], format: json}", '{"blue": {"seats": 3}}'),
        ("{command: [cat, list]}", "- {namespace: blue, seats: 3}"),
        ("{file: list, format: csv}", "namespace;seats\nblue;3"),
    ],
)
def test_a_command_or_a_file_lists_them_in_any_format(files, source, content):
    files.write("list", content)
    text = f"namespacesFrom: {source}\nvalues: {{seats: '${{{{ vars.seats }}}}'}}\nclusters: [east]"
    assert files.values(text) == {"east/blue": {"seats": 3}}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("[true]", "lists no namespace"),
        ("[sh, -c, 'echo [blue]; exit 3']", "ended with status 3"),
        ("[echo, 'namespace,seats']", "format: csv"),
    ],
)
def test_a_command_that_gives_no_whole_list_is_a_mistake(files, command, cause):
    assert cause in str(files.problem(f"namespacesFrom: {{command: {command}}}\nclusters: [east]"))


BARE = "clusters: [{name: east, namespacesFrom: {file: n.json}}]"


@pytest.mark.parametrize(
    "reply", ['{"error": "denied", "message": "no"}', '{"error": {"code": 1}}', '{"detail": "no"}']
)
def test_the_error_of_an_api_is_no_list(files, reply):
    files.write("n.json", reply)
    assert "API's reply" in files.problem(BARE).cause


@pytest.mark.parametrize(
    ("content", "warnings"),
    [("{error: a, blue: b}", 1), ("{items: [a]}", 1), ("{status: a, message: {seats: 1}}", 0)],
)
def test_what_may_be_a_reply_draws_a_warning(files, content, warnings):
    files.write("n.json", content)
    assert len(files.load(BARE).warnings) == warnings


def test_too_many_rows_are_refused_before_they_are_parsed(files):
    files.write("n.json", "- a\n" * 50_001 + "- [")
    assert "more than 50,000" in files.problem(BARE).cause
