import pytest

from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.fleet import NamespaceMetadata
from fleetdeploy.release import namespace_metadata
from fleetdeploy.release.drift import Difference, masked

APP = ("spec", "template", "spec", "containers", "[app]")


@pytest.mark.parametrize(
    ("path", "found", "shown"),
    [
        ((*APP, "env", "[PASSWORD]", "value"), "typed", "***"),
        ((*APP, "args"), ["--token", "typed"], ["***", "***"]),
        (("data", "api-key"), "typed", "***"),
        (("data", "app.conf"), "port = 80\npassword = typed", "***"),
        (("metadata", "annotations", "url"), "https://me:typed@example.org", "***"),
        (("spec", "storage"), {"key": "typed"}, {"key": "***"}),
        ((*APP, "env", "[LOG_LEVEL]", "value"), "debug", "***"),
        (("data", "colour"), "red", "***"),
        (("data", "image"), "typed", "***"),
        (("metadata", "annotations", "name"), "typed", "***"),
        ((*APP, "env", "[image]", "value"), "typed", "***"),
        ((*APP, "livenessProbe", "httpGet", "path"), "/up?k=typed", "***"),
        (("spec", "login"), "typed", "***"),
        (("spec", "pin"), 482913, "***"),
        (("spec", "password"), 4829, "***"),
        (("spec", "image", "password"), "typed", "***"),
        (("spec", "clients"), [{"x7Kq9ZpW2mVb": "admin"}], ["***"]),
        (("spec", "users"), [{"name": "ann", "pw": "typed"}], [{"name": "ann", "pw": "***"}]),
        (("spec", "type"), "NodePort", "NodePort"),
        (("spec", "suspend"), True, True),
        (("spec", "ports"), [{"name": "web", "port": 80}], [{"name": "web", "port": 80}]),
        (("metadata", "labels", "tier"), "web", "web"),
        ((*APP, "imagePullPolicy"), "Always", "Always"),
        ((*APP, "image"), "app:2", "app:2"),
        ((*APP, "resources", "limits", "memory"), "1Gi", "1Gi"),
        (("spec", "replicas"), 3, 3),
        (("data", "colour"), None, None),
    ],
)
def test_a_live_value_is_shown_only_if_it_is_known_to_be_harmless(path, found, shown):
    assert masked(Difference(path, "wanted", found), str).found == shown


def test_what_has_replaced_a_secret_is_masked():
    difference = Difference((*APP, "image"), "db:swordfish", "db:marlin")
    assert masked(difference, Masker(["swordfish"]).text).found == "***"


def test_the_charts_own_arguments_stay_readable():
    difference = Difference((*APP, "args"), ["serve", "-v"], ["serve", "-p", "typed", "-v"])
    assert masked(difference, str).found == ["serve", "***", "***", "-v"]


def test_a_namespaces_edited_annotation_is_hidden_and_its_label_is_not():
    wanted = NamespaceMetadata(labels={"tier": "gold"}, annotations={"hook": "a", "team": "b"})
    live = {"labels": {"tier": "free"}, "annotations": {"hook": "typed", "team": "b"}}
    assert namespace_metadata.as_found(wanted, {"metadata": live})["metadata"] == {
        "labels": {"tier": "free"},
        "annotations": {"hook": "***", "team": "b"},
    }
