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
