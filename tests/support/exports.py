"""Exports in this process, and what a kubelet would make of them."""

import base64
import re

import yaml
from typer.testing import CliRunner

from fleetdeploy.cli.app import app
from tests.support.charts import write_file


def export(path, *flags):
    return CliRunner().invoke(app, ["export", str(path), "--image=fleetdeploy:1", *flags])


def exported(path, *flags):
    """The objects, by kind."""
    result = export(path, *flags)
    assert result.exit_code == 0, (result.output, result.exception)
    return {each["kind"]: each for each in yaml.safe_load_all(result.stdout)}


def pod_of(objects):
    job = objects["CronJob"]["spec"]["jobTemplate"] if "CronJob" in objects else objects["Job"]
    return job["spec"]["template"]


def mount(pod, config_map, secret, root):
    """Writes the pod's files below `root`, which stands for its `/`."""
    data = {key: text.encode() for key, text in config_map.get("data", {}).items()}
    data |= {key: base64.b64decode(text) for key, text in config_map.get("binaryData", {}).items()}
    (volume,) = (each for each in pod["spec"]["volumes"] if "projected" in each)
    files = [
        (item, (data if kind == "configMap" else secret)[item["key"]])
        for source in volume["projected"]["sources"]
        for kind, reference in source.items()
        for item in reference["items"]
    ]
    for place in pod["spec"]["containers"][0]["volumeMounts"]:
        part = place.get("subPath", "")
        for item, content in files if place["name"] == volume["name"] else ():
            if not part or f"{item['path']}/".startswith(f"{part}/"):
                path = root / place["mountPath"][1:] / item["path"][len(part) :].lstrip("/")
                write_file(path, content).chmod(item.get("mode", 0o644) | 0o200)


def command_line(pod, secret, root):
    """The container's arguments and variables, with its paths moved below `root`."""
    (container,) = pod["spec"]["containers"]
    env = {}

    def expand(text):
        text = re.sub(r"\$\$|\$\((\w+)\)", lambda m: env[m[1]] if m[1] else "$", text)
        return f"{root}{text}" if text.startswith("/") else text

    for variable in container["env"]:
        match variable:
            case {"value": text}:
                value = expand(text)
            case {"valueFrom": {"secretKeyRef": {"key": key}}}:
                value = secret[key].decode()
            case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                section, key = re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", path).groups()
                value = pod["metadata"][section][key]
        env[variable["name"]] = value
    return [expand(word) for word in container["args"]], env
