"""Draws a head at new angles. The editor and the shape network's records both use this."""

import numpy as np
import tensorflow as tf

from tf_pose3d.editing.compositing import Patch, bounds
from tf_pose3d.editing.edits import Edit
from tf_pose3d.editing.head_study import Head
from tf_pose3d.geometry import erasure, head, pose, sampling, surroundings, unwrap
from tf_pose3d.geometry.crop import HAIR_RADIUS, Crop
from tf_pose3d.geometry.layout import MAP_SIZE, Layout, grid_uv
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.rasterize import Raster
from tf_pose3d.geometry.sampling import blurred, shrunk, smoothstep

_TUCK = 0.55  # eye distances, for each unit by which the sine of the yaw changes
_SPREAD = (0.6, 0.6)  # of the map, across and down, for each eye distance
_EDGE = 5.0  # A step in depth of this many pixels, from one pixel to the next, is an outline.


def _degrees(cosine: tf.Tensor) -> tf.Tensor:
    return tf.acos(tf.clip_by_value(cosine, -1.0, 1.0)) / pose.RADIANS


def _amount(old: Pose, new: Pose) -> tf.Tensor:
    """Rises from 0 to 1 over a turn's first degrees, so that no turn changes nothing."""
    return smoothstep(_degrees((tf.reduce_sum(old.rotation * new.rotation) - 1) / 2), 0.1, 3)


def wide(old: Pose, new: Pose) -> tf.Tensor:
    """Is 0 while stretching the photo looks better than painting what comes into view, then 1."""
    turn = _degrees(tf.reduce_sum(old.rotation[2] * new.rotation[2]))
    # Toward profile the far eye goes out of sight, and stretching would show it twice.
    aside = _degrees(tf.minimum(old.rotation[2, 2], new.rotation[2, 2]))
    return tf.maximum(smoothstep(turn, 32, 36), smoothstep(aside, 48, 54) * smoothstep(turn, 6, 12))


def invented(found: Head, new: Pose) -> tf.Tensor:
    """Is 1 on features that the photo shows edge on, once they are turned toward the viewer."""
    return found.edge_on * smoothstep(tf.abs(new.rotation[2, 0]), 0.85, 0.6)


def mirrored(old: Pose, new: Pose) -> tf.Tensor:
    """Is 1 if a face turns to the front from so far aside that its far half is the near one's."""
    sine, new_sine = old.rotation[2, 0], new.rotation[2, 0]
    inward = smoothstep(tf.sign(sine) * (sine - new_sine), 0.15, 0.35)
    return smoothstep(tf.abs(sine), 0.4, 0.55) * inward


def _weights(
    found: Head, shown: tf.Tensor, old: Pose, new: Pose, average: head.Template
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns how far each vertex keeps the photo's pixels, and how far it takes its twin's.

    `shown` is how squarely the vertices face the viewer after the turn.
    """
    sine = old.rotation[2, 0]  # of the yaw, negated
    # Hair bears much stretching, a cheek less, and the eyes, nose and mouth least.
    least = 0.06 + 0.1 * average.front + 0.22 * blurred(shrunk(average.front, 21), 5)
    own = smoothstep(found.quality / shown, least, least + 0.2)
    own *= 1 - invented(found, new)
    own = 1 - (1 - blurred(shrunk(own, 3), 3)) * _amount(old, new)

    # Half of one eye and half of its mirror image would make a blur. So once the photo shows the
    # far side too obliquely, all of it below the parting is taken from the near side.
    across, down = average.uv[..., :1] - 0.5, average.uv[..., 1:]
    far = smoothstep(-tf.sign(sine) * across, 0.0, 0.06) * mirrored(old, new)
    far *= tf.maximum(smoothstep(down, 0.1, 0.25), smoothstep(tf.abs(across), 0.2, 0.4))
    swap = tf.maximum(far, (1 - own) * smoothstep(head.twin(found.quality) / shown, 0.3, 0.6))
    return own, swap * tf.maximum(head.twin(own), 1 - own * (1 - average.front))


def _opacity(
    shown: tf.Tensor, made_up: tf.Tensor, backing: tf.Tensor, average: head.Template
) -> tf.Tensor:
    """Lets the mesh give way to the photo's own outline, and to real hair in its `backing`."""
    hair = 1 - average.features
    backed = backing * tf.maximum(made_up, smoothstep(shown, 0.5, 0.1))
    return average.opacity * (1 - hair * backed) * (1 - hair * smoothstep(shown, 0.22, 0.02))


def _softened(drawn: tf.Tensor, depth: tf.Tensor, amount: tf.Tensor) -> tf.Tensor:
    """Takes the steps out of a picture's outlines, at a quarter of the cost of four samples."""
    around = tf.pad(depth[..., 0], [[1, 1], [1, 1]], "SYMMETRIC")
    bend = around[2:, 1:-1] + around[:-2, 1:-1] + around[1:-1, 2:] + around[1:-1, :-2]
    edge = tf.where(tf.abs(bend - 4 * depth[..., 0]) > _EDGE)
    corners = tf.cast(edge[:, None, ::-1], tf.float32) + grid_uv(2)
    change = tf.reduce_mean(sampling.bilinear(drawn, corners), 1) - tf.gather_nd(drawn, edge)
    return tf.tensor_scatter_nd_add(drawn, edge, amount * change)


def _tucked(vertices: tf.Tensor, old: Pose, new: Pose, average: head.Template) -> tf.Tensor:
    """Places vertices, with the ear that turns away drawn in, so that the cheek hides it."""
    across, down = average.uv[..., :1] - 0.5, average.uv[..., 1:]
    away = tf.maximum(tf.sign(across) * (old.rotation[2, 0] - new.rotation[2, 0]), 0.0)
    ear = smoothstep(tf.abs(across), 0.08, 0.25) * smoothstep(down, 0.2, 0.4)
    inward = -tf.sign(across) * _TUCK * away * ear * (1, 0, 0)
    return head.placed(vertices + inward, new)[..., :2]


def behind(photo: tf.Tensor, found: Head, angles: tf.Tensor, layout: Layout) -> Patch:
    """Draws the loose hair, neck and background that go behind `turned`."""
    old = pose.fit(found.points, layout.reference)
    new, reach = head.turned(old, angles), surroundings.REACH * old.scale
    corner, size = bounds(old.origin[:2] + tf.stack([-reach, reach])[:, None], photo)
    painted = wide(old, new)
    before = head.placed(found.vertices, old)[..., :2]
    after = _tucked(found.vertices, old, new, head.template(layout))
    drag = (1 - painted) * surroundings.drag(before, after, found.rim, old, new)
    xy = surroundings.sources(old, new, drag, corner, size)
    colour, crop = sampling.bilinear(photo, xy), Crop.around_hair(old)

    hole = crop.read(found.erased[..., 4:5], xy) * painted
    pixels = tf.where(hole[..., 0] > 0)
    hole, xy, before = (tf.gather_nd(values, pixels) for values in (hole, xy, colour))
    paint, grain = tf.split(crop.read(found.erased[..., :4], xy), [3, 1], axis=-1)
    lenders = erasure.lenders(crop.from_photo(xy) * HAIR_RADIUS) / HAIR_RADIUS
    lent = sampling.bilinear(photo, crop.to_photo(tf.pad(lenders, [[0, 0], [0, 1]]))[:, :2])
    colour = tf.tensor_scatter_nd_add(colour, pixels, hole * (255 * paint + grain * lent - before))
    return Patch(tf.cast(corner, tf.int32), colour, tf.ones_like(colour[..., :1]))


def turned(
    photo: tf.Tensor, found: Head, edit: Edit, angles: tf.Tensor, alone: tf.Tensor, layout: Layout
) -> Patch:
    """Draws the head at new angles or, if `alone`, only its face.

    Each part comes from the photo if that shows it well enough, or else from the other side of the
    head. What neither shows is TC-GAN's on the face, and the hair above the temple behind it.
    """
    average, old = head.template(layout), pose.fit(found.points, layout.reference)
    new = tf.cond(alone, lambda: old.turned(angles), lambda: head.turned(old, angles))
    source = head.placed(found.vertices, old)[..., :2]
    moved = head.placed(found.vertices + head.padded(edit.motion), new)
    shown = tf.maximum(unwrap.facing(moved[None])[0], 0.02)
    own, swap = _weights(found, shown, old, new, average)
    backing = Crop.around_hair(new).read(found.erased[..., 5:], moved[..., :2])
    opacity = _opacity(shown, (1 - own) * (1 - swap), backing, average)
    # In a slight turn, what the photo does not show is left to the photo's own stretched rim.
    sure = tf.maximum(tf.maximum(own, swap), blurred(shrunk(average.front, 15), 5))
    opacity *= 1 - (1 - wide(old, new)) * (1 - smoothstep(sure, 0.6, 1.0))
    opacity = tf.where(alone, head.padded(layout.vertex_validity), opacity)

    # Places are read as steps from the pixel itself, which are exactly 0 where nothing moves.
    near, far = (
        tf.concat([place - moved[..., :2], share], axis=-1)
        for place, share in ((source, own), (head.twin(source), head.twin(own)))
    )
    front = blurred(shrunk(average.front, 5), 3)
    corner, size = bounds(tf.boolean_mask(moved[..., :2], opacity[..., 0] > 0), photo)
    whole = head.raster(moved - tf.pad(corner, [[0, 1]]), (size[0], size[1]))
    pixels = tf.where(whole.covered[0])
    index = pixels[:, 0] * tf.cast(size[1], tf.int64) + pixels[:, 1]
    covered = Raster(tf.gather(tf.reshape(whole.keys, [-1]), index)[None])
    centres = tf.cast(pixels, tf.float32) @ np.eye(2, dtype=np.float32)[::-1] + corner + 0.5
    # What stands off the scalp covers more of it, which is shown by spreading the edit's map.
    spread = average.uv - head.carried_on(edit.lift[:, :2] * _SPREAD)
    parts = (
        average.uv,
        spread,
        near,
        far,
        found.hair,
        found.plain,
        found.light,
        swap,
        front,
        opacity,
    )
    values = covered.read(tf.concat(parts, axis=-1)[None], inset=0)[0]
    uv, spread, near, far, hair, plain, light, swap, front, alpha = tf.split(
        values, [part.shape[-1] for part in parts], axis=-1
    )

    def from_photo(place: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
        seen = sampling.bilinear(photo, centres + place[:, :2])
        return otherwise + place[:, 2:] * (seen - otherwise)

    keep, paint = (sampling.bilinear(part, spread * MAP_SIZE) for part in (edit.keep, edit.paint))
    completed = [
        sampling.bilinear(found.texture, x * MAP_SIZE) for x in (uv, uv * (-1, 1) + (1, 0))
    ]
    guess = plain + hair[:, 2:] * sampling.bilinear(photo, hair[:, :2])
    colour, mirrored = (
        from_photo(place, guess + front * (texture - guess))
        for place, texture in zip((near, far), completed, strict=True)
    )
    colour += swap * (light * mirrored - colour)
    colour = tf.clip_by_value(keep * colour + 255 * paint, 0.0, 255.0)
    shaded = tf.concat([colour * alpha, alpha], axis=-1)
    drawn = tf.math.unsorted_segment_sum(shaded, index, size[0] * size[1])
    drawn = tf.reshape(drawn, [size[0], size[1], 4])
    depth = tf.maximum(whole.depth[0, ..., None], -4 * old.scale)
    drawn = _softened(drawn, depth, tf.where(alone, 1.0, _amount(old, new)))
    colour, alpha = tf.split(drawn, [3, 1], axis=-1)
    return Patch(tf.cast(corner, tf.int32), colour / tf.maximum(alpha, 1e-6), alpha)
