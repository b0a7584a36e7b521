"""From a result as an earlier version of its format stored it to the present one."""

from typing import Any

from rnktm_bench.evaluation.published import PUBLISHED_COPIES
from rnktm_bench.methods.registry import METHODS


def upgraded_result(content: dict[str, Any]) -> dict[str, Any]:
    """The JSON of version 3, from that of version 1 or 2."""
    return _from_version_2(_from_version_1(content) if content["format_version"] == 1 else content)


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    data, settings = content["data"], dict(content["method_settings"])
    pretraining = content["pretraining"]
    if "external" in content["needs"]:
        code = ""
    elif entry := METHODS.get(content["method"]):
        code = content["versions"].get("rnktm-bench", "")
        if settings.get("pairs", "training") != "training":
            pretraining = settings["pairs"]
        pretraining = entry.pretraining.told(pretraining)
    else:
        code = settings.pop("code", "")
    return content | {
        "code": code,
        "method_settings": settings,
        "pretraining": pretraining,
        "data": data | {"frame_counts": PUBLISHED_COPIES.get(data["fingerprint"], "")},
    }


def _from_version_2(content: dict[str, Any]) -> dict[str, Any]:
    """Only --kcca could change a setting, and those were stored together as "options"."""
    settings, changed, command = dict(content["method_settings"]), {}, content.get("command", [])
    if entry := METHODS.get(content["method"]):
        settings |= settings.pop("options", {})
        typed = command[command.index("--kcca") + 1].split(",") if "--kcca" in command else []
        keys = (item.partition("=")[0] for item in typed)
        changed = {key: settings[key] for key in keys if key not in entry.fixed}
    features = {
        kind: {"sampling" if key == "glimpsing" else key: value for key, value in feature.items()}
        for kind, feature in content["features"].items()
    }
    new = {"method_settings": settings, "changed_settings": changed, "features": features}
    return content | new | {"format_version": 3}
