"""Estimates with 95% intervals that resample by source, and the paired test behind ranks."""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
FEWEST_FOR_STUDENT = 4
FEWEST_TO_DECIDE = 10
Z = NormalDist().inv_cdf(0.975)

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: int = 0

    def covering(self, low: float, high: float) -> Estimate:
        return self._replace(low=float(np.fmin(self.low, low)), high=float(np.fmax(self.high, high)))


def _weights(sources: int) -> Floats:
    """How often each source occurs in the sample itself (row 0) and in each resample."""
    return _counts(1 << (sources - 1).bit_length())[:sources].T


@lru_cache(maxsize=12)
def _counts(sources: int) -> Floats:
    # The Poisson form of the bootstrap, in which one table serves every smaller sample. RandomState's stream is
    # frozen across NumPy releases, so rebuilt pages stay byte for byte the same.
    return np.c_[np.ones(sources), np.random.RandomState(0).poisson(size=(sources, RESAMPLES))]


def _codes(sources: ArrayLike) -> tuple[NDArray[np.intp], int]:
    codes, names = pd.factorize(np.asarray(sources), sort=True)
    return codes, len(names)


def _estimate(values: Floats, n: int, sources: int) -> Estimate:
    resampled = values[1:][np.isfinite(values[1:])]
    if not np.isfinite(values[0]):
        return Estimate(n=n)
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist() if sources > 1 else (0, 0)
    # Where all sources agree, resampling them shows nothing of the doubt. No interval is more honest than a point.
    if math.isclose(low, high):
        return Estimate(float(values[0]), n=n)
    return Estimate(float(values[0]), low, high, n)


def mean(values: ArrayLike, sources: ArrayLike, per: ArrayLike | None = None) -> Estimate:
    """The sum of `values` over the sum of `per`, or their plain mean."""
    codes, count = _codes(sources)
    if not count:
        return Estimate()
    top = np.bincount(codes, np.asarray(values, float))
    bottom = np.bincount(codes, None if per is None else np.asarray(per, float))
    with np.errstate(invalid="ignore", divide="ignore"):
        return _estimate((_weights(count) @ top) / (_weights(count) @ bottom), len(codes), count)


def small_sample_mean(values: ArrayLike, sources: ArrayLike) -> Estimate:
    """A mean whose interval covers Student's too, since the bootstrap's is too narrow for a handful of sources."""
    estimate, (codes, count) = mean(values, sources), _codes(sources)
    if count < FEWEST_FOR_STUDENT or math.isnan(estimate.low):
        return Estimate(estimate.value, n=estimate.n)
    free, means = count - 1, np.bincount(codes, np.asarray(values, float)) / np.bincount(codes)
    # The quantile of Student's t by its Cornish-Fisher series, so that rebuilding a board needs no SciPy.
    t = Z + (Z**3 + Z) / (4 * free) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * free**2)
    spread = t * means.std(ddof=1) / math.sqrt(count)
    return estimate.covering(estimate.value - spread, estimate.value + spread)


def rate(values: ArrayLike, sources: ArrayLike, per: ArrayLike | None = None) -> Estimate:
    """A share. The bootstrap alone would give a point when all sources agree, so it covers Wilson's too."""
    estimate = mean(values, sources, per)
    trials = np.asarray(sources) if per is None else np.asarray(sources)[np.asarray(per) > 0]
    return with_wilson(estimate, _codes(trials)[1])


def with_wilson(estimate: Estimate, trials: float) -> Estimate:
    p = estimate.value
    if not (trials and 0 <= p <= 1):
        return estimate
    centre, spread = p + Z**2 / (2 * trials), Z * math.sqrt(p * (1 - p) / trials + Z**2 / (4 * trials**2))
    low, high = ((centre + sign * spread) / (1 + Z**2 / trials) for sign in (-1, 1))
    return estimate.covering(max(0.0, min(low, p)), min(1.0, max(high, p)))


def upper_quantile(values: ArrayLike, share: float) -> float:
    """The least value that at most `share` of the values exceed."""
    ordered = np.sort(np.asarray(values, float))
    return float(ordered[-1 - math.floor(share * len(ordered) + 1e-9)])


def quantile(values: ArrayLike, sources: ArrayLike, level: float) -> Estimate:
    """The least value that at most `1 - level` of the values exceed, with its interval."""
    codes, count = _codes(sources)
    if not count:
        return Estimate()
    scores = np.asarray(values, float)
    order = np.argsort(scores, kind="stable")
    running = _weights(count)[:, codes[order]].cumsum(axis=1)
    reached = (running >= level * running[:, -1:] - 1e-9)[running[:, -1] > 0]
    return _estimate(scores[order][reached.argmax(axis=1)], len(codes), count)


def _below(scores: Floats, others: Floats, weights: Floats) -> Floats:
    """For each score, the weight of the `others` below it. Ties count half."""
    order = np.argsort(others, kind="stable")
    running = np.zeros((len(weights), len(others) + 1))
    np.cumsum(weights[:, order], axis=1, out=running[:, 1:])
    left, right = (np.searchsorted(others[order], scores, side) for side in ("left", "right"))
    return (running[:, left] + running[:, right]) / 2


def auc(hostile: ArrayLike, benign: ArrayLike, sources: ArrayLike) -> Estimate:
    """The AUC of paired scores. The interval covers Newcombe's, which stays wide at perfect separation."""
    codes, count = _codes(sources)
    if not count:
        return Estimate()
    weights = _weights(count)[:, codes]
    wins = (_below(np.asarray(hostile, float), np.asarray(benign, float), weights) * weights).sum(axis=1)
    with np.errstate(invalid="ignore"):
        estimate = _estimate(wins / weights.sum(axis=1) ** 2, len(codes), count)
    true = np.linspace(0, 1, 10_001)
    variance = true * (1 - true) * (1 + (count - 1) * ((1 - true) / (2 - true) + true / (1 + true))) / count**2
    plausible = true[np.abs(true - estimate.value) <= Z * np.sqrt(variance) + 1e-12]
    return estimate.covering(plausible.min(), plausible.max())


def equal_error_rate(hostile: ArrayLike, benign: ArrayLike, sources: ArrayLike) -> Estimate:
    """Where the ROC of paired scores has as many misses as false alarms. It is read between two of its points."""
    codes, count = _codes(sources)
    if not count:
        return Estimate()
    weights = _weights(count)[:, codes]
    weights = weights[weights.sum(axis=1) > 0]
    cuts = np.unique([hostile, benign])

    def share_up_to_cuts(scores: Floats) -> Floats:
        order = np.argsort(scores, kind="stable")
        running = np.pad(weights[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
        return running[:, [0, *np.searchsorted(scores[order], cuts, "right")]] / running[:, -1:]

    misses, false_alarms = share_up_to_cuts(np.asarray(hostile, float)), 1 - share_up_to_cuts(np.asarray(benign, float))
    gaps, rows = misses - false_alarms, np.arange(len(weights))
    after = (gaps >= 0).argmax(axis=1)
    share = gaps[rows, after] / (gaps[rows, after] - gaps[rows, after - 1])
    rates = misses[rows, after] - share * (misses[rows, after] - misses[rows, after - 1])
    return with_wilson(_estimate(rates, len(codes), count), count)


def auc_shares(hostile: Floats, benign: Floats) -> Floats:
    """Each pair's part in the AUC's deviation from its expectation, after DeLong. The parts sum to 0."""
    ones = np.ones((1, len(hostile)))
    above, below = _below(hostile, benign, ones)[0], _below(-benign, -hostile, ones)[0]
    return (above + below - 2 * above.mean()) / len(hostile) ** 2


def paired_p(differences: Floats) -> float:
    """The two-sided p-value that paired differences are centred on 0.

    A sign-flip test in its normal form, with a continuity correction. On right-or-wrong data it is McNemar's.
    """
    moved = differences[np.abs(differences) > 1e-9]
    if not len(moved):
        return 1.0
    z = max(0.0, abs(moved.sum()) - np.abs(moved).mean()) / math.sqrt(np.square(moved).sum())
    return math.erfc(z / math.sqrt(2))


def sample_needed(differences: Floats, tests: int) -> float:
    """The sample that would show such a mean difference four times in five, as one of so many tests."""
    if len(differences) < 2:
        return FEWEST_TO_DECIDE
    if abs(differences.mean()) < 1e-9:
        return math.inf
    z = NormalDist().inv_cdf(1 - 0.025 / tests) + NormalDist().inv_cdf(0.8)
    return max(FEWEST_TO_DECIDE, math.ceil(z**2 * np.square(differences).mean() / differences.mean() ** 2))


def holm(p_values: list[float], alpha: float = 0.05) -> list[bool]:
    """Which of the tests stay significant after Holm's correction."""
    significant = [False] * len(p_values)
    for passed, index in enumerate(np.argsort(p_values, kind="stable")):
        if p_values[index] > alpha / (len(p_values) - passed):
            break
        significant[index] = True
    return significant


def binomial_tail(hits: int, trials: int, chance: float) -> float:
    """The probability of at least so many hits."""
    if hits == 0 or chance in (0, 1):
        return float(hits == 0 or chance == 1)

    def log_probability(count: int) -> float:
        ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
        return ways + count * math.log(chance) + (trials - count) * math.log1p(-chance)

    return sum(math.exp(log_probability(count)) for count in range(hits, trials + 1))
