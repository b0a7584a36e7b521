"""The Python call behind `evaluate`: from what a user gave to a run of each method and seed."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from rnktm_bench._support.paths import cache_dir
from rnktm_bench.data.protocol import Protocol
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.cost import CostMeter
from rnktm_bench.evaluation.pairs import Stereo
from rnktm_bench.evaluation.protocols import find_protocol
from rnktm_bench.evaluation.results import Result
from rnktm_bench.evaluation.runner import Runner
from rnktm_bench.generators.mocap.sources import MotionSource
from rnktm_bench.methods.base import Models, new_context
from rnktm_bench.methods.kcca.settings import KCCASettings
from rnktm_bench.methods.lookup import Wanted, find_methods
from rnktm_bench.methods.registry import DEFAULT_METHODS

_MAX_SEEDS = 1000


def evaluate(
    protocol: str | Path | Protocol,
    data: str | Path | None = None,
    *,
    methods: Sequence[Wanted] | Wanted | None = None,
    model: Models = (),
    mocap: str | Path | MotionSource | None = None,
    stereo: Stereo = None,
    kcca: KCCASettings | None = None,
    actors: Collection[str] | str | None = None,
    pattern: str | None = None,
    fps: float | None = None,
    seed: int = 0,
    seeds: int = 1,
    cost: bool = False,
    out: str | Path | None = None,
    workers: int | None = None,
    device: str | None = None,
) -> list[Result]:
    """A result for each method and each of `seeds` seeds from `seed` on.

    The methods are by default `dt` and `r-nktm`, and on your own clips `motion-lift` too.
    Your own is its class, its import path as "module:Class", or its entry point's name.
    One that is skipped or fails has that `status`, and the others still run. With `out`, results
    are written there, and what it holds of the very same runs is not done again.
    `model` is one or more folders that `train` wrote, to use in place of the shipped models.
    `stereo` is where `kcca` gets its pairs: videos, "training" for the training subjects' own
    views, or None to render some. `kcca` has its settings.
    `actors` limits both training and test to some subjects. `cost` adds the paper's Table 7.
    `fps` is the frames a second of frame folders: by default the dataset's, or 25.
    """
    declared = find_protocol(protocol)
    usual = DEFAULT_METHODS + ("motion-lift",) * (declared.dataset == "own")
    choices = find_methods(usual if methods is None else methods)
    context = new_context(seed, workers, device, model, kcca)
    most = min(_MAX_SEEDS, 2**32 - seed)
    if not 1 <= seeds <= most:
        raise InputError(f"seeds must be from 1 to {most}, not {seeds}")
    folder = None if out is None else Path(out)
    runner = Runner(declared, data, actors, pattern, fps, mocap, stereo, folder, context.workers)
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(context.workers))
        if cost:
            cache_dir().mkdir(parents=True, exist_ok=True)
            scratch = stack.enter_context(TemporaryDirectory(prefix="cost-", dir=cache_dir()))
            runner.meter = CostMeter(runner.plan, Path(scratch), context.workers)
        contexts = [replace(context, seed=number) for number in range(seed, seed + seeds)]
        return [runner.run(choice, each) for choice in choices for each in contexts]
