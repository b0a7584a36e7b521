"""The paper's figures, as files."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from rnktm_bench._support.storage import atomic_path
from rnktm_bench.errors import choose
from rnktm_bench.evaluation.results import Result
from rnktm_bench.reports.result_figures import draw_ranking
from rnktm_bench.reports.standings import rankings

log = logging.getLogger(__name__)

_STYLE = {
    "text.parse_math": False,  # class names are users' text
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def figures(
    results: Sequence[Result] = (),
    out: str | Path = "figures",
    *,
    format: str = "png",
    methods: Sequence[str] = (),
    model: str | Path | None = None,
    mocap: str | Path | None = None,
) -> list[Path]:
    """Draw the figures that results allow or, without any, the cameras and R-NKTM's layers.

    Parameters
    ----------
    results : list of Result, default=()
        From `evaluate` or `load_results`.
    out : str or Path, default="figures"
        The folder that they go into.
    format : {"png", "pdf", "svg"}, default="png"
        Of the files.
    methods : list of str, default=()
        Draw only these.
    model : str or Path, optional
        Without results: R-NKTM as `train` wrote it, in place of the shipped one.
    mocap : str or Path, optional
        Without results: takes that it has not seen, in place of the built-in motions.

    Returns
    -------
    list of Path
        The files written.
    """
    choose("format", format, dict.fromkeys(("png", "pdf", "svg")))
    methods = [method.lower() for method in methods]
    for method in methods:
        choose("method", method, {result.method.lower(): result for result in results})
    results = [result for result in results if not methods or result.method.lower() in methods]
    drawn = _of_results(results) if results else _of_model(model, mocap)
    paths = save_figures(drawn, Path(out), format)
    for path in paths:
        log.info("Wrote %s", path)
    return paths


def save_figures(drawn: Iterator[tuple[str, Figure]], out: Path, format: str) -> list[Path]:
    """Each is drawn only as it is asked for, and so in the house style."""
    paths = []
    with rc_context(_STYLE):  # type: ignore[arg-type]
        for name, figure in drawn:
            paths.append(out / f"{name}.{format}")
            with atomic_path(paths[-1]) as partial:
                figure.savefig(partial, dpi=130)
    return paths


def _of_results(results: Sequence[Result]) -> Iterator[tuple[str, Figure]]:
    stems: list[str] = []
    for ranking in rankings(results):
        stems.append(f"{ranking.protocol.name}.{len(ranking.data.subjects)}-subjects")
        count = stems.count(stems[-1])
        stem = f"{stems[-1]}.{count}" if count > 1 else stems[-1]
        yield from ((f"{stem}.{name}", figure) for name, figure in draw_ranking(ranking))


def _of_model(model: str | Path | None, mocap: str | Path | None) -> Iterator[tuple[str, Figure]]:
    from rnktm_bench.methods.rnktm.network import RNKTM
    from rnktm_bench.reports.model_figures import hemisphere, layer_outputs

    network = RNKTM.load(model) if model else RNKTM.pretrained()
    yield "layer-outputs", layer_outputs(network, mocap)
    yield "hemisphere", hemisphere(network.card.corpus.settings.cameras)
