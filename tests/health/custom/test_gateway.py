import pytest

from tests.support.statuses import custom, read

OLD, NEW = {"name": "old"}, {"name": "new"}
HTTP, HTTPS = NEW | {"sectionName": "http"}, NEW | {"sectionName": "https"}


def judged(kind, spec, listed, key, entries):
    """Each entry is a reference, the generation that it is about, and whether it is accepted."""
    status = [
        {key: ref, "conditions": [{"type": "Accepted", "status": ok, "observedGeneration": seen}]}
        for ref, seen, ok in entries
    ]
    obj = custom(kind, {listed: status}, spec=spec)
    obj["metadata"]["namespace"] = "blue"
    return read(obj).health


@pytest.mark.parametrize(
    ("parents", "entries", "health"),
    [
        ([NEW], [(OLD, 1, True), (NEW, 2, True)], "ready"),
        ([NEW], [(OLD, 2, False), (NEW, 2, True)], "ready"),
        ([NEW], [(OLD, 2, True), (NEW, 2, False)], "failed"),
        ([NEW], [(OLD, 2, True)], "progressing"),
        ([OLD, NEW], [(OLD, 1, True), (NEW, 2, True)], "progressing"),
        ([NEW], [(NEW | {"namespace": "blue", "kind": "Gateway"}, 2, True)], "ready"),
        ([NEW], [(NEW | {"namespace": "green"}, 2, False), (NEW, 2, True)], "ready"),
        ([HTTPS], [(HTTP, None, False), (HTTPS, None, True)], "ready"),
        ([HTTPS], [(NEW, 2, True)], "ready"),
        ([NEW], [(NEW, 1, False), (NEW, 2, True)], "ready"),  # Another controller took it over.
        ([], [(OLD, 1, False)], "silent"),
        ([OLD, NEW], [(OLD, 2, True), (NEW, 2, True)], "ready"),
        ([OLD, NEW], [(OLD, 2, True)], "progressing"),
        ([OLD, NEW], [(OLD, 2, False)], "failed"),
        ([HTTP, HTTPS], [(HTTP, 2, True)], "progressing"),
        ([HTTP, HTTPS], [(NEW, 2, True)], "ready"),
        ([NEW], [(HTTP, 2, True)], "ready"),
        ([NEW], [], "progressing"),
        ([NEW, OLD | {"kind": "Service"}], [(NEW, 2, True)], "ready"),
    ],
)
def test_only_the_parents_in_a_routes_spec_count(parents, entries, health):
    kind, spec = "gateway.networking.k8s.io/v1 HTTPRoute", {"parentRefs": parents}
    assert judged(kind, spec, "parents", "parentRef", entries) == health


@pytest.mark.parametrize(
    "kind", ["gateway.networking.k8s.io/v1 BackendTLSPolicy", "example.org/v1 RetryPolicy"]
)
@pytest.mark.parametrize(
    ("target", "entries", "health"),
    [
        ("Gateway", [(OLD, 2, False), (NEW, 2, True)], "ready"),
        ("Service", [(OLD, 1, False), (NEW, 2, True)], "ready"),
        ("Service", [(OLD, 2, False), (NEW, 2, True)], "failed"),
        ("Service", [(OLD, 1, True)], "progressing"),
    ],
)
def test_a_policys_former_ancestors_do_not_count(kind, target, entries, health):
    spec = {"targetRefs": [NEW | {"kind": target}]}
    assert judged(kind, spec, "ancestors", "ancestorRef", entries) == health


def test_a_route_with_no_status_names_the_parent_that_it_waits_for():
    route = custom("gateway.networking.k8s.io/v1 GRPCRoute", spec={"parentRefs": [HTTPS]})
    assert "Gateway new (section https) has not answered" in read(route).summary


def test_a_policy_waits_for_each_gateway_that_it_targets():
    spec = {"targetRefs": [ref | {"kind": "Gateway"} for ref in (OLD, NEW)]}
    kind, entries = "example.org/v1 RetryPolicy", [(OLD, 2, True)]
    assert judged(kind, spec, "ancestors", "ancestorRef", entries) == "progressing"
