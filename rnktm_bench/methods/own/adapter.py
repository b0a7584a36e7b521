"""A researcher's own class, made to behave as our methods do."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, get_args

import numpy as np
from pydantic_core import to_jsonable_python

from rnktm_bench._support.seeding import call_seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.errors import InputError, is_disk_full
from rnktm_bench.methods.base import Context, Method, Need, Training
from rnktm_bench.methods.own.identity import Identity
from rnktm_bench.tracking.feature import Feature
from rnktm_bench.tracking.profile import RECOGNITION


class OutsideMethod(Method):
    """Each fit has a new instance, or it could remember the labels of a view that it now tests."""

    kind: ClassVar[type]

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.identity = Identity.of(self.kind)
        self._create = partial(self._instance, context)
        sample = self._call(self._create)
        # Without video, tracks are all that there is to read.
        usual = () if "video" in self.needs else (RECOGNITION,)
        self.features = _features(sample, "features") or usual
        self.pair_features = _features(sample, "pair_features")
        self.pretraining = str(getattr(sample, "pretraining", ""))
        self.takes_seen = getattr(sample, "takes_seen", ())
        self.source = str(getattr(sample, "source", ""))
        self.settings = _as_json("settings", getattr(sample, "settings", {}))
        samples = [sample]
        other = replace(context, seed=self.seed ^ 0xFFFF, workers=self.workers + 1)
        with suppress(Exception):  # as when it has a checkpoint for only some seeds
            samples.append(call_seeded(partial(self._instance, other), other.seed))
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

    def _instance(self, context: Context) -> Any:
        return self.kind(context) if _takes_context(self.kind) else self.kind()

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


def adapted(kind: type) -> type[OutsideMethod]:
    """Refuses a class that has not the shape of a method."""
    for name, argument in (("fit", "training"), ("predict", "clips")):
        function = getattr(kind, name, None)
        if not callable(function) or function is getattr(Method, name):
            raise InputError(f"it has no {name}(self, {argument})")
        try:
            inspect.signature(function).bind("self", argument)
        except TypeError:
            raise InputError(f"{name} must be callable as {name}(self, {argument})") from None
    try:
        inspect.signature(kind).bind(*["context"] * _takes_context(kind))
    except TypeError:
        raise InputError("its constructor may require `context` and nothing else") from None
    needs = getattr(kind, "needs", None) or ()
    needs = (needs,) if isinstance(needs, str) else tuple(needs)
    if unknown := [need for need in needs if need not in get_args(Need)]:
        raise InputError(f"needs has {unknown[0]!r}; choose from {', '.join(get_args(Need))}")
    return type(kind.__name__, (OutsideMethod,), {"kind": kind, "needs": needs})


def _takes_context(kind: type) -> bool:
    return next(iter(inspect.signature(kind).parameters), None) == "context"


def _features(method: object, name: str) -> Sequence[Feature]:
    """Many a network has an attribute of this name that means something else."""
    held = getattr(method, name, ())
    return [f for f in held if isinstance(f, Feature)] if isinstance(held, tuple | list) else ()


def _as_json(what: str, values: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return to_jsonable_python(dict(values), fallback=lambda array: array.tolist())
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{what} must be a dict of text, numbers and lists") from None
