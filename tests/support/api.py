"""A small synchronous client for one lab cluster, as its administrator. Objects are dicts.

    east.create_namespace(unique)
    east.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {...}})    # or YAML text
    east.get("Deployment", "web", unique)                   # None if it is not there
    east.list("Pod", unique, selector="app=web")            # no namespace: all of them
    east.patch("Deployment", "web", unique, {"spec": {"replicas": 2}})    # a JSON merge patch
    east.patch("Widget", "w", unique, {"status": {...}}, subresource="status")
    east.delete("ClusterRole", unique)                      # False if it was not there
    east.events(unique, "web-0"), east.logs("web-0", unique, previous="true")
    east.request("GET", "/version")                         # any path; raises ApiError

    east.helm("install", "web", chart, "-n", unique, major=3)    # .stdout; check=False may fail
    east.releases(unique)            # `helm list` of every state: name, revision, status, ...
    east.history("web", unique)      # `helm history`, oldest first; [] with no such release
    east.values("web", unique)       # `helm get values`

`east.name`, `.server`, `.token` and `.ca_data` are there for inventories without a kubeconfig.
A kind is found by discovery, so custom resources work. Write "Widget.example.com" where several
groups have the kind: the lab is shared, so give a test's CRDs a group made from `unique`.
"""

import json
import os
import ssl
import subprocess
from urllib.parse import urlencode
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import yaml

from fleetdeploy.helm.runner import GO_TUNING, QUICK_START
from tests.support.waiting import eventually

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v={};as=APIGroupDiscoveryList"
# Kubernetes 1.29 serves only the beta.
_AGGREGATED = {"Accept": ",".join(map(_DISCOVERY.format, ("v2", "v2beta1")))}


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


class Cluster:
    def __init__(self, lab, name):
        self.lab = lab
        self.name = name
        self.server = lab.server(name)
        self.token = lab.token()
        self.ca_data = lab.ca_data
        self._resources = {}

    def request(self, method, path, body=None, headers=None):
        return json.loads(self._text(method, path, body, headers))

    def get(self, kind, name, namespace=None):
        return self._unless_absent("GET", self.path(kind, name, namespace))

    def list(self, kind, namespace=None, selector=""):
        query = urlencode({"labelSelector": selector})
        return self.request("GET", f"{self.path(kind, None, namespace)}?{query}")["items"]

    def apply(self, obj, namespace=None, manager="tests"):
        """Create or update by server-side apply, taking over any field that it sets.

        For a CRD, it returns once discovery lists the kind.
        """
        obj = yaml.safe_load(obj) if isinstance(obj, str) else obj
        group = obj["apiVersion"].rpartition("/")[0]
        metadata = obj["metadata"]
        path = self.path(
            f"{obj['kind']}.{group}",
            metadata["name"],
            metadata.get("namespace", namespace),
            obj["apiVersion"],
        )
        headers = {"Content-Type": "application/apply-patch+yaml"}
        stored = self.request("PATCH", f"{path}?fieldManager={manager}&force=true", obj, headers)
        if obj["kind"] == "CustomResourceDefinition":
            self._await_kind(f"{obj['spec']['names']['kind']}.{obj['spec']['group']}")
        return stored

    def patch(self, kind, name, namespace, patch, subresource=None):
        path = self.path(kind, name, namespace) + (f"/{subresource}" if subresource else "")
        headers = {"Content-Type": "application/merge-patch+json"}
        return self.request("PATCH", f"{path}?fieldManager=tests", patch, headers)

    def delete(self, kind, name, namespace=None):
        path = self.path(kind, name, namespace)
        return self._unless_absent("DELETE", f"{path}?propagationPolicy=Background") is not None

    def create_namespace(self, name, labels=None):
        """Returns once pods can be created in it."""
        metadata = {"name": name, "labels": labels or {}}
        created = self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        eventually(lambda: self.get("ServiceAccount", "default", name))
        return created

    def events(self, namespace, about=None):
        found = self.list("Event", namespace)
        return [event for event in found if about in (None, event["involvedObject"]["name"])]

    def first_change(self, kind, namespace):
        """The first event of a watch that names no resourceVersion."""
        tls = ssl.create_default_context(cafile=self.lab.folder.ca_certificate)
        url = f"{self.server}{self.path(kind, None, namespace)}?watch=true"
        request = Request(url, headers={"Authorization": f"Bearer {self.token}"})
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=tls))
        with opener.open(request, timeout=120) as events:
            return json.loads(events.readline())

    def logs(self, pod, namespace, **options):
        return self._text("GET", f"{self.path('Pod', pod, namespace)}/log?{urlencode(options)}")

    def helm(self, *args, major=4, check=True, env=None):
        where = ["--kubeconfig", self.lab.kubeconfig, "--kube-context", self.name]
        command = [str(word) for word in (self.lab.helm(major), *where, *args)]
        env = {**os.environ, **GO_TUNING, **QUICK_START, **(env or {})}
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=env)
        assert not (check and done.returncode), f"helm {args} failed:\n{done.stdout}{done.stderr}"
        return done

    def releases(self, namespace):
        listed = self.helm("list", "--all", "-n", namespace, "-o", "json", major=3)
        return [{**each, "revision": int(each["revision"])} for each in json.loads(listed.stdout)]

    def history(self, release, namespace):
        done = self.helm("history", release, "-n", namespace, "-o", "json", check=False)
        if "release: not found" in done.stderr:
            return []
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def values(self, release, namespace):
        done = self.helm("get", "values", release, "-n", namespace, "-o", "json")
        return json.loads(done.stdout) or {}

    def serves(self, kind):
        return kind in self._resources or kind in self._discover()

    def path(self, kind, name=None, namespace=None, api_version=None):
        if kind not in self._resources:
            self._await_kind(kind)
        preferred, plural, namespaced = self._resources[kind]
        version = api_version or preferred
        parts = ["/apis" if "/" in version else "/api", version]
        if namespaced and namespace:
            parts += ["namespaces", namespace]
        elif namespaced and name:
            raise ValueError(f"{kind} {name} needs a namespace")
        return "/".join([*parts, plural, *([name] if name else [])])

    def _await_kind(self, kind):
        """A new CRD takes a moment to reach discovery."""
        eventually(lambda: self._discover()[kind])

    def _discover(self):
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers=_AGGREGATED)["items"]:
                name = group["metadata"].get("name", "")
                for version in group["versions"]:
                    api_version = f"{name}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", []):
                        kind = resource["responseKind"]["kind"]
                        entry = (api_version, resource["resource"], resource["scope"] != "Cluster")
                        self._resources.setdefault(kind, entry)
                        self._resources.setdefault(f"{kind}.{name}", entry)
        return self._resources

    def _unless_absent(self, method, path):
        try:
            return self.request(method, path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def _text(self, method, path, body=None, headers=None):
        status, content = self.lab.request(self.name, method, path, body, headers)
        if status >= 400:
            raise ApiError(status, content.decode())
        return content.decode()
