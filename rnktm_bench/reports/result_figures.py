"""Figures of one ranking: the paper's 9, 11, 13, 14 and 15, confusions, and accuracy by angle."""

import re
from collections.abc import Iterable, Iterator, Mapping
from textwrap import fill

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from rnktm_bench.reports.standings import Ranking, Submission

_LAYERS = {"dt": "1", "r-nktm-h1": "1+2", "r-nktm-h2": "1+2+3", "r-nktm": "1+2+3+4"}
_COLOURS = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
_MOST_METHODS_AS_BARS, _MOST_CLASSES_WITH_FIGURES = 4, 15
_WIDEST_INCHES = 40


def draw_ranking(ranking: Ranking) -> Iterator[tuple[str, Figure]]:
    """Each figure that it has results for, with its name."""
    submissions, classes = ranking.submissions, _short(ranking.data.classes)
    if not submissions:
        return
    by_class = {each.name: each.confusion.diagonal() for each in submissions}
    yield "classes", _compared(ranking, "accuracy (%) for each class", classes, by_class)
    for number, submission in enumerate(submissions, 1):
        about = f"{submission.name}, % of each true class (rows) by predicted class"
        name = re.sub(r"[^\w+-]+", "-", submission.method)[:64]
        name = name if submission.name == name else f"{name}-{number}"
        yield f"confusion.{name}", _grid(ranking, about, classes, classes, submission.confusion)
    layers = {shown: ranking.submission(method) for method, shown in _LAYERS.items()}
    series = {k: np.append(e.scores.mean(0), e.scores.mean()) for k, e in layers.items() if e}
    if len(series) > 2:
        about = f"{ranking.score_name} (%) as R-NKTM's layers join the histogram (1)"
        blues = colormaps["Blues"](np.linspace(0.3, 1, len(series)))
        yield "layers", _bars(ranking, about, _short([*ranking.cells, "Mean"]), series, blues)
    if ranking.conditions:
        by_condition = {each.name: each.scores.mean(0) for each in submissions}
        about = f"{ranking.score_name} (%) by condition of filming"
        yield "conditions", _compared(ranking, about, ranking.conditions, by_condition)
    if ranking.data.cameras:
        yield "angles", _angles(ranking)


def angle_between(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Degrees between two cameras, each given as azimuth and zenith."""
    (a, y), (b, z) = np.radians([first, second])
    cosine = np.cos(y) * np.cos(z) + np.sin(y) * np.sin(z) * np.cos(a - b)
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def titled_figure(lines: Iterable[str], width: float, height: float) -> Figure:
    """An empty one of about so many inches, with its title wrapped to fit."""
    width, height = np.clip([width, height], (6.5, 3), _WIDEST_INCHES)
    figure = Figure((width, height))
    figure.suptitle("\n".join(fill(line, int(13 * width)) for line in lines), fontsize=9)
    return figure


def title_of(ranking: Ranking, about: str) -> tuple[str, str]:
    """What is shown, and what it was measured on."""
    return f"{ranking.protocol.name}: {about}", ranking.provenance


def _compared(
    ranking: Ranking, about: str, groups: list[str], series: Mapping[str, np.ndarray]
) -> Figure:
    """As bars, or as a grid where there would be too many."""
    if len(series) <= _MOST_METHODS_AS_BARS:
        return _bars(ranking, about, groups, series, _COLOURS)
    return _grid(ranking, about, _short(series), groups, [*series.values()])


def _bars(
    ranking: Ranking,
    about: str,
    groups: list[str],
    series: Mapping[str, np.ndarray],
    colours: np.ndarray,
) -> Figure:
    figure = titled_figure(
        title_of(ranking, about), 2 + len(groups) * (0.12 * len(series) + 0.1), 4
    )
    axes, width = figure.subplots(), 0.8 / len(series)
    bars = [
        axes.bar(np.arange(len(groups)) - 0.4 + (k + 0.5) * width, values, width, color=colours[k])[
            0
        ]
        for k, values in enumerate(series.values())
    ]
    axes.set_xticks(range(len(groups)), groups, rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-0.6, len(groups) - 0.4), ylim=(0, 100), ylabel="%", axisbelow=True)
    axes.grid(axis="y", color="0.9")
    figure.legend(bars, _short(series), loc="outside lower center", ncols=len(series))
    return figure


def _grid(
    ranking: Ranking, about: str, rows: list[str], columns: list[str], values: list | np.ndarray
) -> Figure:
    with_figures = len(columns) <= _MOST_CLASSES_WITH_FIGURES
    cell = 0.4 if with_figures else 0.15
    figure = titled_figure(
        title_of(ranking, about), 2.5 + cell * len(columns), 2 + cell * len(rows)
    )
    axes = figure.subplots()
    figure.colorbar(axes.imshow(values, "Blues", vmin=0, vmax=100, aspect="auto"), label="%")
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), rows)
    for (y, x), value in np.ndenumerate(values) if with_figures else ():
        if value > 0.5:
            colour = "white" if value > 55 else "black"
            axes.text(x, y, f"{value:.0f}", ha="center", va="center", color=colour, fontsize=8)
    return figure


def _angles(ranking: Ranking) -> Figure:
    """Cameras at one height and at different heights are drawn apart, as they differ so much."""
    cameras, cells = ranking.data.cameras, ranking.cells.values()
    pairs = [
        min(
            ((cameras[s], cameras[t]) for s in cell.sources for t in cell.targets),
            key=lambda pair: angle_between(*pair),
        )
        for cell in cells
    ]
    angles = np.round([angle_between(*pair) for pair in pairs])
    level = np.array([first[1] == second[1] for first, second in pairs])
    panels = {"cameras at one height": level, "at different heights": ~level | (angles == 0)}
    panels = {title: shown for title, shown in panels.items() if angles[shown].any()} or panels
    figure = titled_figure(
        title_of(ranking, f"{ranking.score_name} (%) by the angle between cameras"), 9, 4.2
    )
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]

    def curve(submission: Submission, shown: np.ndarray) -> tuple[np.ndarray, list[float]]:
        distinct = np.unique(angles[shown])
        return distinct, [submission.scores[:, shown & (angles == a)].mean() for a in distinct]

    for axes, (title, shown) in zip(grid, panels.items(), strict=True):
        lines = [
            axes.plot(*curve(submission, shown), "o-", markersize=3, color=_COLOURS[k % 20])[0]
            for k, submission in enumerate(ranking.submissions)
        ]
        lines.append(axes.axhline(100 / len(ranking.data.classes), color="0.5", linestyle=":"))
        axes.set(title=title, xlabel="degrees from the training camera", ylim=(0, 102))
        axes.grid(color="0.9")
    grid[0].set_ylabel("%")
    names = _short([*(submission.name for submission in ranking.submissions), "chance"])
    figure.legend(lines, names, loc="outside lower center", ncols=min(len(names), 6))
    return figure


def _short(names: Iterable[str]) -> list[str]:
    return [name if len(name) <= 40 else f"{name[:37]}..." for name in names]
