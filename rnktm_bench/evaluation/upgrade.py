"""From a result as version 1 stored it to the present format."""

from typing import Any

from rnktm_bench.evaluation.published import PUBLISHED_COPIES
from rnktm_bench.methods.pretraining import learnt_from
from rnktm_bench.methods.registry import METHODS


def upgraded_result(content: dict[str, Any]) -> dict[str, Any]:
    data, settings = content["data"], dict(content["method_settings"])
    pretraining = content["pretraining"]
    if "external" in content["needs"]:
        code = ""
    elif content["method"] in METHODS:
        code = content["versions"].get("rnktm-bench", "")
        if settings.get("pairs", "training") != "training":
            pretraining = settings["pairs"]
        pretraining = pretraining and learnt_from(pretraining, settings)
    else:
        code = settings.pop("code", "")
    return content | {
        "format_version": 2,
        "code": code,
        "method_settings": settings,
        "pretraining": pretraining,
        "data": data | {"frame_counts": PUBLISHED_COPIES.get(data["fingerprint"], "")},
    }
