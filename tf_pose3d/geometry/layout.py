"""The reference UV layout (Eq. 1, Appendix A), shared by every face and every network.

UV runs from (0, 0) at the map's top left corner to (1, 1) at its bottom right, so the centre of
texel (row, column) is ((column + 0.5) / 256, (row + 0.5) / 256). The mesh is a 64 x 64 grid whose
outer vertices lie on the map's edges.
"""

import dataclasses
import functools
import hashlib
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from scipy.interpolate import RBFInterpolator

from tf_pose3d.geometry import landmarks

MAP_SIZE = 256
GRID_SIZE = 64
FLIP_X = np.array([-1, 1, 1], np.float32)

# The part of Eq. 1's unit square that the map keeps: ear to ear, and from well above the hairline
# to under the chin.
WINDOW = np.array([[6.0, 24.0], [174.0, 146.0]]) / 180

# The shape points end at the forehead and the jaw. These carry the surface on over the skull and
# toward the neck, on one side: (u, v, distance from the middle of the head in eye distances).
_SKULL = (
    (0.5, 0.0, 1.52), (0.25, 0.0, 1.5), (0.0, 0.0, 1.45), (0.0, 0.17, 1.22), (0.0, 0.38, 0.95),
    (0.0, 0.54, 0.87), (0.0, 0.75, 0.82), (0.0, 1.0, 1.02), (0.25, 1.0, 1.08), (0.5, 1.0, 1.25),
)  # fmt: skip


def sphere_uv(points: np.ndarray) -> np.ndarray:
    """Eq. 1 for [N, 3] points in front of the origin, which it first moves onto the unit sphere.

    x is negated so that the map reads like the photo instead of its mirror image.
    """
    x, y, z = (points / np.linalg.norm(points, axis=-1, keepdims=True)).T
    return np.stack([np.arccos(-x / np.hypot(x, z)), np.pi - np.arccos(y)], axis=-1) / np.pi


def directions(uv: np.ndarray) -> np.ndarray:
    """Returns the unit vectors of [N, 2] map coordinates: the inverse of Eq. 1."""
    u, v = (WINDOW[0] + uv * (WINDOW[1] - WINDOW[0])).T * np.pi
    return np.stack([-np.cos(u) * np.sin(v), -np.cos(v), np.sin(u) * np.sin(v)], axis=-1)


def upsample(grid: tf.Tensor, size: int = MAP_SIZE) -> tf.Tensor:
    """Interpolates [..., 64, 64, C] values at mesh vertices to a [..., size, size, C] map."""
    centres = (np.arange(size) + 0.5) / size * (GRID_SIZE - 1)
    weights = np.maximum(1 - np.abs(centres[:, None] - np.arange(GRID_SIZE)), 0).astype(np.float32)
    rows = tf.einsum("xj,...ijc->...ixc", weights, grid)
    return tf.einsum("yi,...ixc->...yxc", weights, rows)


def grid_triangles(rows: int, columns: int) -> np.ndarray:
    """Returns the [T, 3] triangles of a grid of vertices numbered row by row."""
    corners = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1]
    cell = np.array([[0, columns, 1], [1, columns, columns + 1]], np.int32)
    return (corners.reshape(-1, 1, 1) + cell).reshape(-1, 3)


def grid_uv(size: int) -> np.ndarray:
    """Returns the [size * size, 2] coordinates of a square grid from 0 to 1, row by row."""
    steps = np.linspace(0, 1, size, dtype=np.float32)
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """A reference face and all that follows from it. Lengths are in outer eye distances."""

    reference: np.ndarray  # [468, 3], symmetric, mouth open, the middle of the head at the origin
    mirror: np.ndarray  # [468], each point's twin on the other side
    mean: np.ndarray  # [468, 3], the mean training shape
    basis: np.ndarray  # [K, 468, 3], its principal components, one standard deviation long

    @classmethod
    def load(cls, path: Path) -> Layout:
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **dataclasses.asdict(self))

    @functools.cached_property
    def name(self) -> str:
        """A fingerprint that records and weights carry, since both hold for one layout only."""
        parts = (self.reference, self.basis, WINDOW, np.array(_SKULL))
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:12]

    @functools.cached_property
    def point_uv(self) -> np.ndarray:
        """[468, 2]: where each shape point lies in the map."""
        return (sphere_uv(self.reference) - WINDOW[0]) / (WINDOW[1] - WINDOW[0])

    @functools.cached_property
    def spline(self) -> tf.Tensor:
        """[468, 64 * 32]: the matrix from shape points to the vertices of the mesh's left half.

        The spline works in the reference's 3D space, not in UV, so that it is exact for any pose
        and the skull turns with the face.
        """
        skull = np.array([*_SKULL, *((1 - u, v, r) for u, v, r in _SKULL if u != 0.5)])
        radius = RBFInterpolator(
            np.concatenate([self.point_uv, skull[:, :2]]),
            np.concatenate([np.linalg.norm(self.reference, axis=-1), skull[:, 2]]),
            smoothing=2e-4,  # The nostrils overlap as seen from the middle of the head.
        )
        uv = grid_uv(GRID_SIZE)
        uv = uv[uv[:, 0] < 0.5]
        surface = directions(uv) * radius(uv)[:, None]
        weights = RBFInterpolator(
            self.reference, np.eye(landmarks.POINTS), kernel="linear", degree=1
        )
        with tf.init_scope():  # Graphs share a tensor, where each would hold its own array.
            return tf.constant(weights(surface).T, tf.float32)

    @functools.cached_property
    def validity(self) -> np.ndarray:
        """[256, 256, 1]: 1 on the head, falling to 0 past the jaw and at the map's edges."""
        outline = self.point_uv[list(landmarks.OUTLINE)]
        side = self.point_uv[landmarks.TEMPLES[0], 1] + 0.12
        crown = [(0.3, 0.04), (0.05, 0.22), (0.04, side), (0.96, side), (0.95, 0.22), (0.7, 0.04)]
        return polygon_mask(hull([*outline, *crown]), 6, 6)

    @functools.cached_property
    def vertex_validity(self) -> np.ndarray:
        """[64 * 64]: the validity at each mesh vertex."""
        column, row = np.round(grid_uv(GRID_SIZE) * (MAP_SIZE - 1)).astype(int).T
        return self.validity[row, column, 0]

    @functools.cached_property
    def triangles(self) -> np.ndarray:
        """[T, 3]: the grid's triangles that touch valid texels."""
        triangles = grid_triangles(GRID_SIZE, GRID_SIZE)
        return triangles[self.vertex_validity[triangles].max(axis=1) > 0]

    def flip(self, points: tf.Tensor) -> tf.Tensor:
        """Mirrors [..., 468, 3] points about x = 0, and numbers them as a face again."""
        return tf.gather(points, self.mirror, axis=-2) * FLIP_X

    def mesh(self, points: tf.Tensor) -> tf.Tensor:
        """Returns the [..., 64 * 64, 3] mesh vertices of [..., 468, 3] shape points."""
        # Reading the matrix is most of the cost, so one product serves both halves and all faces.
        points = tf.convert_to_tensor(points)
        both = tf.concat([points, tf.gather(points, self.mirror, axis=-2)], axis=-1)
        halves = tf.reshape(tf.linalg.matrix_transpose(both), [-1, landmarks.POINTS]) @ self.spline
        left, right = tf.unstack(tf.reshape(halves, [-1, 2, 3 * GRID_SIZE, GRID_SIZE // 2]), axis=1)
        mesh = tf.concat([left, tf.reverse(right, [2])], axis=2)
        mesh = tf.reshape(mesh, tf.concat([tf.shape(points)[:-2], [3, GRID_SIZE**2]], axis=0))
        mesh = tf.ensure_shape(mesh, [*points.shape[:-2], 3, GRID_SIZE**2])
        return tf.linalg.matrix_transpose(mesh)


def as_grid(values: tf.Tensor) -> tf.Tensor:
    """Reshapes [B, 64 * 64, C] values at mesh vertices to [B, 64, 64, C]."""
    return tf.reshape(values, [-1, GRID_SIZE, GRID_SIZE, values.shape[-1]])


def position_map(mesh: tf.Tensor, size: int = MAP_SIZE) -> tf.Tensor:
    """Returns U_p, [B, size, size, 3], for a [B, 64 * 64, 3] mesh."""
    return upsample(as_grid(mesh), size)


def hull(uv: ArrayLike) -> np.ndarray:
    """Returns the convex polygon around [N, 2] points."""
    return cv2.convexHull(np.asarray(uv, np.float32))[:, 0]


def polygon_mask(uv: np.ndarray, grow: float, feather: float) -> np.ndarray:
    """Returns a [256, 256, 1] mask of a polygon, given as [N, 2] map coordinates.

    It is exactly 0 from `grow` texels outside the polygon, and rises to 1 over `feather` texels.
    """
    outside = np.ones((MAP_SIZE, MAP_SIZE), np.uint8)
    cv2.fillPoly(outside, [np.round(uv * MAP_SIZE - 0.5).astype(np.int32)], (0,))
    out, within = (
        cv2.distanceTransform(x, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for x in (outside, 1 - outside)
    )
    ramp = np.clip((grow - out + np.maximum(within - 1, 0)) / feather, 0, 1)
    return (ramp * ramp * (3 - 2 * ramp))[..., None].astype(np.float32)
