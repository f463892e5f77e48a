"""A whole head: the face's grid carried on over the crown, the ears and the back of the skull.

Its vertices are a [68, 94] grid in Eq. 1's two angles, with the face's 64 x 64 in the middle of
its lower rows. Only the face is fitted; the rest is one average skull, scaled to the hair.
"""

import functools
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import landmarks, regions, sampling
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import (
    GRID_SIZE,
    WINDOW,
    Layout,
    directions,
    grid_triangles,
)
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.rasterize import Raster, Size, rasterize

# The skull with short hair, as an ellipsoid in the reference's frame.
SKULL_CENTRE = np.array([0.0, -0.5, 0.04], np.float32)
SKULL_RADII = np.array([0.88, 1.1, 1.08], np.float32)
NECK_RADIUS = 0.6

# In degrees past the map's edges. Columns are close where the ear is.
_BEHIND = np.array([3, 6, 9, 12, 15, 18, 21, 24, 28, 34, 42, 52, 64, 78, 96])
_ABOVE = np.array([6, 12, 18, 24])
_PADDING = ((len(_ABOVE), 0), (len(_BEHIND), len(_BEHIND)), (0, 0))
GRID = (GRID_SIZE + len(_ABOVE), GRID_SIZE + 2 * len(_BEHIND))
PLACES = np.stack(np.meshgrid(*(np.linspace(0, 1, n, dtype=np.float32) for n in GRID[::-1])), -1)
_TRIANGLES = grid_triangles(*GRID)
_FULLNESS = np.linspace(0.86, 1.3, 12, dtype=np.float32)
_ARC = np.radians(np.linspace(0, 80, 7, dtype=np.float32))  # from the top of the skull
_CARVING_STEP = 0.03
# An iris stands before the lids that are fitted. Left level with them, it squints in a turn.
_BULGE, _EYE_RADII = 0.045, (0.1, 0.05)
_PIVOT = np.array([[0.0, 0.15, -0.15]], np.float32)


class Template(NamedTuple):
    """What is the same for every head. Each but `triangles` is [68, 94, C]."""

    vertices: np.ndarray
    triangles: np.ndarray
    uv: np.ndarray  # past 0 and 1 outside the face's map
    follows_face: np.ndarray  # how far a vertex follows the fitted face's nearest
    front: np.ndarray  # 1 where TC-GAN completes the texture
    scalp: np.ndarray  # 1 where hair makes a head larger
    hairy: np.ndarray  # 1 where most heads have hair
    features: np.ndarray  # 1 on the face and the ears, which must not show twice
    opacity: np.ndarray  # falls to 0 under the jaw and down the nape
    hair_from: np.ndarray  # (column, row) of the hair above the temple that can stand in


def _ramp(x: np.ndarray, start: float, stop: float) -> np.ndarray:
    ramp = np.clip((x - start) / (stop - start), 0, 1)
    return ramp * ramp * (3 - 2 * ramp)


def padded(face: tf.Tensor) -> tf.Tensor:
    """Puts [64 * 64, C] or [64, 64, C] values of the face on the head's grid, with 0 elsewhere."""
    return tf.pad(tf.reshape(face, [GRID_SIZE, GRID_SIZE, -1]), _PADDING)


def twin(grid: tf.Tensor) -> tf.Tensor:
    """Gives each vertex or texel the value of its mirror image."""
    return grid[:, ::-1]


def placed(vertices: tf.Tensor, pose: Pose) -> tf.Tensor:
    """Moves a grid of vertices from the reference's frame to the photo's."""
    return tf.reshape(pose.apply(tf.reshape(vertices, [-1, 3])), vertices.shape)


def raster(vertices: tf.Tensor, size: Size) -> Raster:
    """Rasterizes one [68, 94, 3] head. Values at its vertices are read with no inset."""
    return rasterize(tf.reshape(vertices, [1, -1, 3]), _TRIANGLES, size, PLACES.reshape(-1, 2))


def carried_on(face: tf.Tensor) -> tf.Tensor:
    """Like `padded`, but each vertex outside the face takes the value at the face's edge."""
    grid = tf.reshape(face, [GRID_SIZE, GRID_SIZE, face.shape[-1]])
    for axis in (0, 1):
        grid = tf.gather(grid, np.pad(np.arange(GRID_SIZE), _PADDING[axis], "edge"), axis=axis)
    return grid


@functools.cache
@tf.init_scope()
def template(layout: Layout) -> Template:
    (left, top), (right, bottom) = WINDOW * 180
    columns = np.concatenate(
        [left - _BEHIND[::-1], np.linspace(left, right, GRID_SIZE), right + _BEHIND]
    )
    rows = np.concatenate([top - _ABOVE[::-1], np.linspace(top, bottom, GRID_SIZE)])
    across, down = np.meshgrid(columns, rows)
    uv = (np.stack([across, down], axis=-1) / 180 - WINDOW[0]) / (WINDOW[1] - WINDOW[0])
    rays = directions(uv.reshape(-1, 2)).reshape(*down.shape, 3)
    side, down = np.abs(across - 90)[..., None], down[..., None]  # from the nose; from the crown

    slope, centre = rays / SKULL_RADII, SKULL_CENTRE / SKULL_RADII
    a, b = (slope**2).sum(-1, keepdims=True), slope @ centre[:, None]
    skull = (b + np.sqrt(b**2 - a * (centre @ centre - 1))) / a
    skull = np.maximum(skull, NECK_RADIUS / np.sin(np.radians(np.maximum(down, 90))))
    face = carried_on(layout.mesh(layout.reference)).numpy()
    follows_face = _ramp(side, 125, right - 90) * _ramp(down, 0, top)
    radius = skull + follows_face * (np.linalg.norm(face, axis=-1, keepdims=True) - skull)
    vertices = np.where(padded(np.ones((GRID_SIZE**2, 1))) > 0, face, rays * radius)
    ear = _ramp(down, 58, 70) * _ramp(down, 112, 92) * _ramp(side, 84, 106) * _ramp(side, 116, 104)
    under_ear = _ramp(down, 84, 108) * _ramp(side, 62, 84) * _ramp(side, 130, 90)
    vertices[..., :1] *= 1 + 0.22 * ear - 0.12 * under_ear
    eye = layout.reference[list(landmarks.LEFT_EYE), :2].mean(axis=0)
    off = np.stack([np.abs(vertices[..., 0]) - abs(eye[0]), vertices[..., 1] - eye[1]], -1)
    off = np.linalg.norm(off / _EYE_RADII, axis=-1)
    vertices[..., 2] += _BULGE * np.exp(-(off**3)) * (side[..., 0] < 90)

    front = padded(regions.at_vertices(layout, "front")).numpy()
    jaw = carried_on(layout.vertex_validity[:, None]).numpy()
    opacity = np.maximum(jaw, _ramp(down, 124, 102) * _ramp(side, 56, 70))
    opacity = np.maximum(opacity, down < 90)
    scalp = np.maximum(_ramp(down - side / 3.5, 46, 28), _ramp(side, 106, 126))
    hairy = np.maximum(_ramp(down, 72, 60) * _ramp(side, 55, 70), _ramp(side, 102, 112))
    hairy = np.maximum(hairy, scalp * _ramp(side, 30, 60)) * _ramp(down, 120, 100)
    features = opacity * _ramp(down, 46, 54) * _ramp(side, 116, 108)
    features *= np.maximum(_ramp(side, 76, 66), _ramp(down, 58, 64))
    sign = np.sign(across - 90)[..., None]
    hair_from = [
        np.interp(90 + sign * np.interp(side, (0, 75, 150), (0, 70, 25)), columns, range(GRID[1])),
        np.interp(np.interp(down, (0, 50, 120), (16, 26, 35)) - _ramp(side, 75, 150) * 8,
                  rows, range(GRID[0])),
    ]  # fmt: skip
    parts = (
        uv,
        follows_face,
        front,
        scalp,
        hairy,
        features,
        opacity,
        np.concatenate(hair_from, -1) + 0.5,
    )
    vertices, *rest = (part.astype(np.float32) for part in (vertices, *parts))
    return Template(vertices, _TRIANGLES, *rest)


def around(face: tf.Tensor, fullness: tf.Tensor, layout: Layout) -> tf.Tensor:
    """Returns the [68, 94, 3] head of a [64 * 64, 3] face mesh, both in the reference's frame."""
    average = template(layout)
    own = carried_on(face - layout.mesh(layout.reference))
    vertices = average.vertices + average.follows_face * own
    x, y, z = np.moveaxis((average.vertices - SKULL_CENTRE) / SKULL_RADII, -1, 0)
    down = np.arctan2(np.hypot(x, z), -y)
    along = np.stack([down / _ARC[1] + 0.5, 0 * down], axis=-1)
    more = (sampling.bilinear(fullness, along) - 1) * _ramp(down, 2.2, 1.4)[..., None]
    return vertices + (vertices - SKULL_CENTRE) * average.scalp * more


def outline(pose: Pose) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the centre of the skull's ellipse in the photo, and its symmetric [2, 2] matrix.

    The matrix takes a unit circle to the ellipse, both upright as in `Crop.around_hair`.
    """
    upright = Crop(tf.zeros(2), tf.constant(1.0), Crop.around_head(pose).tilt)
    axes = upright.from_photo(tf.transpose(pose.rotation[:2] * SKULL_RADII * pose.scale))
    square = tf.matmul(axes, axes, transpose_a=True)
    area = tf.sqrt(square[0, 0] * square[1, 1] - square[0, 1] ** 2)
    root = (square + area * tf.eye(2)) / tf.sqrt(tf.linalg.trace(square) + 2 * area)
    return pose.apply(SKULL_CENTRE[None])[0, :2], root


def fullness(matte: tf.Tensor, pose: Pose) -> tf.Tensor:
    """Returns how many times the average skull fits in a [S, S, 1] matte, at each of `_ARC`."""
    crop, (centre, ellipse) = Crop.around_hair(pose), outline(pose)
    angles = np.stack([-_ARC, _ARC])
    arcs = np.stack([np.sin(angles), -np.cos(angles)], axis=-1) @ ellipse / crop.radius
    xy = crop.from_photo(centre) + _FULLNESS[1:, None, None, None] * arcs
    inside = sampling.smoothstep(sampling.bilinear(matte, (xy + 1) / 2 * matte.shape[0]), 0.5, 0.95)
    steps = tf.reduce_min(tf.reduce_sum(inside, axis=0), axis=0, keepdims=True)
    return _FULLNESS[0] + sampling.blurred(steps, 3) * (_FULLNESS[1] - _FULLNESS[0])


def carved(vertices: tf.Tensor, matte: tf.Tensor, pose: Pose, layout: Layout) -> tf.Tensor:
    """Pulls in the ears and skull of a head, on both sides, where they stick out of its matte."""
    average = template(layout)
    inward = (SKULL_CENTRE - vertices) * _CARVING_STEP * (1 - average.front) * average.opacity
    tried = vertices + np.arange(6, dtype=np.float32)[:, None, None, None] * inward
    inside = Crop.around_hair(pose).read(matte, placed(tried, pose)[..., :2])
    steps = tf.reduce_sum(sampling.smoothstep(inside, 0.7, 0.3), axis=0)
    return vertices + inward * sampling.blurred(tf.maximum(steps, twin(steps)), 5)


def turned(pose: Pose, angles: tf.Tensor) -> Pose:
    """Like `Pose.turned`, but about the top of the neck, so that the head stays on it."""
    new = pose.turned(angles)
    return new._replace(origin=new.origin + (pose.apply(_PIVOT) - new.apply(_PIVOT))[0])
