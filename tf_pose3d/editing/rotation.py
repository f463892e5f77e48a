"""Turns a face in image space with CAPG-GAN, toward landmarks taken from its turned 3D shape."""

import keras
import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import head, landmarks, pose, regions, render, sampling, unwrap
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import FLIP_X, GRID_SIZE, Layout, as_grid
from tf_pose3d.networks import capg

_SIGMA = 2.0  # pixels


def heatmaps(points: tf.Tensor) -> tf.Tensor:
    """Returns P, [..., 128, 128, 5], for [..., 468, 2 or 3] points in a crop."""
    marks = tf.gather(points[..., :2], landmarks.FIVE, axis=-2)
    marks = (tf.reduce_mean(marks, axis=-2) + 1) * capg.SIZE / 2
    centres = np.arange(capg.SIZE, dtype=np.float32)[:, None, None] + 0.5
    bells = tf.exp(-((centres - marks[..., None, :, :]) ** 2) / (2 * _SIGMA**2))
    return bells[..., :, None, :, 1] * bells[..., None, :, :, 0]


def moved(
    pictures: tf.Tensor, source: tf.Tensor, target: tf.Tensor, layout: Layout
) -> list[tf.Tensor]:
    """Returns four copies of [B, 128, 128, 3] crops whose [B, 468, 3] points move, then hints.

    The copies follow the face, the face's other side, the skull, and the skull in mirror image.
    The [B, 64, 64, 5] hints are where the face is, how squarely the first two copies saw it, and
    where the other two show it.
    """
    half, centres = capg.SIZE // 2, sampling.pixel_centres(tf.constant([capg.SIZE] * 2))
    before, after = ((layout.mesh(points) + 1) * half for points in (source, target))
    grid = tf.concat([as_grid(before[..., :2]), unwrap.facing(as_grid(before))], axis=-1)
    values = tf.reshape(tf.concat([grid, tf.reverse(grid, [2])], -1), [-1, GRID_SIZE**2, 6])
    drawn = render.draw(after / 2, values, layout, (half, half))
    own, own_view, twin, twin_view, cover = tf.split(drawn, [2, 1, 2, 1, 1], axis=-1)
    own, twin, weight = (tf.image.resize(x, (capg.SIZE,) * 2) for x in (own, twin, cover))

    was, now = (
        (pose.fit(points, layout.reference).apply(head.SKULL_CENTRE[None])[:, None, :, :2] + 1)
        * half
        for points in (source, target)
    )
    places = [was + (centres - now) * flip for flip in (1, FLIP_X[:2])]
    index = tf.range(tf.shape(pictures)[0])[:, None, None]
    skulls = [sampling.bilinear(pictures, xy, index) for xy in places]
    faces = (sampling.bilinear(pictures, xy / (weight + 1e-9), index) for xy in (own, twin))
    copies = [b + weight * (a - b) for a, b in zip(faces, skulls, strict=True)] + skulls
    # The old face shows in the skull's copies, and has to be painted out.
    cells = tf.cast(
        tf.clip_by_value(tf.gather(before, [1, 0], axis=-1) / 4, 0, half // 2 - 1), tf.int32
    )
    cells = tf.concat([tf.broadcast_to(index, tf.shape(cells[..., :1])), cells], axis=-1)
    front = tf.broadcast_to(regions.at_vertices(layout, "front"), tf.shape(before[..., :1]))
    old = tf.minimum(tf.scatter_nd(cells, front, [len(index), half // 2, half // 2, 1]), 1.0)
    olds = [sampling.bilinear(old, xy[:, ::2, ::2] / 4, index) for xy in places]
    return [*copies, tf.concat([cover, own_view, twin_view, *olds], axis=-1)]


def inputs(
    generator: keras.Model, pictures: tf.Tensor, points: tuple[tf.Tensor, ...], layout: Layout
) -> list[tf.Tensor]:
    """Returns what a generator takes, for crops and their source and target points."""
    printed = [pictures, *map(heatmaps, points)]
    compact = len(generator.inputs) > len(printed)
    return printed + moved(pictures, points[0], points[1], layout) if compact else printed


def rotated(
    generator: keras.Model, photo: tf.Tensor, points: tf.Tensor, angles: tf.Tensor, layout: Layout
) -> tf.Tensor:
    """Returns the face at the angles that are not NaN, as an upright uint8 [128, 128, 3]."""
    old = pose.fit(points, layout.reference)
    new, crop = old.turned(angles), Crop.around_head(old)
    both = crop.enter(points)[None], Crop.around_head(new).enter(new.apply(old.undo(points)))[None]
    turned = generator(inputs(generator, crop.cut(photo, capg.SIZE)[None], both, layout))[-1][0]
    turned = tf.debugging.check_numerics(turned, "CAPG-GAN's generator")
    return tf.image.convert_image_dtype(turned, tf.uint8, saturate=True)
