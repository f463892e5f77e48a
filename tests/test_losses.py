import math

import keras
import numpy as np
import pytest

from tf_pose3d.training import losses
from tf_pose3d.training.optimizers import Muon

MAP = np.float32([[0, 1], [3, 3]]).reshape(1, 2, 2, 1)
THREE_TO_ONE = np.float32([math.log(3)])  # a logit for 0.75


@pytest.mark.parametrize(
    ("value", "by_hand"),
    [
        (lambda: losses.reconstruction(MAP, 1.0), (1 + 0 + 2 + 2) / 4),
        (lambda: losses.reconstruction(MAP, 1.0, np.float32(MAP < 2)), 1 / 4),
        (lambda: losses.discriminator(THREE_TO_ONE, THREE_TO_ONE), -math.log(0.75 * 0.25)),
        (lambda: losses.adversarial(THREE_TO_ONE), -math.log(0.75)),
        (lambda: losses.total_variation(MAP), (1 + 0 + 3 + 2) / 4),
        (lambda: losses.classification(THREE_TO_ONE, 0.0), -math.log(0.25)),
        (lambda: losses.point_distances(np.float32([[[3, 4, 0], [9, 9, 9]]]), 0, [2.0, 0])[0], 5),
        (lambda: losses.least_squares(MAP, 1.0), (1 + 0 + 4 + 4) / 4),
        (lambda: losses.critic(MAP, 2 * MAP), 7 / 4),
        (lambda: losses.gradient_penalty(np.float32([[[[3], [4]]]])), (5 - 1) ** 2),
        (lambda: losses.position_error(MAP, 1.0, np.float32([[[16], [4]], [[3], [0]]]))[0], 7),
        (lambda: losses.weighted_mean(MAP, 0.0), 0),
    ],
)
def test_losses_match_values_worked_by_hand(value, by_hand):
    assert float(value()) == pytest.approx(by_hand, rel=1e-5)


def test_detail_minds_a_blur_but_not_a_shift():
    stripes = np.tile(np.float32([0, 1]), (1, 9, 5))[..., None]
    assert float(losses.detail(stripes[:, :, 1:], stripes[:, :, :-1])) == 0
    assert float(losses.detail(0 * stripes + 0.5, stripes)) == pytest.approx(3 / 4)


def test_muon_steps_a_kernel_equally_in_every_direction():
    gradient = np.random.default_rng(0).normal(size=(3, 3, 8, 16)) * np.geomspace(1, 20, 16)
    kernel = keras.Variable(np.zeros(gradient.shape, np.float32), name="kernel")
    Muon(1.0, beta_1=0.9).apply([keras.ops.convert_to_tensor(gradient, "float32")], [kernel])
    spectrum = np.linalg.svd(kernel.numpy().reshape(-1, 16), compute_uv=False)
    assert spectrum.max() / spectrum.min() < 2
    assert np.sum(kernel.numpy() * gradient) < 0
