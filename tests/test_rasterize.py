import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_pose3d.geometry.layout import grid_triangles, grid_uv
from tf_pose3d.geometry.rasterize import fragments, rasterize

seeds = st.integers(0, 2**32 - 1)


def brute_force(vertices, triangles, height, width):
    """Tests every pixel against every triangle. Also says which pixels are too close to call."""
    x, y = np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)
    pixels = np.stack([x, y, np.ones_like(x)], axis=-1)
    depths, close = [], np.zeros((height, width), bool)
    for corners in vertices[triangles].astype(float):
        weights = pixels @ np.linalg.inv(np.column_stack([corners[:, :2], np.ones(3)]))
        depths.append(np.where(weights.min(-1) >= 0, weights @ corners[:, 2], -1e9))
        close |= abs(weights.min(-1)) < 1e-4
    second, first = np.sort(depths, axis=0)[-2:]
    close |= (first > -1e9) & (first - second < 0.01)
    return np.where(first > -1e9, np.argmax(depths, axis=0), -1), first, close


@given(seeds, st.integers(1, 24), st.integers(1, 24))
def test_agrees_with_brute_force(seed, height, width):
    random = np.random.default_rng(seed)
    vertices = random.uniform(-8, 32, (2, 30, 3)).astype(np.float32)
    triangles = np.int32([random.choice(30, 3, replace=False) for _ in range(12)])
    numbers, depths = (x.numpy() for x in rasterize(vertices, triangles, (height, width)))
    for image in range(2):
        number, depth, close = brute_force(vertices[image], triangles, height, width)
        np.testing.assert_array_equal(numbers[image][~close], number[~close])
        covered = ~close & (number >= 0)
        np.testing.assert_allclose(depths[image][covered], depth[covered], atol=0.02)


@given(seeds, st.sampled_from([0.0, 0.9]))
def test_a_mesh_has_no_cracks_even_with_edges_through_pixel_centres(seed, jitter):
    xy = grid_uv(11) * 20 - 1.5 + np.random.default_rng(seed).uniform(-jitter, jitter, (121, 2))
    vertices = np.pad(xy, [(0, 0), (0, 1)]).astype(np.float32)[None]
    assert rasterize(vertices, grid_triangles(11, 11), (17, 17))[0].numpy().min() >= 0


@given(seeds)
def test_interpolating_position_gives_the_pixel_centres(seed):
    xy = grid_uv(4) * 24 + np.random.default_rng(seed).uniform(-3, 3, (2, 16, 2))
    vertices = np.pad(xy, [(0, 0), (0, 0), (0, 1)]).astype(np.float32)
    pixels, values = fragments(
        vertices, grid_triangles(4, 4), tf.constant(vertices[..., :2]), (20, 22)
    )
    np.testing.assert_allclose(values, pixels.numpy()[:, :0:-1] + 0.5, atol=0.01)


def test_triangles_without_area_or_out_of_frame_draw_nothing():
    vertices = np.float32(
        [[[1, 1, 0], [1, 1, 0], [5, 5, 0], [-9, -9, 0], [-1, -9, 0], [-9, -1, 0]]]
    )
    assert rasterize(vertices, np.int32([[0, 1, 2], [3, 4, 5]]), (8, 8))[0].numpy().max() == -1
