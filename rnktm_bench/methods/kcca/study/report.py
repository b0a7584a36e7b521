"""The tables and figures of Wang and Sahbi's slides, from a study's file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from rnktm_bench.errors import choose
from rnktm_bench.methods.kcca.settings import KCCASettings
from rnktm_bench.methods.kcca.study.file import SUFFIX, Study, load_studies
from rnktm_bench.reports.figures import save_figures
from rnktm_bench.reports.formats import WRITERS
from rnktm_bench.reports.result_figures import title_of, titled_figure
from rnktm_bench.reports.standings import Ranking
from rnktm_bench.reports.tables import Column, Row, Table


def report_study(folder: str | Path, format: str = "text") -> str:
    """Make the tables of each study in a folder, and draw its figures beside its file.

    Parameters
    ----------
    folder : str or Path
        Where `study` wrote.
    format : {"text", "markdown", "latex"}, default="text"
        Of the tables.

    Returns
    -------
    str
        The tables.
    """
    write = choose("format", format, {k: v for k, v in WRITERS.items() if k != "csv"})
    tables = []
    for path, study in load_studies(Path(folder)).items():
        report, stem = _Report(study), path.name.removesuffix(SUFFIX)
        tables += [table for table in report.tables() if table.rows]
        drawn = ((f"{stem}.{name}", figure) for name, figure in report.figures())
        save_figures(drawn, path.parent, "png")
    return "\n\n".join(map(write, tables)) + "\n"


class _Report:
    def __init__(self, study: Study) -> None:
        self.study, self.base, self.ranking = study, study.base, Ranking([study.result])
        self.scores: dict[KCCASettings, list[float]] = defaultdict(list)
        for trial in study.trials:
            self.scores[trial.settings].append(study.result_of(trial).mean_accuracy())
        self.sizes = sorted({settings.p for settings in self.scores})
        self.fractions = sorted({settings.fraction for settings in self.scores})
        self.kernels = list(dict.fromkeys(settings.kernel for settings in self.scores))

    def tables(self) -> Iterator[Table]:
        base, by_p = self.base, [Column(f"p={p}") for p in self.sizes]
        for fraction, word in ((0, "without"), (1, "with")):
            rows = [
                Row(kernel, [self._mean(kernel=kernel, p=p, fraction=fraction) for p in self.sizes])
                for kernel in self.kernels
            ]
            yield self._table(f"by kernel and p, {word} enrichment", by_p, rows, "kernel")
        by_d = [Column("no enrichment"), *(Column(f"d={d}") for d in self.sizes)]
        for svm in ("lck", "rck"):
            rows = []
            for p in self.sizes:
                enriched = [self._mean(svm=svm, p=p, d=d) if d <= p else None for d in self.sizes]
                rows.append(Row(str(p), [self._mean(svm=svm, p=p, fraction=0), *enriched]))
            yield self._table(f"by p and d, with {svm.upper()}", by_d, rows, "p")
        small = [p for p in self.sizes if p <= base.p]
        rows = [
            Row(
                name, [self._mean(descriptors=name, p=p, fraction=f) for p in small for f in (0, 1)]
            )
            for name in sorted({settings.descriptors for settings in self.scores}, key=len)
        ]
        columns = [Column(f"p={p}{mark}") for p in small for mark in ("", ", enriched")]
        yield self._table("by descriptors", columns, rows, "descriptors")
        rows = [
            Row(f"{fraction:g}", [fmean(runs), pstdev(runs) if runs[1:] else None, len(runs)])
            for fraction in self.fractions
            if (runs := self._runs(fraction=fraction))
        ]
        columns = [Column("Mean"), Column("SD", None), Column("runs", None, 0)]
        yield self._table("by the fraction of training clips enriched", columns, rows, "fraction")
        yield self._errors()

    def figures(self) -> Iterator[tuple[str, Figure]]:
        def draw(title: tuple[str, str], **labels: Any) -> tuple[Figure, Any]:
            figure = titled_figure(title, 6.5, 4)
            axes = figure.subplots()
            axes.set(**labels)
            axes.grid(color="0.9")
            return figure, axes

        figure, axes = draw(("Transfer error with d = p", self._origin), xlabel="p", ylabel="error")
        for kernel in self.kernels:
            own = [t for t in self.study.transfers if t.settings.kernel == kernel]
            sizes = [transfer.settings.p for transfer in own]
            (line,) = axes.plot(sizes, [t.error for t in own], "o-", markersize=3, label=kernel)
            axes.plot(sizes, [t.error_without for t in own], ":", color=line.get_color())
        axes.plot([], [], ":", color="0.4", label="with no transfer")
        axes.set_xscale("log", base=2)
        axes.set_xticks(self.sizes, map(str, self.sizes))
        figure.legend(loc="outside lower center", ncols=4)
        yield "transfer-error", figure

        if not (curves := [t for t in self.study.transfers if t.correlations]):
            return
        title = f"Canonical correlations with the {self.base.kernel} kernel, smoothed", self._origin
        figure, axes = draw(title, xlabel="canonical direction", xscale="log", ylabel="correlation")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        for transfer in curves:
            ranks = np.arange(len(transfer.correlations)) + 1
            label = f"p={transfer.settings.p}, held out"
            smoothed = gaussian_filter1d(transfer.correlations, len(ranks) / 200, mode="nearest")
            (line,) = axes.plot(ranks, smoothed, linewidth=0.8, label=label)
            axes.plot(ranks, transfer.fitted_correlations, ":", color=line.get_color())
        axes.plot([], [], ":", color="0.4", label="as fitted")
        figure.legend(loc="outside lower center", ncols=4)
        yield "correlations", figure

        runs = {f: scores for f in self.fractions if (scores := self._runs(fraction=f))}
        about = f"{self.ranking.score_name}: its mean and SD over runs, with {self._pairs}"
        figure, axes = draw(
            title_of(self.ranking, about), xlabel="fraction of training clips enriched", ylabel="%"
        )
        means, spreads = (list(map(measure, runs.values())) for measure in (fmean, pstdev))
        axes.errorbar(list(runs), means, spreads, marker="o", capsize=3)
        yield "fraction", figure

    @property
    def _pairs(self) -> str:
        return self.study.result.needs[0]

    @property
    def _origin(self) -> str:
        mark = " (synthetic data)" if self._pairs == "rendered pairs" else ""
        return f"Measured on aligned tracks of {self._pairs}{mark} that CCA was not fitted to."

    def _runs(self, **changes: Any) -> list[float]:
        """The scores with these changes to the base, made as the sweep makes them."""
        p, base = changes.get("p", self.base.p), self.base
        other_kernel = changes.get("kernel", base.kernel) != base.kernel
        implied = {"d": min(p, base.d or p), "gamma": None if other_kernel else base.gamma}
        return self.scores.get(base.but(**implied | changes), [])

    def _mean(self, **changes: Any) -> float | None:
        return fmean(runs) if (runs := self._runs(**changes)) else None

    def _errors(self) -> Table:
        errors = {(t.settings.kernel, t.settings.p): t for t in self.study.transfers}
        rows = [
            Row(
                kernel + mark,
                [getattr(errors.get((kernel, p)), name, None) for p in self.sizes],
            )
            for kernel in self.kernels
            for name, mark in (("error", ""), ("error_without", ", no transfer"))
        ]
        caption = f"Transfer error with d = p: the mean of |x - z| / |z|. {self._origin}"
        columns = [Column(f"p={p}", None, 2) for p in self.sizes]
        return Table(caption, columns, rows, corner="kernel")

    def _table(self, about: str, columns: list[Column], rows: Sequence[Row], corner: str) -> Table:
        ranking, base = self.ranking, self.base
        caption = (
            f"{ranking.protocol.name}: {ranking.score_name} (%) of kcca {about}. "
            f"{ranking.provenance} It learnt from {self._pairs}. Unless varied: {base.kernel} "
            f"kernel, p = {base.p}, d = {base.d or 'p'}, {base.descriptors}, {base.svm.upper()}."
        )
        left = self.study.stages_left
        notes = [f"Unfinished; still to run: {', '.join(left)}."] if left else []
        filled = [row for row in rows if any(value is not None for value in row.values)]
        return Table(caption, columns, filled, notes, corner)
