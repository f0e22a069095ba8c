import pytest

INVENTORY = """
    namespacesFrom: {file: t.csv}
    values: {cell: "${{ vars.cell }}"}
    clusters: [east]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_read_without_a_warning(files, encoding):
    files.write("t.csv", "namespace,cell\na,Zoë Буву 朗慈\n".encode(encoding))
    assert files.values(INVENTORY) == {"east/a": {"cell": "Zoë Буву 朗慈"}}
    assert files.load(INVENTORY).warnings == ()


def test_excels_own_encoding_is_read_with_a_warning(files):
    files.write("t.csv", "namespace,cell\na,Zoë €\n".encode("cp1252"))
    assert files.values(INVENTORY) == {"east/a": {"cell": "Zoë €"}}
    (warning,) = files.load(INVENTORY).warnings
    assert "read as windows-1252" in warning


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "no `namespace` column"),
        (b"PK\x03\x04\x14\x00\x81\x8d", "not CSV text"),
        pytest.param(b"namespace" + b"," * 2_000_001, "2,000,000 cells", id="wide"),
    ],
)
def test_a_file_that_is_no_table_is_refused(files, raw, cause):
    files.write("t.csv", raw)
    assert cause in files.problem(INVENTORY).cause


@pytest.mark.parametrize("cell", ["12.0", "3E+00", "1,500", "1.500", "1\xa0500", "\uff11\uff12"])
def test_a_number_that_the_sheet_has_reformatted_draws_a_warning(files, cell):
    files.write("t.csv", f"namespace;cell\na;3\nb;{cell}\n")
    (warning,) = files.load(INVENTORY).warnings
    assert warning.startswith("t.csv:3: ")
    assert "stays text" in warning


@pytest.mark.parametrize("cell", ["#BEZUG!", "#NV", "Err:502", "#¡DIV/0!", "#¿NOMBRE?", "#N/D"])
def test_a_failed_formula_is_refused_in_other_languages(files, cell):
    files.write("t.csv", f"namespace;cell\na;{cell}\n")
    assert cell in files.problem(INVENTORY).cause


def test_rows_between_two_stray_quotes_are_refused(files):
    files.write("t.csv", 'namespace,cell\na,"gold\nb,free\nc,24"\n')
    assert "look like rows" in files.problem(INVENTORY).cause


@pytest.mark.parametrize(
    ("cell", "warnings"),
    [("#ODKAZ!", 1), ('"gold\nb,24"', 1), ("#FF0000", 0), ('"1 Main St\nBerlin, Germany"', 0)],
)
def test_a_doubtful_cell_is_kept_with_a_warning(files, cell, warnings):
    files.write("t.csv", f"namespace,cell\na,{cell}\n")
    assert files.values(INVENTORY) == {"east/a": {"cell": cell.strip('"')}}
    assert len(files.load(INVENTORY).warnings) == warnings
