"""Scores, and how sure they are. The subject is the unit, as one person's clips are alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rnktm_bench._support.storage import seeded

LEVEL = 0.05
FEWEST_SUBJECTS = 6  # with fewer, even one that all favour has p = 2 / 2**subjects > LEVEL

_UPPER = 1 - LEVEL / 2
_MOST_FLIPS = 2**14  # all that there are, for up to 15 subjects
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Tally:
    """One method's predictions. Each array has an element for each of them."""

    subject: np.ndarray  # numbered from 0, among those who were tested
    clip: np.ndarray
    group: np.ndarray  # its cell, and its class too if classes weigh alike
    right: np.ndarray  # from 0 to 1: the share of the seeds that got it right
    cells: int
    classes: int

    @classmethod
    def of(cls, outcomes: np.ndarray, cells: int, by_class: bool) -> Tally:
        """`outcomes` (predictions, 5) has subject, clip, cell, class, and 1 if it is right."""
        subject, clip, cell, label, right = outcomes.T
        classes = int(label.max()) + 1 if by_class else 1
        tested = np.unique(subject, return_inverse=True)[1]
        return cls(tested, clip, cell * classes + label % classes, right, cells, classes)

    @classmethod
    def mean(cls, runs: Sequence[Tally]) -> Tally:
        """Of several seeds on the same clips."""
        return replace(runs[0], right=np.mean([run.right for run in runs], 0))

    @property
    def subjects(self) -> int:
        """How many were tested."""
        return int(self.subject.max()) + 1

    def scores(self) -> np.ndarray:
        """Percent (cells,)."""
        right, tested = self._by_group(self.right), self._by_group(None)
        with np.errstate(invalid="ignore"):
            return 100 * np.nansum(right / tested, 1) / (tested > 0).sum(1)

    def weights(self) -> np.ndarray:
        """Each prediction's share of the mean over cells. They sum to 1."""
        tested = self._by_group(None)
        return 1 / (tested * (tested > 0).sum(1, keepdims=True) * self.cells).ravel()[self.group]

    def _by_group(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.group, values, self.cells * self.classes).reshape(self.cells, -1)


def interval(tally: Tally) -> tuple[float, float] | None:
    """Korn and Graubard's 95% interval of the mean score, in percent. None for a lone subject.

    It is Clopper and Pearson's, for as many independent clips as would vary as the subjects do.
    """
    from scipy.special import betaincinv

    if tally.subjects < 2:
        return None
    weights = tally.weights()
    score = float(np.clip(weights @ tally.right, 0, 1))
    # A few subjects may agree by chance, but they cannot tell more than their clips do.
    clips = 1 / np.square(np.bincount(tally.clip, weights)).sum()
    variance = _widened_variance(tally, tally.right)
    if variance * clips > score * (1 - score) > 1e-12:
        clips = score * (1 - score) / variance
    right, wrong = clips * score, clips * (1 - score)
    low = betaincinv(right, wrong + 1, 1 - _UPPER) if right else 0
    high = betaincinv(right + 1, wrong, _UPPER) if wrong else 1
    return 100 * float(low), 100 * float(high)


def difference_interval(first: Tally, second: Tally) -> tuple[float, float] | None:
    """The 95% interval of one mean score minus another, in points. None for a lone subject."""
    from scipy.special import ndtri

    if first.subjects < 2:
        return None
    weights, gains = first.weights(), first.right - second.right
    gain = weights @ gains
    of_clips = np.square(np.bincount(first.clip, weights * (gains - gain))).sum()
    reach = ndtri(_UPPER) * np.sqrt(max(_widened_variance(first, gains), of_clips))
    return 100 * max(-1, float(gain - reach)), 100 * min(1, float(gain + reach))


def p_values(tallies: Sequence[Tally], pairs: Sequence[tuple[int, int]]) -> np.ndarray:
    """Two-sided p (pairs,) for no difference in each pair of `tallies`, corrected for all of them.

    If two methods are alike, each subject is as likely to favour one as the other, so the signs of
    the subjects' differences are permuted. The correction is Westfall and Young's step-down max-T.
    """
    weights = tallies[0].weights()
    shares = np.array([np.bincount(each.subject, weights * each.right) for each in tallies])
    first, second = np.transpose(pairs)
    gains = (shares[first] - shares[second]).round(12)  # so that rounding is never a difference
    gains /= np.maximum(np.linalg.norm(gains, axis=1, keepdims=True), 1e-12)
    observed = np.abs(gains.sum(1))
    order = np.argsort(observed)
    gains, observed = gains[order], observed[order]
    as_large, flips = np.zeros(len(pairs)), 0
    for signs in _signs(shares.shape[1], max(1, _VALUES_AT_ONCE // max(gains.shape))):
        largest = np.maximum.accumulate(np.abs(signs @ gains.T), 1)
        as_large += (largest >= observed - 1e-7).sum(0)
        flips += len(signs)
    return np.maximum.accumulate(as_large[::-1] / flips)[::-1][np.argsort(order)]


def _widened_variance(tally: Tally, values: np.ndarray) -> float:
    """The jackknife's, of a mean of `values`, scaled so that the normal's 95% is Student's."""
    from scipy.special import ndtri, stdtrit

    weights, count = tally.weights(), tally.subjects
    shares, sums = (np.bincount(tally.subject, each) for each in (weights, weights * values))
    left_out = (sums.sum() - sums) / (1 - shares)
    return float((count - 1) * left_out.var() * (stdtrit(count - 1, _UPPER) / ndtri(_UPPER)) ** 2)


def _signs(subjects: int, at_once: int) -> Iterator[np.ndarray]:
    """Blocks (flips, subjects) of 1 and -1: each but for its negative, or else a random sample."""
    count, rng = min(2 ** (subjects - 1), _MOST_FLIPS), seeded("sign flips")
    for start in range(0, count, at_once):
        numbers = np.arange(start, min(start + at_once, count))[:, None]
        if count == 2 ** (subjects - 1):
            flipped = numbers >> np.arange(subjects) & 1
        else:  # the first is what was observed
            flipped = np.where(numbers > 0, rng.integers(2, size=(len(numbers), subjects)), 0)
        yield 1.0 - 2 * flipped
