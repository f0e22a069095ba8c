import os
from xml.etree import ElementTree

import pytest

from fleetdeploy.output import junit
from tests.support import streams
from tests.support.streams import batches

pytestmark = pytest.mark.anyio


async def test_a_suite_per_cluster_and_a_case_per_target(tmp_path):
    path = tmp_path / "new" / "report.xml"
    await junit.write(batches(streams.failure()), path)
    east, west = ElementTree.parse(path).getroot()
    assert [(case.get("name"), case.get("time")) for case in east] == [
        ("east/blue", "69.000"),
        ("east/green", "69.000"),
    ]
    failure = east.find("testcase/failure")
    assert failure.get("type") == "CrashLoopBackOff"
    assert "fatal: no such host" in failure.text
    assert "maxFailures" in west.find("testcase/skipped").get("message")
    assert list(path.parent.iterdir()) == [path]


async def test_an_unwritable_path_only_warns(tmp_path):
    (tmp_path / "file").write_text("mine")
    warnings = []
    for path in (tmp_path, tmp_path / "file" / "report.xml"):
        await junit.write(batches(streams.success()), path, warnings.append)
        assert warnings.pop().startswith(f"cannot write the JUnit report {path}: ")
    assert (tmp_path / "file").read_text() == "mine"


async def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        await junit.write(batches(streams.success()), pipe)
        assert ElementTree.fromstring(reader.read()).get("tests") == "3"
    assert pipe.is_fifo()


async def test_a_target_that_passes_keeps_its_notes(tmp_path):
    events = streams.noted("no operator answered")
    await junit.write(batches(events), path := tmp_path / "report.xml")
    assert "no operator answered" in ElementTree.parse(path).find(".//testcase/system-out").text
