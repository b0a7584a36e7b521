"""nCTE (Gupta, Martinez, Little and Woodham): each clip borrows 18 views of its match in mocap."""

from collections.abc import Iterable, Sequence
from itertools import batched, chain
from typing import Any

import numpy as np
import torch
from pydantic import Field
from scipy import sparse
from sklearn.kernel_approximation import AdditiveChi2Sampler
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.data.clip import Clip, derive
from rnktm_bench.generators.mocap.sources import Take
from rnktm_bench.methods.base import Context, Training
from rnktm_bench.methods.baselines.ncte_database import SearchBase
from rnktm_bench.methods.rnktm.words import ShapeWords
from rnktm_bench.methods.svm import SVMSettings, choose_c, margins, solve

Match = tuple[Take, int]

WINDOW, HOP = 64, 48  # steps of an eighth of a second
_QUERIES_AT_ONCE = 512
_WINDOWS_AT_ONCE = 8  # each in 18 views


class NCTESettings(SVMSettings):
    """Of the search in mocap, and of what it finds."""

    ridge: float = Field(default=0.01 / 0.8**0.5, gt=0)  # of the correlation filter
    added_weight: float = Field(default=0.01, ge=0)  # of an added view, where a real clip has 1


class NCTE(ShapeWords):
    """A chi-squared SVM on the training clips' bags and those of their matches."""

    settings: NCTESettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        assert context.mocap
        self.base = SearchBase.build(context.mocap, self.codebook, context.workers)
        self.takes_seen = [*self.takes_seen, *(take.id for take in context.mocap.takes)]
        self.facts |= {"mocap": context.mocap.name, "database": self.base.folder.name}
        self.facts |= {"window": WINDOW}

    def fit(self, training: Training) -> dict[str, Any]:
        real = _chi_squared(self.counts(training.clips))
        added = derive(
            training.clips, (self.base.folder, self.settings.ridge), self._views_of_matches
        )
        clips = np.arange(len(added))
        owners = np.concatenate([clips, clips.repeat([views.shape[0] for views in added])])
        weights = np.where(np.arange(len(owners)) < len(clips), 1, self.settings.added_weight)
        samples = sparse.vstack([real, _chi_squared(sparse.vstack(added))], "csr")

        def fit(chosen: np.ndarray, c: float) -> LinearSVC:
            """To these clips, each with its added views."""
            rows = np.isin(owners, chosen)
            labels = training.labels[owners[rows]]
            return solve(samples[rows], labels, weights[rows], C=c, random_state=self.seed)

        c = choose_c(lambda a, b, c: fit(a, c).predict(real[b]), training, self.settings.c_grid)
        self.svm = fit(clips, c)
        return {"c": c}

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        return margins(self.svm, _chi_squared(self.counts(clips)))

    def _views_of_matches(self, clips: Sequence[Clip]) -> list[sparse.csr_matrix]:
        """Word counts (views, words) for each clip; all zero for a clip with no tracks."""

        def views_of(job: tuple[np.ndarray, Match]) -> sparse.csr_matrix:
            query, (take, step) = job
            counts = self.base.histograms(take, step, step + len(query))
            return sparse.csr_matrix(counts * query.any())

        added: list[sparse.csr_matrix] = []
        for batch in batched(clips, _QUERIES_AT_ONCE, strict=False):
            queries = [_middle(self.base.describe(clip.tracks())) for clip in batch]
            shards = with_progress(self.base, "Searching mocap", len(self.base.shards))
            matches = best_matches(queries, chain.from_iterable(shards), self.settings.ridge)
            with threadpool_limits(1), thread_mapper(self.workers) as mapper:
                added += mapper(views_of, zip(queries, matches, strict=True))
        return added


def best_matches(
    queries: Sequence[np.ndarray], takes: Iterable[tuple[Take, np.ndarray]], ridge: float
) -> list[Match]:
    """The take and step with the best score over all views, for each query (steps, dimensions)."""
    spectra = _spectra([query[None] for query in queries]).mT
    filters = (spectra.conj() / (spectra.abs() ** 2 + ridge)).contiguous()
    windows = (
        (take, start, steps[:, start : start + WINDOW])
        for take, steps in takes
        for start in range(0, max(1, steps.shape[1] - (WINDOW - HOP)), HOP)
    )
    best, matches = torch.full((len(queries),), -torch.inf), dict[int, Match]()
    for block in batched(windows, _WINDOWS_AT_ONCE, strict=False):
        scores = torch.fft.irfft(_spectra([w[2] for w in block]) @ filters, WINDOW, dim=0)
        peaks, rows = scores.amax(0).max(0)
        for query in torch.nonzero(peaks > best)[:, 0].tolist():
            take, start, steps = block[int(rows[query]) // len(block[0][2])]
            shift = int(scores[:, rows[query], query].argmax())
            # Shifts are circular, so one that is mostly past the end is before the beginning.
            is_early = shift >= min(steps.shape[1], WINDOW - len(queries[query]) // 2)
            matches[query] = take, start + shift - (WINDOW if is_early else 0)
        best = torch.maximum(best, peaks)
    return [matches[query] for query in range(len(queries))]


def _spectra(windows: Sequence[np.ndarray]) -> torch.Tensor:
    """(frequencies, windows x views, dimensions) of windows (views, steps, dimensions)."""
    padded = torch.zeros(WINDOW, len(windows), len(windows[0]), windows[0].shape[2])
    for column, window in enumerate(windows):
        padded[: window.shape[1], column] = torch.from_numpy(window).transpose(0, 1)
    return torch.fft.rfft(padded.flatten(1, 2), dim=0).contiguous()


def _middle(steps: np.ndarray) -> np.ndarray:
    return steps[max(0, len(steps) - WINDOW) // 2 :][:WINDOW]


def _chi_squared(counts: np.ndarray | sparse.csr_matrix) -> sparse.csr_matrix:
    """Features whose dot products approximate the chi-squared kernel."""
    return AdditiveChi2Sampler().fit_transform(normalize(sparse.csr_matrix(counts), "l1"))
