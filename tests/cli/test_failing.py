import json

import pytest

ENVELOPE = {"formatVersion": 1, "run": None, "targets": [], "conflicts": [], "exitCode": 2}


@pytest.mark.parametrize("output", ["json", "jsonl"])
@pytest.mark.parametrize(
    ("command", "own_fields"),
    [
        ("validate", {"warnings": []}),
        ("doctor", {"checks": []}),
        ("schedule", {}),
        ("history", {}),
    ],
)
def test_bad_input_is_one_document_and_a_line_of_text(fleet, command, own_fields, output):
    result = fleet.run(command, "missing", "-o", output).expect(2)

    document = json.loads(result.stdout)
    [error] = document.pop("errors")
    assert document == ENVELOPE | {"command": command} | own_fields
    assert error.keys() == {"message", "hint", "file", "line"}
    assert error["message"] in result.stderr
    assert (result.stdout.count("\n") == 1) == (output == "jsonl" or command == "schedule")
