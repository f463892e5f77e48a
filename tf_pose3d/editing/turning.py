"""Draws a head at new angles. The editor and the shape network's records both use this."""

import tensorflow as tf

from tf_pose3d.editing.attribute_edit import Edit
from tf_pose3d.editing.compositing import Patch, bounds, read_maps
from tf_pose3d.editing.head_study import Head
from tf_pose3d.geometry import erasure, head, pose, sampling, surroundings, unwrap
from tf_pose3d.geometry.crop import HAIR_RADIUS, Crop
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.geometry.pose import Pose
from tf_pose3d.geometry.rasterize import fragments
from tf_pose3d.geometry.sampling import blurred, shrunk, smoothstep

_SMOOTH_EDGES_BELOW = 160.0  # Larger faces' edges are fine enough with one sample a pixel.


def _amount(old: Pose, new: Pose) -> tf.Tensor:
    """Rises from 0 to 1 over a turn's first degrees, so that no turn changes nothing."""
    cosine = (tf.reduce_sum(old.rotation * new.rotation) - 1) / 2
    return smoothstep(tf.acos(tf.clip_by_value(cosine, -1.0, 1.0)) / pose.RADIANS, 0.1, 3)


def _weights(
    found: Head, shown: tf.Tensor, old: Pose, new: Pose, average: head.Template
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns how far each vertex keeps the photo's pixels, and how far it takes its twin's.

    `shown` is how squarely the vertices face the viewer after the turn.
    """
    sine, new_sine = old.rotation[2, 0], new.rotation[2, 0]  # of the yaws, negated
    # Hair bears much stretching, a cheek less, and the eyes, nose and mouth least.
    least = 0.06 + 0.1 * average.front + 0.22 * blurred(shrunk(average.front, 21), 5)
    own = smoothstep(found.quality / shown, least, least + 0.2)
    own *= 1 - found.edge_on * smoothstep(tf.abs(new_sine), 0.85, 0.6)
    own = 1 - (1 - blurred(shrunk(own, 3), 3)) * _amount(old, new)

    # Half of one eye and half of its mirror image would make a blur. So once the photo shows the
    # far side too obliquely, all of it below the parting is taken from the near side.
    across, down = average.uv[..., :1] - 0.5, average.uv[..., 1:]
    far = smoothstep(-tf.sign(sine) * across, 0.0, 0.06) * smoothstep(tf.abs(sine), 0.4, 0.55)
    far *= smoothstep(tf.sign(sine) * (sine - new_sine), 0.15, 0.35)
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


def behind(photo: tf.Tensor, found: Head, angles: tf.Tensor, layout: Layout) -> Patch:
    """Draws the loose hair, neck and background that go behind `turned`."""
    old = pose.fit(found.points, layout.reference)
    new, reach = head.turned(old, angles), surroundings.REACH * old.scale
    corner, size = bounds(old.origin[:2] + tf.stack([-reach, reach])[:, None], photo)
    xy = surroundings.sources(old, new, corner, (size[0], size[1]))
    colour, crop = sampling.bilinear(photo, xy), Crop.around_hair(old)

    hole = crop.read(found.erased[..., 4:5], xy) * _amount(old, new)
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
    opacity = tf.where(alone, head.padded(layout.vertex_validity), opacity)

    sides = tf.concat([source, own], axis=-1)
    front = blurred(shrunk(average.front, 5), 3)
    parts = average.uv, sides, head.twin(sides), found.hair, found.plain, found.light
    values = tf.concat([*parts, swap, front, opacity], axis=-1)
    corner, size = bounds(tf.boolean_mask(moved[..., :2], opacity[..., 0] > 0), photo)
    samples = tf.where(old.scale < _SMOOTH_EDGES_BELOW, 2, 1)
    factor = tf.cast(samples, tf.float32)
    pixels, values = fragments(
        tf.reshape(moved - tf.pad(corner, [[0, 1]]), [1, -1, 3]) * factor,
        average.triangles,
        tf.reshape(values, [1, -1, values.shape[-1]]),
        (size[0] * samples, size[1] * samples),
    )
    uv, near, far, hair, plain, light, swap, front, alpha = tf.split(
        values, [*(part.shape[-1] for part in parts), 1, 1, 1], axis=-1
    )

    # With no turn, a pixel's samples all read its middle. Read apart, they would blur it.
    apart = (tf.cast(pixels[:, :0:-1] % samples, tf.float32) + 0.5) / factor - 0.5
    near -= tf.pad(apart, [[0, 0], [0, 1]]) * (1 - _amount(old, new))

    def from_photo(place: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
        return otherwise + place[:, 2:] * (sampling.bilinear(photo, place[:, :2]) - otherwise)

    maps = [edit.keep, edit.paint, found.texture, head.twin(found.texture)]
    keep, paint, *completed = read_maps(maps, uv)
    guess = plain + hair[:, 2:] * sampling.bilinear(photo, hair[:, :2])
    colour, mirrored = (
        from_photo(place, guess + front * (texture - guess))
        for place, texture in zip((near, far), completed, strict=True)
    )
    colour += swap * (light * mirrored - colour)
    colour = tf.clip_by_value(keep * colour + 255 * paint, 0.0, 255.0)
    shaded = tf.concat([colour * alpha, alpha], axis=-1) / factor**2
    drawn = tf.scatter_nd(pixels[:, 1:] // samples, shaded, [size[0], size[1], 4])
    return Patch(tf.cast(corner, tf.int32), drawn[..., :3], drawn[..., 3:])
