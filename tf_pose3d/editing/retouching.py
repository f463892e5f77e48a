"""Has the retoucher go over what a turn had to guess."""

import keras
import numpy as np
import tensorflow as tf

from tf_pose3d.editing import turning
from tf_pose3d.editing.compositing import Patch, bounds
from tf_pose3d.editing.edits import Edit
from tf_pose3d.editing.head_study import Head
from tf_pose3d.geometry import head, pose, sampling, unwrap
from tf_pose3d.geometry.crop import HAIR_RADIUS, Crop
from tf_pose3d.geometry.layout import GRID_SIZE, Layout, grid_uv
from tf_pose3d.geometry.sampling import blurred, grown, shrunk, smoothstep
from tf_pose3d.networks.retoucher import SIZE

_RADIUS = 1.65  # in eye distances
_PLACES = grid_uv(SIZE).reshape(SIZE, SIZE, 2) * (2 - 2 / SIZE) - (1 - 1 / SIZE)


def needed(old: pose.Pose, new: pose.Pose) -> tf.Tensor:
    return turning.wide(old, new) + turning.mirrored(old, new) > 0


def crop_of(at: pose.Pose) -> Crop:
    return Crop.around_hair(at)._replace(radius=at.scale * _RADIUS)


def facing_right(picture: tf.Tensor, old: pose.Pose, new: pose.Pose) -> tf.Tensor:
    """Mirrors a crop if its head turned to the left, since the retoucher knows only one way."""
    leftward = new.rotation[2, 0] > old.rotation[2, 0]
    return tf.cond(leftward, lambda: head.twin(picture), lambda: picture)


def person(segmenter: keras.Model, picture: tf.Tensor) -> tf.Tensor:
    """Returns the matte of a picture in `crop_of`, which is tighter than the network's own."""
    side = 2 * round(SIZE * _RADIUS / HAIR_RADIUS / 2)
    margin = (SIZE - side) // 2
    small, places = tf.image.resize(picture, (side, side)), np.pad(np.arange(side), margin, "edge")
    logits = segmenter(tf.gather(tf.gather(small, places), places, axis=1)[None])[0]
    logits = tf.image.resize(logits[margin:-margin, margin:-margin], (SIZE, SIZE))
    return smoothstep(logits, -0.5, 2.0)


def guide(
    photo: tf.Tensor, matte: tf.Tensor, found: Head, edit: Edit, angles: tf.Tensor, layout: Layout
) -> tf.Tensor:
    """Returns the retoucher's [128, 128, 4] guide to a turned head, in `crop_of` its new pose.

    In a wide turn it is `free` to change the head and the hole behind it, but not the eyes, nose
    and mouth, what the photo shows squarely, or what an edit has drawn. A face made from a profile
    is all free, and so is the line at which a face meets its mirror image. It keeps within the
    person's `matte`, since it would blur an outline that it moved.
    """
    average, old = head.template(layout), pose.fit(found.points, layout.reference)
    new = head.turned(old, angles)
    crop, moved = crop_of(new), head.placed(found.vertices, new)
    shown = tf.maximum(unwrap.facing(moved[None])[0], 0.02)
    real = smoothstep(found.quality / shown, 0.1, 1.0)
    edited = head.padded(tf.image.resize(1 - edit.keep[..., 1:2], (GRID_SIZE,) * 2, "area"))
    inner = blurred(shrunk(average.front, 17), 7)
    kept = tf.maximum(inner, smoothstep(real, 0.85, 1.0))
    kept *= 1 - tf.reduce_max(turning.invented(found, new)) * average.front
    line = smoothstep(np.abs(average.uv[..., :1] - 0.5), 0.07, 0.03) * average.front
    line *= turning.mirrored(old, new)
    kept *= 1 - line
    kept = tf.maximum(kept, smoothstep(edited, 0.2, 0.6))
    places = np.abs(head.PLACES * (2, 1) - (1, 0), dtype=np.float32)  # the same for both sides
    values = tf.concat([places, real, kept, line, average.opacity], axis=-1)[None]
    local = (crop.enter(tf.reshape(moved, [-1, 3])) + 1) * SIZE / 2
    values = head.raster(local, (SIZE, SIZE)).read(values, inset=0)[0]
    places, real, kept, line, opacity = tf.split(values, [2, 1, 1, 1, 1], axis=-1)

    xy = crop.to_photo(np.pad(np.float32(_PLACES), ((0, 0), (0, 0), (0, 1))))[..., :2]
    hole = Crop.around_hair(old).read(found.erased[..., 4:5], xy)
    margin = tf.reduce_min(tf.minimum(xy, sampling.extent(photo) - xy), axis=-1, keepdims=True)
    free = blurred(grown(tf.maximum(hole, opacity * (1 - kept)), 11), 7) * (1 - kept * opacity)
    free *= smoothstep(np.float32(np.abs(_PLACES).max(-1, keepdims=True)), 0.98, 0.88)
    free *= matte * tf.cast(margin > 0, tf.float32)
    free *= smoothstep(blurred(free, 7), 0.2, 0.4)  # A sliver beside the far cheek would be a line.
    free *= tf.maximum(turning.wide(old, new), line)
    real = opacity * real + (1 - opacity) * (1 - hole)
    return tf.concat([places, real, free], axis=-1)


def retouched(
    network: keras.Model,
    segmenter: keras.Model,
    canvas: tf.Tensor,
    found: Head,
    edit: Edit,
    angles: tf.Tensor,
    layout: Layout,
) -> Patch:
    """Returns a patch for a photo on which a head has been turned."""
    old = pose.fit(found.points, layout.reference)
    new = head.turned(old, angles)
    crop = crop_of(new)
    picture = crop.cut(canvas, SIZE)
    guides = guide(canvas, person(segmenter, picture), found, edit, angles, layout)
    shown = (facing_right(x, old, new)[None] for x in (picture, guides))
    change = tf.debugging.check_numerics(network(tuple(shown))[0], "retoucher")
    change = facing_right(change, old, new) - (1, 0, 0, 0)

    corners = crop.to_photo(np.pad(2 * grid_uv(2) - 1, ((0, 0), (0, 1))))
    corner, size = bounds(corners[:, :2], canvas)
    change = crop.read(change, corner + sampling.pixel_centres(size))
    corner = tf.cast(corner, tf.int32)
    colour = tf.cast(sampling.region(canvas, corner, size), tf.float32)
    colour += change[..., :1] * colour + 255 * change[..., 1:]
    return Patch(corner, colour, tf.ones_like(colour[..., :1]))
