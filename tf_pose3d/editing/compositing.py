"""Draws an edited face into its photo, at the photo's own resolution."""

from typing import NamedTuple

import tensorflow as tf

from tf_pose3d.editing.attribute_edit import Edit
from tf_pose3d.geometry import pose, render, sampling
from tf_pose3d.geometry.layout import MAP_SIZE, Layout

_FEATHER = 0.012  # in eye distances: how far inside the mesh's silhouette an edit fades in


class Fitted(NamedTuple):
    """A face in a photo, with its texture."""

    points: tf.Tensor  # [468, 3]
    visibility: tf.Tensor  # [64, 64, 1]
    texture: tf.Tensor  # [256, 256, 3], completed


class Patch(NamedTuple):
    """New pixels for a rectangle of the photo."""

    corner: tf.Tensor  # int32 [2]: x and y
    colour: tf.Tensor  # [h, w, 3] from 0 to 255, already multiplied by alpha
    alpha: tf.Tensor  # [h, w, 1]


def bounds(xy: tf.Tensor, photo: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the corner and the (height, width) of the photo's pixels around [N, 2] points."""
    low = tf.clip_by_value(tf.floor(tf.reduce_min(xy, 0)), 0.0, sampling.extent(photo) - 1)
    high = tf.clip_by_value(tf.math.ceil(tf.reduce_max(xy, 0)), low + 1, sampling.extent(photo))
    return low, tf.cast(high - low, tf.int32)[::-1]


def read_maps(maps: list[tf.Tensor], uv: tf.Tensor) -> list[tf.Tensor]:
    read = sampling.bilinear(tf.concat(maps, axis=-1), uv * MAP_SIZE)
    return tf.split(read, [part.shape[-1] for part in maps], axis=-1)


def _box_blur(image: tf.Tensor, radius: tf.Tensor) -> tf.Tensor:
    """Blurs an [H, W, 1] image, taken as 0 outside, in the same time whatever the radius."""
    for _ in range(2):
        sums = tf.cumsum(tf.pad(image, [[radius + 1, radius], [0, 0], [0, 0]]))
        image = tf.transpose(sums[2 * radius + 1 :] - sums[: -2 * radius - 1], [1, 0, 2])
    return image / tf.cast(2 * radius + 1, tf.float32) ** 2


def in_place(photo: tf.Tensor, face: Fitted, edit: Edit, layout: Layout) -> Patch:
    """Applies an edit to the photo's own pixels. Where it changes nothing, alpha is exactly 0."""
    head, mesh = pose.fit(face.points, layout.reference), layout.mesh(face.points)
    motion = head.scale * tf.matmul(edit.motion, head.rotation, transpose_b=True)
    moved = mesh + motion
    corner, size = bounds(tf.boolean_mask(moved[:, :2], layout.vertex_validity > 0), photo)

    def shade(where: tf.Tensor, uv: tf.Tensor, shift: tf.Tensor) -> tf.Tensor:
        keep, paint = read_maps([edit.keep, edit.paint], uv)
        xy = tf.cast(where[:, :0:-1], tf.float32) + 0.5 + corner - shift
        changed = tf.reduce_any(tf.concat([keep - 1, paint, shift], -1) != 0, -1, keepdims=True)
        colour = keep * sampling.bilinear(photo, xy) + 255 * paint
        return tf.concat([colour, tf.ones_like(colour[:, :1])], -1) * tf.cast(changed, tf.float32)

    local = (moved - tf.pad(corner, [[0, 1]]))[None]
    drawn = render.draw(local, motion[None, :, :2], shade, layout, (size[0], size[1]), 1)[0]
    # Where the photo's edge cuts the face there is no silhouette, so the coverage is carried on.
    radius = tf.cast(tf.math.ceil(head.scale * _FEATHER), tf.int32)
    inside = _box_blur(tf.cast(drawn[..., 4:] > 0, tf.float32), radius)
    inside /= _box_blur(tf.ones_like(inside), radius)
    drawn *= sampling.smoothstep(inside, 0.45, 0.95)
    return Patch(tf.cast(corner, tf.int32), drawn[..., :3], drawn[..., 3:4])


def lay(canvas: tf.Tensor, patch: Patch) -> tf.Tensor:
    """Lays a patch over a uint8 [H, W, 3] picture, or over [H, W, 4] with premultiplied alpha."""
    x, y = tf.unstack(patch.corner)
    bottom, right = y + tf.shape(patch.alpha)[0], x + tf.shape(patch.alpha)[1]
    colour = tf.concat([patch.colour, 255 * patch.alpha], axis=-1)[..., : tf.shape(canvas)[2]]
    mixed = tf.cast(canvas[y:bottom, x:right], tf.float32) * (1 - patch.alpha) + colour
    mixed = tf.saturate_cast(tf.round(mixed), tf.uint8)
    band = tf.concat([canvas[y:bottom, :x], mixed, canvas[y:bottom, right:]], axis=1)
    return tf.concat([canvas[:y], band, canvas[bottom:]], axis=0)
