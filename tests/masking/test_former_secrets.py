import random

import pytest

from fleetdeploy.masking import former_secrets
from fleetdeploy.masking.former_secrets import COMPLETE, places_of, united
from fleetdeploy.masking.masker import Masker
from tests.support.objects import config, identified


def noted(values, *secrets):
    return united((), places_of(values, Masker(secrets, parts=False).text))


def found(stored, places, given=None):
    return former_secrets.find(stored, places, lambda: given or {})


def test_a_former_secret_is_told_from_its_neighbours_and_from_names_of_secrets():
    def holding(dsn):
        return {
            "env": [{"name": "WORKERS", "value": "1"}, {"name": "URL", "value": dsn}],
            "extra": [{"name": "DB_PASSWORD", "value": "typed-in-by-hand"}],
            "existingSecret": "postgresql",
            "topologyKey": "kubernetes.io/hostname",
        }

    places = noted(holding("db://new-secret"), "new-secret")

    assert places == (COMPLETE, "env[URL].value")
    assert found(holding("db://old"), places) == {"db://old", "typed-in-by-hand"}


def test_numbers_keys_and_names_of_items_are_found_and_never_noted():
    def holding(pin, age):
        users = [{"name": f"login-{age}", "pw": f"pw-{age}"}]
        return {"pin": pin, "clients": {f"sk-{age}": 1}, "users": users, "tag": age}

    places = noted(holding(90210777, "new"), "90210777", "sk-new", "login-new", "pw-new")

    assert places == (COMPLETE, "clients.<key>", "pin", "users.*")
    assert found(holding(48151623, "old"), places) == {"48151623", "sk-old", "login-old", "pw-old"}


def test_an_undeclared_password_is_guessed_but_not_the_name_of_a_secret():
    values = {"password": "*2470C0C06DEE", "apiKeySecret": "orders-db-2", "tag": "2470C0C06DEE"}
    assert list(former_secrets.undeclared(values)) == ["*2470C0C06DEE"]


def test_an_undeclared_password_need_not_look_random_but_must_be_more_than_a_word():
    values = {"password": "Summer2024", "db": {"password": "postgres"}}
    assert list(former_secrets.undeclared(values)) == ["Summer2024"]


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("SMTP_PASS", "Summer2024", "***"),
        ("MYSQL_PWD", "Zk81qPw7Lm2x", "***"),
        ("dbPass", "Zk81qPw7Lm2x", "***"),
        ("url", "postgres://u:Summer2024@db/x", "postgres://u:***@db/x"),
        ("url", "smtp://ann@example.org:Summer2024@mail", "smtp://ann@example.org:***@mail"),
        ("database", "web:Summer2024@tcp(db:3306)/x", "web:***@tcp(db:3306)/x"),
        ("refreshTokenSecret", "9fdeadbeef8a77c1", "***"),
        ("key", "Zk81qPw7Lm2xT5", "***"),
        ("conf", "mode=fast\npassword=Zk81qPw7Lm2x", "mode=fast\npassword=***"),
        ("gh", "ghp_Zk81qPw7Lm2xZk81", "***"),
        ("hook", "https://hooks.slack.com/T0AB/Zk81qPw7", "https://hooks.slack.com/***"),
        ("CHAT_WEBHOOK_URL", "https://chat.example.com/Zk81qPw7", "***"),
        ("pem", f"BEGIN PRIVATE KEY-----\n{'Zk81qPw7' * 8}\n", "BEGIN PRIVATE KEY-----\n***\n"),
    ],
)
def test_a_name_or_a_shape_marks_a_password_now_and_in_a_stored_revision(name, value, shown):
    values = {name: value}
    assert Masker(former_secrets.undeclared(values)).text(value) == shown
    assert Masker(found(values, [COMPLETE])).text(value) == shown


def test_placeholders_names_and_addresses_are_not_taken_for_passwords():
    values = {
        "PWD": "/builds/x7Kq29fj",
        "proxy_pass": "http://backend:8080",
        "key": "node.k8s.io/unreachable",
        "apiTokenSecret": "orders-token",
        "urls": ["postgres://u:$(DB_PASSWORD)@db/x", "postgres://postgres:postgres@db/x"],
        "conf": "secret: orders-db-2\npassword: <password>\ntoken: ${TOKEN}",
    }
    assert found(values, [COMPLETE]) == set()


def test_a_secret_that_a_patch_has_put_in_an_object_is_found_there():
    old, new = ([identified(config(pin=f"{age}-pin", level=age))] for age in ("old", "new"))
    patch = [{"op": "add", "path": "/data/pin", "value": "new-pin"}]

    places = former_secrets.patched_places([patch], new, Masker(["new-pin"]).text)

    assert former_secrets.find_patched(old, places) == {"old-pin"}
    crowded = united((), [*places, *map(str, range(300))])
    assert former_secrets.find_patched(old, crowded) == {"old-pin"}


def test_only_the_crowded_places_are_widened():
    def holding(age):
        many = {f"a{number}": f"text-{age}-{number}" for number in range(250)}
        return {"s": many | {"plain": "same"}, "image": {"login": f"pull-{age}", "tag": age}}

    places = noted(holding("new"), "text-new", "pull-new")

    assert places == (COMPLETE, "image.login", "s.*")
    hidden = found(holding("old"), places, given=holding("new"))
    assert hidden == {"pull-old", *(f"text-old-{number}" for number in range(250))}


def test_a_full_list_of_the_first_release_hides_every_value():
    places = [f"s.a{number}" for number in range(200)]

    assert found({"dropped": "old"}, places) == {"old"}
    assert found({"dropped": "old"}, united(places, [COMPLETE])) == {"old"}


def test_no_secret_is_lost_or_noted_however_many_there_are():
    for seed in range(30):
        rng, secrets = random.Random(seed), []
        values = {f"top{number}": random_values(rng, secrets, 4) for number in range(seed * 10)}

        places = noted(values, *secrets)

        assert len(places) <= 200 and "QZ" not in "".join(places)
        assert found(values, places) >= set(secrets)


def random_values(rng, secrets, depth):
    def text(plain):
        if rng.random() < 0.8:
            return plain
        secrets.append(f"QZ{len(secrets):06}")
        return secrets[-1]

    if depth == 0 or rng.random() < 0.3:
        return text("plain")
    items = [random_values(rng, secrets, depth - 1) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.3:
        return [{"name": text(f"i.{at}"), "value": item} for at, item in enumerate(items)]
    keys = ["a", "example.com/b", "", "c[0]", ".d"]
    return {text(key): item for key, item in zip(rng.sample(keys, 3), items, strict=False)}
