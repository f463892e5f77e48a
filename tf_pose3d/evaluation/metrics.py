"""Scores, as pure functions of NumPy arrays."""

import numpy as np
from scipy import linalg, ndimage, optimize, special, stats


def psnr(errors: np.ndarray) -> float:
    """Returns the peak signal-to-noise ratio in dB of errors in values that run from 0 to 1."""
    return float(-10 * np.log10(np.mean(np.square(errors))))


def ssim_map(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Returns the [H, W] structural similarity of [H, W, C] images that run from 0 to 1."""

    def mean(x: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(x.astype(float), 1.5, truncate=3.5, axes=(0, 1))

    p, q = mean(a), mean(b)
    spread, shared = mean(a * a + b * b) - p * p - q * q, mean(a * b) - p * q
    light = (2 * p * q + 0.01**2) / (p * p + q * q + 0.01**2)
    return np.mean(light * (2 * shared + 0.03**2) / (spread + 0.03**2), axis=-1)


def f1(on_positives: np.ndarray, on_negatives: np.ndarray) -> float:
    """Returns F1 from a classifier's verdicts, true for 'there', on positives and negatives."""
    found = np.sum(on_positives)
    return float(2 * found / (found + len(on_positives) + np.sum(on_negatives)))


def calibrated_threshold(logits: np.ndarray, truth: np.ndarray) -> float:
    """Returns the shift of logits that makes their probabilities sum to the count of positives.

    The shift that scores best on a few hundred faces would be much noisier.
    """
    if not 0 < truth.sum() < len(truth):
        return 0.0
    low, high = logits.min() - 30, logits.max() + 30
    return float(optimize.brentq(lambda t: np.sum(special.expit(logits - t) - truth), low, high))


def fid(a: np.ndarray, b: np.ndarray) -> float:
    """Returns the Frechet distance between Gaussians fitted to two sets of [N, D] features."""
    x, y = ((v - v.mean(axis=0, dtype=float)) / np.sqrt(len(v) - 1) for v in (a, b))
    # The trace of the root of the covariances' product is the nuclear norm of x y^T, which is
    # exact with fewer samples than features, where a matrix square root is not.
    x, y = (linalg.qr(v, mode="economic")[1] for v in (x, y))
    shared = np.linalg.norm(x @ y.T, "nuc")
    apart = np.sum(np.square(a.mean(axis=0, dtype=float) - b.mean(axis=0, dtype=float)))
    return float(apart + np.sum(x * x) + np.sum(y * y) - 2 * shared)


def kid(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """Returns the unbiased kernel distance between two sets of features, and its standard error.

    The kernel is the cubic one of Binkowski et al., 2018. The error is the first-order one of a
    two-sample U-statistic.
    """

    def kernel(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (x.astype(float) @ y.T / x.shape[1] + 1) ** 3

    across, estimate, variance = kernel(a, b), 0.0, 0.0
    for own, other in ((kernel(a, a), across.mean(axis=1)), (kernel(b, b), across.mean(axis=0))):
        witness = (own.sum(axis=1) - own.diagonal()) / (len(own) - 1) - other
        estimate += witness.mean()
        variance += 4 * witness.var(ddof=1) / len(own)
    return float(estimate), float(np.sqrt(variance))


def verified(scores: np.ndarray, same: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Says which pairs are judged rightly, each at the best threshold of the other folds."""
    right = np.zeros(len(scores), bool)
    for fold in np.unique(folds):
        held = folds == fold
        order = np.argsort(scores[~held])
        ranked, truth = scores[~held][order], same[~held][order]
        gains = np.cumsum(np.where(truth, -1, 1))
        best = np.argmax(np.where(np.diff(ranked, append=np.inf) > 0, gains, -np.inf))
        right[held] = (scores[held] > ranked[best : best + 2].mean()) == same[held]
    return right


def accepted(scores: np.ndarray, same: np.ndarray, far: float = 0.01) -> np.ndarray:
    """Says which same-person pairs pass at a false accept rate; the mean is TAR at that FAR."""
    impostors = np.sort(scores[~same])[::-1]
    return scores[same] > impostors[int(far * len(impostors))]


def paired_interval(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """Returns a 95% interval for the change in the share of cases that are right.

    It is Agresti and Min's, which stays wide when few cases or none change.
    """
    gained, lost = np.sum(after & ~before) + 0.5, np.sum(before & ~after) + 0.5
    count = len(before) + 2
    error = np.sqrt(gained + lost - (gained - lost) ** 2 / count) / count
    low, high = stats.norm.interval(0.95, (gained - lost) / count, error)
    return float(low), float(high)
