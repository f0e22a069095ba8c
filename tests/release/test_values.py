from pathlib import Path

from fleetdeploy.model.fleet import Chart
from fleetdeploy.release import values

FILES = {
    "Chart.yaml": b"dependencies: [{name: redis}, {name: redis, alias: redis2}]",
    "values.yaml": b"{image: web, ingress: {}, queues: 1, redis2: {port: 1}, replicas: 1}",
    "charts/redis/Chart.yaml": b"name: redis",
    "charts/redis/values.yaml": b"{port: 6379, tls: false}",
    "charts/queue/Chart.yaml": b"name: queue",
}
CHART = Chart("app", "1", Path(), "with an alias", FILES)


def test_a_subchart_has_its_defaults_under_each_alias():
    defaults = values.defaults(CHART)
    assert defaults["redis"] == {"port": 6379, "tls": False}
    assert defaults["redis2"] == {"port": 1, "tls": False}


def test_the_key_of_a_subchart_is_no_misspelling():
    files = FILES | {"values.yaml": b"queues: 1"}
    chart = Chart("app", "1", Path(), "with no values for its subcharts", files)
    assert list(values.near_misses({"redis2": {}, "queue": {}}, chart)) == []


def test_misspellings_are_reported_in_the_order_of_their_keys():
    keys = ["imag", "ingres", "rediss", "replica"]
    warnings = values.near_misses(dict.fromkeys(reversed(keys)), CHART)
    assert [warning.split("'")[1] for warning in warnings] == keys
