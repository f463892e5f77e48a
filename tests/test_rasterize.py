import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tf_pose3d.geometry.layout import grid_triangles, grid_uv
from tf_pose3d.geometry.rasterize import rasterize

seeds = st.integers(0, 2**32 - 1)


def brute_force(vertices, triangles, uv, height, width):
    """Tests every pixel against every triangle. Also says which pixels are too close to call."""
    x, y = np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)
    pixels = np.stack([x, y, np.ones_like(x)], axis=-1)
    depths, places, close = [], [], np.zeros((height, width), bool)
    for corners, at in zip(vertices[triangles].astype(float), uv[triangles], strict=True):
        weights = pixels @ np.linalg.inv(np.column_stack([corners[:, :2], np.ones(3)]))
        depths.append(np.where(weights.min(-1) >= 0, weights @ corners[:, 2], -1e9))
        places.append(weights @ at)
        close |= abs(weights.min(-1)) < 1e-4
    second, first = np.sort(depths, axis=0)[-2:]
    close |= (first > -1e9) & (first - second < 0.05)
    nearest = np.take_along_axis(np.array(places), np.argmax(depths, 0)[None, ..., None], 0)[0]
    return nearest, first, close


@given(seeds, st.integers(1, 24), st.integers(1, 24))
def test_agrees_with_brute_force(seed, height, width):
    random = np.random.default_rng(seed)
    vertices, uv = random.uniform(-8, 32, (2, 30, 3)).astype(np.float32), random.random((30, 2))
    triangles = np.int32([random.choice(30, 3, replace=False) for _ in range(12)])
    drawn = rasterize(vertices, triangles, (height, width), uv)
    places = drawn.read(np.tile(grid_uv(2).reshape(1, 2, 2, 2), (2, 1, 1, 1)), inset=0).numpy()
    for image in range(2):
        place, depth, close = brute_force(vertices[image], triangles, uv, height, width)
        np.testing.assert_array_equal(drawn.covered[image][~close], (depth > -1e9)[~close])
        covered = ~close & (depth > -1e9)
        np.testing.assert_allclose(drawn.depth[image][covered], depth[covered], atol=0.03)
        np.testing.assert_allclose(places[image][covered], place[covered], atol=0.005)
        assert not places[image][~close & ~covered].any()


@given(seeds, st.sampled_from([0.0, 0.9]))
def test_a_mesh_has_no_cracks_even_with_edges_through_pixel_centres(seed, jitter):
    xy = grid_uv(11) * 20 - 1.5 + np.random.default_rng(seed).uniform(-jitter, jitter, (121, 2))
    vertices = np.pad(xy, [(0, 0), (0, 1)]).astype(np.float32)[None]
    drawn = rasterize(vertices, grid_triangles(11, 11), (17, 17), grid_uv(11))
    np.testing.assert_allclose(drawn.read(np.ones((1, 11, 11, 1), np.float32), inset=0), 1)


@given(seeds)
def test_a_texture_on_a_flat_square_of_twice_its_size_is_its_enlargement(seed):
    texture = np.random.default_rng(seed).random((1, 6, 9, 3), np.float32)
    vertices = np.pad(grid_uv(4) * (18, 12), [(0, 0), (0, 1)]).astype(np.float32)[None]
    drawn = rasterize(vertices, grid_triangles(4, 4), (12, 18), grid_uv(4)).read(texture)[0]
    np.testing.assert_allclose(
        drawn[1:-1, 1:-1], cv2.resize(texture[0], (18, 12))[1:-1, 1:-1], atol=0.002
    )


def test_triangles_without_area_or_out_of_frame_draw_nothing():
    vertices = np.float32(
        [[[1, 1, 0], [1, 1, 0], [5, 5, 0], [-9, -9, 0], [-1, -9, 0], [-9, -1, 0]]]
    )
    drawn = rasterize(vertices, np.int32([[0, 1, 2], [3, 4, 5]]), (8, 8), np.zeros((6, 2)))
    assert not drawn.covered.numpy().any()
