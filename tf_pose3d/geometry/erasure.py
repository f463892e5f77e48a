"""Paints a face and its ears out of their photo, so that they do not show behind a turned head.

Everything here is [S, S, C] in the crop of `Crop.around_hair`, with lengths in eye distances.
"""

from typing import NamedTuple

import tensorflow as tf

from tf_pose3d.geometry import head
from tf_pose3d.geometry.crop import HAIR_RADIUS, Crop
from tf_pose3d.geometry.layout import Layout, grid_uv
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.sampling import bilinear, blurred, grown, shrunk, smoothstep, spread

_NECK = (0.0, 0.7, -0.1)  # a point on its axis
_NECK_SHADE = 0.82  # against the cheeks


class _Parts(NamedTuple):
    """Masks, from 0 to 1."""

    features: tf.Tensor  # the mesh's face and ears
    mesh: tf.Tensor  # all of it
    skull: tf.Tensor  # a skull a little too small
    neck: tf.Tensor  # carried on upward, as wide as it is below the chin
    throat: tf.Tensor  # the middle of that
    ahead: tf.Tensor  # in front of the neck of a head in side view
    long_hair: tf.Tensor  # the side or sides on which hair hangs past the ear


def _parts(
    matte: tf.Tensor, vertices: tf.Tensor, xy: tf.Tensor, pose: Pose, layout: Layout
) -> _Parts:
    size, crop, average = matte.shape[0], Crop.around_hair(pose), head.template(layout)
    flat = tf.reshape(vertices, [1, -1, 3])
    local = crop.enter(flat) + 1
    values = tf.concat([average.features, average.opacity], axis=-1)[None]
    drawn = smoothstep(head.raster(local * size / 2, (size, size)).read(values, 0)[0], 0.1, 0.5)
    features, mesh = tf.split(drawn, 2, axis=-1)

    centre, ellipse = head.outline(pose)
    offsets = (xy - crop.from_photo(centre) * HAIR_RADIUS) @ tf.linalg.inv(ellipse / pose.scale)
    x = xy[..., :1] - crop.from_photo(pose.apply(tf.constant([_NECK]))[0, :2])[0] * HAIR_RADIUS
    y = xy[..., 1:]
    neck = tf.reduce_min(tf.boolean_mask(matte, abs(y[:, 0, 0] - 1.05) < 0.25), axis=0)
    neck *= smoothstep(y, -0.2, 0.2)
    beside = grown(features, 13) * (1 - grown(mesh, 5)) * smoothstep(abs(y - 0.35), 0.15, 0.1)
    right = smoothstep(x, -0.2, 0.2)
    long_hair = sum(
        side * tf.reduce_sum(matte * beside * side) / (tf.reduce_sum(beside * side) + 1e-3)
        for side in (right, 1 - right)
    )
    return _Parts(
        features,
        mesh,
        skull=smoothstep(tf.norm(offsets, axis=-1, keepdims=True), 1.0, 0.8),
        neck=neck * smoothstep(tf.abs(x), 0.85, 0.6),
        throat=neck * smoothstep(tf.abs(x), 0.7, 0.4),
        ahead=smoothstep(y, 0.2, 0.5) * smoothstep(-x * pose.rotation[2, 0], 0.3, 0.5),
        long_hair=smoothstep(long_hair, 0.3, 0.6),
    )


def _like(colours: tf.Tensor, skin: tf.Tensor, hue: float) -> tf.Tensor:
    ratio = tf.math.log((colours + 0.05) / (skin + 0.05))
    light = tf.reduce_mean(ratio, axis=-1, keepdims=True)
    tint = tf.reduce_max(tf.abs(ratio - light), axis=-1, keepdims=True)
    return smoothstep(tf.abs(light), 0.9, 0.5) * smoothstep(tint, 1.5 * hue, hue)


def erased(
    picture: tf.Tensor,
    matte: tf.Tensor,
    vertices: tf.Tensor,
    skin: tf.Tensor,
    pose: Pose,
    layout: Layout,
) -> tf.Tensor:
    """Erases a [68, 94, 3] head, whose cheeks have the colour `skin`, from its crop.

    Returns [S, S, 6]: the paint; how much of the photo at `lenders` is to be added to it, for the
    grain of skin and hair; where it goes; and where real hair stays. The person and the background
    are filled in apart, so that the edge between them is sharp.
    """
    size, shade = matte.shape[0], _NECK_SHADE * skin
    xy = (grid_uv(size).reshape(size, size, 2) * 2 - 1) * HAIR_RADIUS
    parts, y = _parts(matte, vertices, xy, pose, layout), xy[..., 1:]
    short_hair = 1 - parts.long_hair

    # What sticks out only a little beside the face is an ear, a chin or short hair, and goes with
    # the head. Toward the crown more and more stays, since its outline is finer than the mesh's.
    loose = grown(shrunk(matte * (1 - parts.mesh), 7), 19)
    fringe = smoothstep(grown(matte, 5) * (1 - loose), 0.1, 0.4) * grown(parts.features, 23)
    fringe *= smoothstep(blurred(parts.mesh, 11) - 0.9 * smoothstep(y, -1.2, -0.3), 0.0, -0.12)
    fringe *= short_hair * smoothstep(y, 0.6, 0.4)
    chin = parts.ahead * grown(matte * _like(picture, shade, 0.2) * grown(parts.features, 15), 5)
    hole = tf.maximum(grown(parts.features, 5), tf.maximum(fringe, chin))
    known = 1 - grown(hole, 3)

    stays = known * smoothstep(shrunk(matte, 3), 0.7, 0.98)
    person, high = spread(picture, stays), smoothstep(y, 0.5, 0.1)
    person += high * (spread(picture, stays * high) - person)
    share = spread(matte, known)
    share += parts.long_hair * smoothstep(y, 0.5, 0.2) * (matte - share)
    share *= 1 - parts.ahead * _like(person, shade, 0.2)
    share = tf.maximum(share, tf.maximum(parts.neck, parts.skull))

    # Where the hair that stays meets the hole, spikes and notches are rounded off.
    rounded = blurred(blurred(matte + hole * (smoothstep(share, 0.5, 0.68) - matte), 11), 11)
    high = smoothstep(y, -0.1, -0.4) * short_hair
    share += high * (rounded + 0.08 - share)
    hole = tf.maximum(hole, high * blurred(grown(hole, 11), 5) * smoothstep(rounded, 0.6, 0.48))

    bare = stays * parts.throat * _like(picture, shade, 0.1)
    bare = shade + spread((picture - shade) * bare / (bare + 1e-3), bare + 1e-3)
    depth = smoothstep(blurred(1 - known, 7), 0.5, 1.0)
    neck = tf.maximum(parts.throat, smoothstep(parts.neck, 0.0, 0.6) * short_hair)
    person += neck * depth * (bare * (1 - 0.12 * blurred(depth, 15)) - person)
    behind = spread(picture, known * smoothstep(grown(matte, 3), 0.2, 0.02))
    paint = behind + (person - behind) * smoothstep(share, 0.5, 0.68)

    tone = blurred(blurred(picture, 3), 5)
    fit = tf.concat([tone, shrunk(stays, 5)], axis=-1)
    tone, lends = tf.split(bilinear(fit, (lenders(xy) / HAIR_RADIUS + 1) * size / 2), [3, 1], -1)
    unlike = tf.reduce_max(tf.abs(tf.math.log((tone + 0.1) / (paint + 0.1))), -1, keepdims=True)
    grain = 0.8 * blurred(shrunk(lends * smoothstep(unlike, 0.5, 0.2), 3), 5)
    hair = stays * (
        1 - grown(grown(parts.features, 19) * parts.skull * _like(picture, shade, 0.2), 7)
    )
    return tf.concat([paint - grain * tone, grain, blurred(hole, 3), blurred(hair, 5)], axis=-1)


def lenders(xy: tf.Tensor) -> tf.Tensor:
    """Returns the places, farther out, from which [..., 2] places in the hole borrow grain."""
    return xy + 0.42 * tf.math.l2_normalize(xy * tf.constant([1.0, 1.6]), axis=-1)
