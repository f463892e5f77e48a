import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_pose3d.data import made_up
from tf_pose3d.geometry import sampling
from tf_pose3d.networks import refiner, shape
from tf_pose3d.store import Store
from tf_pose3d.training import loop
from tf_pose3d.training.settings import Settings


@given(st.integers(0, 2**31))
def test_the_patches_are_bilinear_samples_even_past_the_edge(seed):
    random, steps = np.random.default_rng(seed), np.float32([-0.2, 0, 0.3])
    maps, points = random.random((2, 8, 8, 3), np.float32), random.uniform(-1.3, 1.3, (2, 5, 2))
    xy = np.float32(points[:, :, None, None] + np.stack(np.meshgrid(steps, steps), axis=-1))
    wanted = sampling.bilinear(maps, (xy + 1) * 4, np.int32([0, 1])[:, None, None, None])
    read = refiner.Around(steps)(maps, np.float32(points))
    np.testing.assert_allclose(read, wanted.numpy().reshape(2, 5, -1), atol=3e-3)


@pytest.mark.parametrize("refined", [False, True])
def test_a_run_starts_from_the_shipped_shape_network_and_trains_one_stage(
    tmp_path, weights, layout, refined
):
    made_up.write(tmp_path / "records", "shapes", layout)
    settings = Settings(
        network="shape", width=32, depth=1, refined=refined, warm_start=True, steps=1,
        batch_size=4, learning_rate=0.05, precision="float32",
    )  # fmt: skip
    loop.train(settings, weights, tmp_path / "records", tmp_path / "run")
    new, old = (
        store.load("shape", functools.partial(shape.build, layout)).get_weights()
        for store in (Store(tmp_path / "run"), weights)
    )
    steps = [np.abs(a - b).max() for a, b in zip(new, old, strict=False)]
    first = len(shape.build(layout, 32, 1).weights)
    assert 0 < max(steps) < 0.1
    assert (max(steps[:first]) == 0) == refined
