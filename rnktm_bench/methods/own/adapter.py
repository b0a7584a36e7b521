"""A researcher's own class, made to behave as our methods do."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from rnktm_bench._support.seeding import call_seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.errors import InputError, is_disk_full
from rnktm_bench.methods.base import Context, Method, Training
from rnktm_bench.methods.own.code import OwnCode
from rnktm_bench.methods.own.identity import Identity
from rnktm_bench.tracking.feature import Feature
from rnktm_bench.tracking.profile import RECOGNITION


class OwnMethod(Method):
    """Each fit has a new instance, or it could remember the labels of a view that it now tests."""

    is_repeatable = False  # it may read weights or settings that no fingerprint covers

    def __init__(
        self, context: Context, kind: type, create: Callable[[Context], Any], values: dict[str, Any]
    ) -> None:
        super().__init__(context)
        self.kind, self.identity = kind, Identity.of(kind, values.values())
        self._create = partial(create, context)
        sample = self._call(self._create)
        # Without video, tracks are all that there is to read.
        usual = () if "video" in self.needs else (RECOGNITION,)
        self.features = _features(sample, "features") or usual
        self.pair_features = _features(sample, "pair_features")
        self.pretraining = str(getattr(sample, "pretraining", ""))
        self.takes_seen = getattr(sample, "takes_seen", ())
        self.source = str(getattr(sample, "source", ""))
        self.facts = _as_json("settings", getattr(sample, "settings", {}))
        samples = [sample]
        other = replace(context, seed=self.seed ^ 0xFFFF, workers=self.workers + 1)
        with suppress(Exception):  # as when it has a checkpoint for only some seeds
            samples.append(call_seeded(partial(create, other), other.seed))
        self._code, self.weights_fingerprint = self.identity.fingerprints(*samples)

    def code_fingerprint(self) -> str:
        return self._code

    def files_read(self) -> dict[str, str]:
        return self.identity.files.fingerprints()

    def fit(self, training: Training) -> dict[str, Any]:
        def start() -> Any:
            self.fitted = self._create()
            return self.fitted.fit(training)

        chosen = self._call(start)
        return _as_json("what fit returns", chosen) if isinstance(chosen, Mapping) else {}

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        return self._call(lambda: np.asarray(self.fitted.predict(clips)))

    def model(self) -> tuple[object, OwnCode]:
        return self.fitted, self.identity.own

    def end_run(self) -> None:
        self.identity.end_run(self.kind)

    def _call(self, function: Callable[[], Any]) -> Any:
        try:
            with self.identity.files.watch():
                return call_seeded(function, self.seed)
        except Exception as error:
            if is_disk_full(error):
                raise
            file = getattr(inspect.getmodule(self.kind), "__file__", None)
            own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
            place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}: " if own else ""
            cause = str(error) if isinstance(error, InputError) else repr(error)
            raise InputError(place + cause) from error


def _features(method: object, name: str) -> Sequence[Feature]:
    """Many a network has an attribute of this name that means something else."""
    held = getattr(method, name, ())
    return [f for f in held if isinstance(f, Feature)] if isinstance(held, tuple | list) else ()


def _as_json(what: str, values: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return to_jsonable_python(dict(values), fallback=lambda array: array.tolist())
    except AttributeError, TypeError, ValueError:
        raise InputError(f"{what} must be a dict of text, numbers and lists") from None
