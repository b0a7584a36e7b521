"""The Python call behind `evaluate`: from what a user gave to a run of each method and seed."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from rnktm_bench._support.paths import cache_dir
from rnktm_bench.data.protocol import Protocol
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.cost import CostMeter
from rnktm_bench.evaluation.pairs import Stereo
from rnktm_bench.evaluation.protocols import find_protocol
from rnktm_bench.evaluation.results import Result
from rnktm_bench.evaluation.runner import Runner
from rnktm_bench.generators.mocap.sources import MotionSource
from rnktm_bench.methods.base import Models, new_context
from rnktm_bench.methods.lookup import Wanted, find_methods
from rnktm_bench.methods.registry import DEFAULT_FOR_OWN_CLIPS, DEFAULT_METHODS
from rnktm_bench.methods.settings import Settings

if TYPE_CHECKING:
    from rnktm_bench import KCCASettings

_MAX_SEEDS = 1000


def evaluate(
    protocol: str | Path | Protocol,
    data: str | Path | None = None,
    *,
    methods: Sequence[Wanted] | Wanted = None,
    settings: Settings = None,
    model: Models = (),
    mocap: str | Path | MotionSource | None = None,
    stereo: Stereo = None,
    kcca: "KCCASettings | None" = None,  # noqa: UP037 - or `inspect.signature` would fail
    actors: Collection[str] | str | None = None,
    pattern: str | None = None,
    fps: float | None = None,
    backgrounds: str | Path | None = None,
    seed: int = 0,
    seeds: int = 1,
    cost: bool = False,
    out: str | Path | None = None,
    workers: int | None = None,
    device: str | None = None,
) -> list[Result]:
    """Score methods on a protocol.

    Parameters
    ----------
    protocol : str, Path or Protocol
        A name from `rnktm-bench list protocols`, a .toml file, or your own.
    data : str or Path, optional
        The dataset's folder, by default the user data folder. For your own clips, their folder or
        CSV file; for a synthetic protocol, a labelled corpus.
    methods : a method or a list of them, optional
        Names from `rnktm-bench list methods`, or "all". Your own is its class, a
        `functools.partial` of that, an instance, "module:Class", or its entry point's name.
        By default, those that `rnktm-bench evaluate --help` names.
    settings : dict, optional
        As `{"NAME.key": value}` or `{"NAME": {"key": value}}`, where NAME is a method's name in
        tables. `rnktm-bench list settings` has ours; your own are its constructor's keywords.
    model : str, Path, or a list of them, optional
        Folders that `train` wrote, in place of the shipped networks.
    mocap : str or Path, optional
        Motion capture for methods that need it, and for rendered pairs. By default CMU, if it has
        been downloaded.
    stereo : str, Path or StereoPairs, optional
        For methods that need pairs: stereo videos, or "training" for the training subjects in the
        source and target views. By default, pairs are rendered.
    kcca : KCCASettings, optional
        For every method that takes such settings. `settings` go on top of them.
    actors : str or list of str, optional
        Train and test on only these subjects, or on a group such as "development".
    pattern : str, optional
        How your own folders are named, such as "{label}/{view}/{subject}/*".
    fps : float, optional
        Frames a second of frame folders. By default the dataset's, or 25.
    backgrounds : str or Path, optional
        For "ixmas-wild", a picture or a folder of them, in place of the generated backgrounds.
    seed, seeds : int, default=0 and 1
        Run so many `seeds`, from `seed` on.
    cost : bool, default=False
        Also measure time and size, as in the paper's Table 7.
    out : str or Path, optional
        A folder for result files. What it holds of the very same runs is not done again.
    workers : int, optional
        By default, one for each core.
    device : str, optional
        "cpu", "cuda", "cuda:N" or "mps". By default, a GPU if there is one.

    Returns
    -------
    list of Result
        One for each method and seed. One that is skipped or fails has that `status`, and the
        others still run.

    Examples
    --------
    >>> (result,) = evaluate("ixmas-pairwise", "ixmas", methods="dt", settings={"dt.c_grid": 10})
    >>> result.name, len(result.accuracies())
    ('dt (c_grid=10)', 20)
    """
    request = DataRequest(find_protocol(protocol), data, actors, pattern, fps, backgrounds)
    usual = list(DEFAULT_METHODS)
    if request.protocol.dataset == "own":
        usual.append(DEFAULT_FOR_OWN_CLIPS)
    choices = find_methods(usual if methods is None else methods, settings, kcca)
    context = new_context(seed, workers, device, model)
    most = min(_MAX_SEEDS, 2**32 - seed)
    if not 1 <= seeds <= most:
        raise InputError(f"seeds must be from 1 to {most}, not {seeds}")
    folder = None if out is None else Path(out)
    runner = Runner(request, mocap, stereo, folder, context.workers)
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(context.workers))
        if cost:
            cache_dir().mkdir(parents=True, exist_ok=True)
            scratch = stack.enter_context(TemporaryDirectory(prefix="cost-", dir=cache_dir()))
            runner.meter = CostMeter(runner.plan, Path(scratch), context.workers)
        contexts = [replace(context, seed=number) for number in range(seed, seed + seeds)]
        return [runner.run(choice, each) for choice in choices for each in contexts]
