"""Draws an edited face into its photo, at the photo's own resolution."""

from typing import NamedTuple

import tensorflow as tf

from tf_pose3d.editing.edits import Edit
from tf_pose3d.geometry import pose, render, sampling
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, Layout, as_grid

_FEATHER = 0.012  # in eye distances: how far inside the mesh's silhouette an edit fades in
_REACH = 0.17  # the same: how far outside it the background follows a moving outline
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


def _box_blur(image: tf.Tensor, radius: tf.Tensor) -> tf.Tensor:
    """Blurs small [..., H, W] images. Past their edges they are taken to go on as they are."""
    down, across = (
        tf.linalg.band_part(tf.ones([n, n]), *[tf.minimum(radius, n - 1)] * 2)
        for n in tf.unstack(tf.shape(image)[-2:])
    )
    return down @ image @ across / (tf.reduce_sum(down, 1, True) @ tf.reduce_sum(across, 0, True))


def _carried_out(
    shift: tf.Tensor, covered: tf.Tensor, inside: tf.Tensor, radius: tf.Tensor
) -> tf.Tensor:
    """Carries an [H, W, 2] shift on past the mesh, or a profile would keep its old lips too."""
    near = _box_blur(covered, radius)[..., None]
    around = tf.transpose(_box_blur(tf.transpose(shift, [2, 0, 1]), radius), [1, 2, 0])
    return inside * shift + (1 - inside) * around / tf.maximum(near, 0.3)


def _changed(edit: Edit) -> tuple[tf.Tensor, tf.Tensor]:
    """Says which texels an edit changes, and which vertices it moves or changes a texel near."""
    change = tf.reshape(tf.abs(edit.keep - 1) + tf.abs(edit.paint), [-1, 3]) @ tf.ones([3, 1])
    texels, cell = tf.reshape(tf.sign(change), [MAP_SIZE, MAP_SIZE, 1]), MAP_SIZE // GRID_SIZE
    near = tf.reduce_max(tf.reshape(texels, [GRID_SIZE, cell, -1]), axis=1)
    near = tf.reduce_max(tf.reshape(near, [GRID_SIZE**2, -1]), axis=1)
    near += tf.reduce_max(tf.abs(edit.motion), axis=1)
    return texels, tf.reshape(sampling.grown(as_grid(near[:, None])[0], 5), [-1]) > 0


def in_place(photo: tf.Tensor, points: tf.Tensor, edit: Edit, layout: Layout) -> Patch:
    """Applies an edit to the photo's own pixels. Where it changes nothing, alpha is exactly 0."""
    head, mesh = pose.fit(points, layout.reference), layout.mesh(points)
    motion, lift = (
        head.scale * tf.matmul(step, head.rotation, transpose_b=True)
        for step in (edit.motion, edit.lift)
    )
    moved, (texels, vertices) = mesh + motion + lift, _changed(edit)
    touched = tf.boolean_mask(moved[:, :2], vertices & (layout.vertex_validity > 0))
    moves = tf.reduce_any(edit.motion != 0)
    margin = head.scale * tf.where(moves, _REACH, _FEATHER) + 2
    corner, size = bounds(tf.concat([touched - margin, touched + margin], axis=0), photo)

    # The edit has no finer detail than its map, so on a large face it is drawn small and enlarged.
    zoom = tf.minimum(_FINEST / head.scale, 1.0)
    small = tf.cast(tf.math.ceil(tf.cast(size, tf.float32) * zoom), tf.int32)
    zooms = tf.concat([tf.cast(small / size, tf.float32)[::-1], [zoom]], axis=0)
    local = ((moved - tf.pad(corner, [[0, 1]])) * zooms)[None]
    drawn = render.raster(local, layout, (small[0], small[1]))
    feather, reach = (
        tf.cast(tf.math.ceil(head.scale * zoom * length), tf.int32) for length in (_FEATHER, _REACH)
    )
    covered = tf.cast(drawn.covered[0], tf.float32)
    inside = sampling.smoothstep(_box_blur(covered, feather)[..., None], 0.45, 0.95)
    alpha = tf.image.resize(drawn.read((texels * layout.validity)[None])[0] * inside, size)
    darker, paint = (
        tf.image.resize(drawn.read(part[None])[0], size)
        for part in (edit.keep - 1, 255 * edit.paint)
    )

    if moves:
        steps = as_grid(motion[:, :2] * layout.vertex_validity[:, None])
        shift = _carried_out(drawn.read(steps, inset=0)[0], covered, inside, reach)
        shift = tf.image.resize(shift, size)
        colour = sampling.bilinear(photo, corner + sampling.pixel_centres(size) - shift)
        colour += alpha * (darker * colour + paint)
        alpha = tf.sign(alpha + tf.abs(shift[..., :1]) + tf.abs(shift[..., 1:]))
    else:
        colour = tf.cast(sampling.region(photo, tf.cast(corner, tf.int32), size), tf.float32)
        colour += darker * colour + paint
    return Patch(tf.cast(corner, tf.int32), colour, alpha)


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
