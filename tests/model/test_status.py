import pytest

from fleetdeploy.model.status import Status


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"message": None, "reason": 7, "details": None},
        {"message": ["no"], "details": "none"},
        {"details": {"causes": "many", "name": {}}},
    ],
)
def test_a_malformed_status_keeps_only_its_code(body):
    assert Status.parse(502, body) == Status(502, message="HTTP 502")


def test_a_cause_about_the_whole_object_has_no_field():
    body = {"details": {"causes": [{"field": "<nil>"}, {"field": "spec.size"}]}}
    assert [cause.field for cause in Status.parse(422, body).causes] == ["", "spec.size"]
