"""Draws an edited face into its photo, at the photo's own resolution."""

from typing import NamedTuple

import tensorflow as tf

from tf_pose3d.editing.edits import Edit
from tf_pose3d.geometry import pose, render, sampling
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, Layout

_FEATHER = 0.012  # in eye distances: how far inside the mesh's silhouette an edit fades in
_FINEST = 170.0  # pixels between the outer eye corners, at which a texel is two pixels
_ALPHA = ((0, 0), (0, 0), (0, 1))


class Patch(NamedTuple):
    """New pixels for a rectangle of the photo."""

    corner: tf.Tensor  # int32 [2]: x and y
    colour: tf.Tensor  # [h, w, 3] from 0 to 255
    alpha: tf.Tensor  # [h, w, 1]


def bounds(xy: tf.Tensor, photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the corner and the (height, width) of the photo's pixels around [N, 2] points."""
    low = tf.clip_by_value(tf.floor(tf.reduce_min(xy, 0)), 0.0, sampling.extent(photo) - 1)
    high = tf.clip_by_value(tf.math.ceil(tf.reduce_max(xy, 0)), low + 1, sampling.extent(photo))
    return low, tf.reverse(tf.cast(high - low, tf.int32), [0])


def read_maps(maps: list[tf.Tensor], uv: tf.Tensor) -> list[tf.Tensor]:
    read = sampling.bilinear(tf.concat(maps, axis=-1), uv * MAP_SIZE)
    return tf.split(read, [part.shape[-1] for part in maps], axis=-1)


def _box_blur(image: tf.Tensor, radius: tf.Tensor) -> tf.Tensor:
    """Blurs an [H, W, 1] image, taken as 0 outside, in the same time whatever the radius."""
    for _ in range(2):
        sums = tf.cumsum(tf.pad(image, [[radius + 1, radius], [0, 0], [0, 0]]))
        image = tf.transpose(sums[2 * radius + 1 :] - sums[: -2 * radius - 1], [1, 0, 2])
    return image / tf.cast(2 * radius + 1, tf.float32) ** 2


def _changed(edit: Edit) -> tf.Tensor:
    """Says, for each vertex, whether an edit moves it or changes a texel near it."""
    change = tf.abs(edit.keep - 1) + tf.abs(edit.paint)
    cell = MAP_SIZE // GRID_SIZE
    change = tf.reduce_max(tf.reshape(change, [GRID_SIZE, cell, -1]), axis=1)
    change = tf.reduce_max(tf.reshape(change, [GRID_SIZE**2, -1]), axis=1)
    change += tf.reduce_max(tf.abs(edit.motion), axis=1)
    return tf.reshape(sampling.grown(tf.reshape(change, [GRID_SIZE, GRID_SIZE, 1]), 5), [-1]) > 0


def in_place(photo: tf.Tensor, points: tf.Tensor, edit: Edit, layout: Layout) -> Patch:
    """Applies an edit to the photo's own pixels. Where it changes nothing, alpha is exactly 0."""
    head, mesh = pose.fit(points, layout.reference), layout.mesh(points)
    motion, lift = (
        head.scale * tf.matmul(step, head.rotation, transpose_b=True)
        for step in (edit.motion, edit.lift)
    )
    moved = mesh + motion + lift
    touched = tf.boolean_mask(moved[:, :2], _changed(edit) & (layout.vertex_validity > 0))
    margin = head.scale * _FEATHER + 2
    corner, size = bounds(tf.concat([touched - margin, touched + margin], axis=0), photo)

    def shade(_: tf.Tensor, uv: tf.Tensor, shift: tf.Tensor) -> tf.Tensor:
        return tf.concat([*read_maps([edit.keep - 1, edit.paint], uv), shift], axis=-1)

    # The edit has no finer detail than its map, so on a large face it is drawn small and enlarged.
    zoom = tf.minimum(_FINEST / head.scale, 1.0)
    small = tf.cast(tf.math.ceil(tf.cast(size, tf.float32) * zoom), tf.int32)
    zooms = tf.concat([tf.cast(small / size, tf.float32)[::-1], [zoom]], axis=0)
    local = ((moved - tf.pad(corner, [[0, 1]])) * zooms)[None]
    drawn = render.draw(local, motion[None, :, :2], shade, layout, (small[0], small[1]), 1)[0]
    # Where the photo's edge cuts the face there is no silhouette, so the coverage is carried on.
    radius = tf.cast(tf.math.ceil(head.scale * zoom * _FEATHER), tf.int32)
    inside = _box_blur(tf.cast(drawn[..., 8:] > 0, tf.float32), radius)
    inside /= _box_blur(tf.ones_like(inside), radius)
    drawn = drawn[..., :8] * sampling.smoothstep(inside, 0.45, 0.95)
    darker, paint, shift = tf.split(drawn, [3, 3, 2], axis=-1)
    alpha = tf.image.resize(tf.reduce_max(tf.abs(drawn), axis=-1, keepdims=True), size) > 0

    if tf.reduce_any(shift != 0):
        colour = sampling.bilinear(
            photo, corner + sampling.pixel_centres(size) - tf.image.resize(shift, size)
        )
    else:
        colour = tf.cast(sampling.region(photo, tf.cast(corner, tf.int32), size), tf.float32)
    colour += tf.image.resize(darker, size) * colour + tf.image.resize(255 * paint, size)
    return Patch(tf.cast(corner, tf.int32), colour, tf.cast(alpha, tf.float32))


def lay(canvas: tf.Tensor, patch: Patch) -> tf.Tensor:
    """Lays a patch over a uint8 [H, W, 3] picture, or over [H, W, 4] with premultiplied alpha."""
    (x, y), size = tf.unstack(patch.corner), tf.shape(patch.alpha)
    height, _, channels = tf.unstack(tf.shape(canvas))
    colour = tf.cond(
        channels == 3, lambda: patch.colour, lambda: tf.pad(patch.colour, _ALPHA, "CONSTANT", 255)
    )
    mixed = tf.cast(sampling.region(canvas, patch.corner, size), tf.float32)
    mixed = tf.saturate_cast(mixed + (colour - mixed) * patch.alpha + 0.5, tf.uint8)
    above, band, below = tf.split(tf.reshape(canvas, [height, -1]), [y, size[0], -1])
    left, _, right = tf.split(band, [x * channels, size[1] * channels, -1], axis=1)
    band = tf.concat([left, tf.reshape(mixed, [size[0], -1]), right], axis=1)
    return tf.reshape(tf.concat([above, band, below], axis=0), tf.shape(canvas))
