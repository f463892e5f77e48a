"""The full-size networks against the paper's tables."""

import keras
import numpy as np
import pytest

from tf_pose3d.networks import hourglass, paper_discriminators, paper_generators, prnet
from tf_pose3d.training.shape import weight_mask

CONVOLUTIONS = keras.layers.Conv2D, keras.layers.Conv2DTranspose


def table(network):
    """Returns (C, K, S, the output's side) of each convolution."""
    return [
        (layer.filters, layer.kernel_size[0], layer.strides[0], layer.output.shape[1])
        for layer in network.layers
        if isinstance(layer, CONVOLUTIONS)
    ]


def generator_table(network):
    """Leaves out the code's two blocks."""
    return [row for row in table(network) if row[3] > 8]


SIX_HALVINGS = [(64 * 2**i, 4, 2, 128 // 2**i) for i in range(6)]


@pytest.mark.parametrize(
    ("build", "kernel", "blocks"),
    [(paper_generators.stargan, 4, 5), (paper_generators.cyclegan, 3, 9)],
)
def test_tables_10_and_12(build, kernel, blocks):
    network = build(64, 256)
    assert generator_table(network) == [
        (64, 7, 1, 256),
        (128, kernel, 2, 128),
        (256, kernel, 2, 64),
        *[(256, 3, 1, 64)] * (2 * blocks),
        (128, kernel, 2, 128),
        (64, kernel, 2, 256),
        (3, 7, 1, 256),
    ]
    assert len(table(network)) == len(generator_table(network)) + 2
    norms = [x for x in network.layers if isinstance(x, keras.layers.GroupNormalization)]
    assert len(norms) == len(table(network)) - 1


def test_tables_11_13_and_14():
    star, quality, attribute = (
        table(getattr(paper_discriminators, name)(64, 256))
        for name in ("stargan", "quality", "attribute")
    )
    assert star == [*SIX_HALVINGS, (1, 3, 1, 4), (5, 4, 1, 1)]
    assert quality == [*SIX_HALVINGS[:3], (512, 4, 1, 31), (1, 4, 1, 30)]
    assert attribute == [*SIX_HALVINGS, (5, 4, 1, 1)]


@pytest.mark.parametrize("build", [paper_generators.stargan, paper_generators.cyclegan])
def test_the_code_survives_instance_norm_in_the_middle_of_the_map(build):
    keras.utils.set_random_seed(0)
    network, maps = build(8, 64), np.random.default_rng(0).random((1, 64, 64, 3), np.float32)
    a, b = (network({"picture": maps, "position": maps, "code": c[None]}) for c in np.eye(5)[:2])
    assert np.abs(a - b)[0, 24:40, 24:40].mean() > 0.01


def test_a_generator_with_a_shortcut_starts_near_its_input():
    picture = np.random.default_rng(0).uniform(-1, 1, (1, 64, 64, 3)).astype(np.float32)
    generator = paper_generators.stargan(4, 64, position=False, shortcut=True)
    assert np.abs(generator({"picture": picture, "code": np.ones((1, 5))}) - picture).mean() < 0.1


def test_the_hourglass_goes_from_256_to_4_and_back():
    network = hourglass.build(4)
    assert {row[3] for row in table(network)} == {256, 128, 64, 32, 16, 8, 4}
    assert network.output_shape == (None, 256, 256, 6)


def test_prnet_has_its_ten_blocks_and_seventeen_deconvolutions(layout):
    network = prnet.build(layout.point_uv, 16)
    widths = [x.filters for x in network.layers if isinstance(x, keras.layers.Conv2DTranspose)]
    assert widths == [512, *[256] * 3, *[128] * 3, *[64] * 3, 32, 32, 16, 16, 3, 3, 3]
    fours = [row for row in table(network) if row[1] == 4]
    assert [row[3] for row in fours[:11]] == [256, 128, 128, 64, 64, 32, 32, 16, 16, 8, 8]
    ramp = (np.indices((256, 256, 1))[1::-1, ..., 0].transpose(1, 2, 0)[None] + 0.5) / 256
    np.testing.assert_allclose(prnet.AtPoints(layout.point_uv)(ramp)[0], layout.point_uv, atol=1e-5)


def test_prnets_weights_are_16_4_3_and_0(layout):
    weights = weight_mask(layout)[..., 0]
    assert set(np.unique(weights)) == {16, 4, 3, 0}
    assert 66 <= (weights == 16).sum() <= 68
    assert (weights[150, 128], weights[60, 128], weights[255, 0]) == (4, 3, 0)
