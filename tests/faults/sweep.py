"""Puts one passing fault on each request of an install, and then of an upgrade, in turn.

One run has a namespace for each position: the Nth request that names namespace N meets the fault.
So does the first of each request that names none, such as discovery or a shared watch.
"""

import json
import re
import secrets
import sys
from collections import Counter
from dataclasses import dataclass, field

from tests.faults.chart import Snapshot, write_chart
from tests.support.cli import Fleet
from tests.support.proxy import DROP, LOSE_ANSWER, FaultProxy, Reply, Reword

FAULTS = {
    "500": Reply(500, "Internal error"),
    "503": Reply(503, text="<h1>Service Unavailable</h1>"),
    "429": Reply(429, retry_after=1),
    "lost answer": LOSE_ANSWER,
    "reset": DROP,
    "expired token": Reply(401, "Unauthorized"),
}
POSITIONS = range(1, 65)
"""More than a target has requests, which a whole sweep checks."""
_PATIENCE = 1800
_EXEC = "client.authentication.k8s.io/v1beta1"


@dataclass
class Swept:
    title: str
    struck: int = 0
    """Requests that met a fault."""
    problems: list = field(default_factory=list)

    def __str__(self):
        ending = "\n  ".join(["FAILED", *self.problems]) if self.problems else "all deployed"
        return f"{self.title}, {self.struck} requests struck: {ending}"


def sweep(cluster, folder, helm, plan):
    """`plan` is a list of (fault, position). Yields how the install went, then the upgrade."""
    prefix = f"w{secrets.token_hex(3)}"
    wanted = {f"{prefix}-{number:03}": each for number, each in enumerate(plan)}
    control = f"{prefix}-999"
    namespaces = [*wanted, control]
    kinds = list(dict.fromkeys(fault for fault, _ in plan))
    folder.mkdir(parents=True, exist_ok=True)
    fleet, chart = Fleet(folder, folder, helm), write_chart(folder / "chart")
    for revision, edition in enumerate(("install", "upgrade"), 1):
        fleet.write(
            {
                "name": prefix,
                "chart": chart,
                "values": {"prefix": prefix, "edition": edition},
                "rollout": {"maxFailures": "100%", "perCluster": 16},
                "clusters": [{"name": cluster.name, "namespaces": namespaces}],
            }
        )
        striker = _Striker(prefix, wanted, kinds, cluster.token)
        with FaultProxy(cluster.lab, cluster.name) as proxy:
            proxy.choose = striker.choose
            config = proxy.kubeconfig(folder / "config", _login())
            env = {"KUBECONFIG": config, "FLEETDEPLOY_STATE_DIR": folder / "state"}
            result = fleet.json("run", env=env, timeout=_PATIENCE)
        swept = Swept(f"Helm {helm}, {edition}, {', '.join(kinds)}", len(striker.struck))
        if (requests := striker.counts[control]) > POSITIONS[-1] and len(plan) >= len(POSITIONS):
            swept.problems.append(f"a target has {requests} requests, so some were never struck")
        # A busy machine can seem to be an outage, which costs only time too.
        warnings = [each for each in result.json["warnings"] if "no contact" not in each]
        if result.code or warnings:
            swept.problems.append(f"exit {result.code}: {warnings}")
        snapshot = Snapshot(cluster, prefix, namespaces)
        for target in result.json["targets"]:
            namespace = target["namespace"]
            wrong = [*snapshot.shortfalls(namespace, edition, revision)]
            if target["state"] != "deployed" or wrong:
                said = f"{target['state']}: {target['message']}"
                swept.problems.append(f"{striker.struck.get(namespace)}: {said}; {wrong}")
        yield swept


class _Striker:
    def __init__(self, prefix, wanted, kinds, token):
        self.counts, self.struck = Counter(), {}
        self._namespace = re.compile(rf"{prefix}-\d\d\d")
        self._wanted, self._kinds = wanted, kinds
        self._logged_in = Reword({"Authorization": f"Bearer {token}"})

    def choose(self, seen):
        request = f"{seen.method} {seen.path.partition('?')[0]}"
        if found := self._namespace.search(seen.path + seen.body.decode(errors="replace")):
            key = found[0]
            # These come with time, and would shift the positions. The first of each has one.
            periodic = (
                seen.method != "DELETE" and "/leases/" in seen.path
            ) or "watch=" in seen.path
            if periodic and self.counts[request]:
                return self._logged_in
            self.counts.update([key, request])
            fault, position = self._wanted.get(key, (None, None))
            due = self.counts[key] == position
        else:
            key = request + " (watch)" * ("watch=" in seen.path)
            fault, due = self._kinds[len(self.struck) % len(self._kinds)], key not in self.struck
        if not due:
            return self._logged_in
        self.struck[key] = f"{fault} on {request}"
        if fault == "lost answer":
            return Reword(self._logged_in.headers, then=LOSE_ANSWER)
        return FAULTS[fault]


def _login():
    """A plugin with a new token each time, which the proxy exchanges for the lab's."""
    answer = json.dumps({"apiVersion": _EXEC, "status": {"token": "token-%s"}})
    script = f"import os; print({answer!r} % os.urandom(8).hex())"
    return {"exec": {"apiVersion": _EXEC, "command": sys.executable, "args": ["-Sc", script]}}
