import pytest

from fleetdeploy.masking.refusals import object_mask, secret_mask

SENT = {"metadata": {"name": "db"}, "stringData": {"port": 5432, "database": "db"}}
LIVE = {"metadata": {"name": "db"}, "data": {"password": "aHVudGVy"}}
DENIED = 'admission webhook "w" denied the request:'


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (r'patch: Invalid value: "{\"a\":\"b\"}": bad', "patch: Invalid value: ***: bad"),
        ('Invalid value: "map[data:map[a:b]]": bad', "Invalid value: ***: bad"),
        ("data: Invalid value: []byte{0x1, 0x2}: bad", "data: Invalid value: ***: bad"),
        ('Invalid value: map[string]string{"a":"}"}: bad', "Invalid value: ***: bad"),
        ("Invalid value: map[a:{b]: bad", "Invalid value: ***"),
        ("got &value.valueUnstructured{Value:5432}", "got &value.valueUnstructured{Value:***}"),
        (f"{DENIED} hunter (aHVudGVy) is weak", f"{DENIED} *** (***) is weak"),
        ('Secret "db" is invalid: type: Invalid value: "x": field is immutable', None),
    ],
)
def test_words_about_a_secret_lose_its_values(said, shown):
    assert secret_mask(SENT, LIVE)(said) == (shown or said)


def test_admission_is_not_quoted_about_a_secret_that_cannot_be_read():
    assert secret_mask(SENT, None)(f"{DENIED} hunter is weak") == f"{DENIED} ***"


def test_words_about_another_object_lose_what_only_the_cluster_knew():
    env = [{"name": "A", "value": "typed-by-hand"}, {"name": "B", "value": "from-the-chart"}]
    mask = object_mask({"env": env[1:]}, {"env": env, "image": "registry/app:1"})
    selector = 'Invalid value: {"matchLabels":{"app":"web"}}: field is immutable'

    assert (
        mask("typed-by-hand from-the-chart registry/app:1") == "*** from-the-chart registry/app:1"
    )
    assert mask(selector) == selector
    assert mask(selector.replace("web", "x" * 200)) == "Invalid value: ***: field is immutable"


def test_an_annotation_that_someone_typed_is_not_quoted():
    annotations = {"snippet": "typed-by-hand", "meta.helm.sh/release-name": "web-frontend"}
    mask = object_mask({}, {"metadata": {"annotations": annotations}})
    assert mask("typed-by-hand in web-frontend") == "*** in web-frontend"
