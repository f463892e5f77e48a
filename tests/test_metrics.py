import numpy as np
import pytest
from scipy import linalg, special
from skimage.metrics import structural_similarity
from sklearn import metrics as reference

from tf_pose3d.evaluation import metrics


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_psnr_of_a_tenth_is_20_db():
    assert metrics.psnr(np.array([0.1, -0.1])) == pytest.approx(20)


def test_ssim_matches_scikit_image(random):
    a = random.random((40, 30, 3))
    b = np.clip(a + random.normal(0, 0.2, a.shape), 0, 1)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "full": True}
    _, expected = structural_similarity(a, b, data_range=1, channel_axis=2, **options)
    np.testing.assert_allclose(metrics.ssim_map(a, b), expected.mean(axis=2), atol=1e-9)


def test_f1_matches_scikit_learn(random):
    positives, negatives = random.random(90) < 0.8, random.random(70) < 0.1
    expected = reference.f1_score([1] * 90 + [0] * 70, [*positives, *negatives])
    assert metrics.f1(positives, negatives) == pytest.approx(expected)


def test_a_threshold_undoes_a_known_bias(random):
    logits = random.normal(0, 3, 20000)
    truth = random.random(20000) < special.expit(logits)
    assert metrics.calibrated_threshold(logits + 1.5, truth) == pytest.approx(1.5, abs=0.06)


def test_fid_matches_the_matrix_root(random):
    a, b = random.normal(size=(200, 6)), random.normal(size=(150, 6)) @ random.random((6, 6)) + 1
    p, q = np.cov(a.T), np.cov(b.T)
    expected = np.sum((a.mean(0) - b.mean(0)) ** 2) + np.trace(p + q - 2 * linalg.sqrtm(p @ q))
    assert metrics.fid(a, b) == pytest.approx(expected.real)


def test_fid_of_a_shift_is_its_square_with_fewer_samples_than_features(random):
    a = random.normal(size=(10, 50))
    assert metrics.fid(a, a + 0.2) == pytest.approx(50 * 0.2**2)


def test_kid_matches_scikit_learns_kernel(random):
    a, b = random.normal(size=(30, 5)), random.normal(0.5, 1, (20, 5))
    within = [reference.pairwise.polynomial_kernel(x)[~np.eye(len(x), dtype=bool)] for x in (a, b)]
    across = reference.pairwise.polynomial_kernel(a, b).mean()
    assert metrics.kid(a, b)[0] == pytest.approx(sum(map(np.mean, within)) - 2 * across)


def test_kids_error_is_its_spread_over_samples(random):
    draws = [(random.normal(size=(150, 8)), random.normal(0.5, 1, (150, 8))) for _ in range(150)]
    values, errors = np.transpose([metrics.kid(*draw) for draw in draws])
    assert errors.mean() == pytest.approx(values.std(), rel=0.2)


def test_each_fold_is_judged_at_the_other_folds_threshold():
    scores, same = np.array([0.1, 0.3, 0.5, 0.9]), np.array([False, True, False, True])
    assert metrics.verified(scores, same, np.array([0, 0, 1, 1])).tolist() == [1, 0, 0, 1]


def test_tar_matches_scikit_learns_roc(random):
    same = random.random(3000) < 0.3
    scores = random.normal(2 * same, 1)
    far, tar, _ = reference.roc_curve(same, scores)
    assert metrics.accepted(scores, same).mean() == pytest.approx(tar[far <= 0.01].max())


def test_a_paired_interval_covers_the_true_change(random):
    kinds = random.choice(3, (1000, 600), p=(0.97, 0.02, 0.01))  # right twice, lost, gained
    intervals = np.array([metrics.paired_interval(k != 2, k != 1) for k in kinds])
    assert 0.93 < np.mean((intervals[:, 0] < -0.01) & (intervals[:, 1] > -0.01)) < 0.98
