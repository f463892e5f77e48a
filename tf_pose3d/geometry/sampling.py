"""Reading an image between its pixels."""

import numpy as np
import tensorflow as tf


def smoothstep(x: tf.Tensor, start: float | tf.Tensor, stop: float | tf.Tensor) -> tf.Tensor:
    """Eases from exactly 0 at `start` to exactly 1 at `stop`."""
    ramp = tf.clip_by_value((x - start) / (stop - start), 0.0, 1.0)
    return ramp * ramp * (3 - 2 * ramp)


def extent(image: tf.Tensor) -> tf.Tensor:
    """Returns the float (width, height) of [..., H, W, C] images."""
    return tf.cast(tf.reverse(tf.shape(image)[-3:-1], [0]), tf.float32)


def pixel_centres(size: tf.Tensor) -> tf.Tensor:
    """Returns the [h, w, 2] coordinates of the pixels of an image of an int (height, width)."""
    y, x = (tf.cast(tf.range(size[axis]), tf.float32) + 0.5 for axis in (0, 1))
    rows = tf.reshape(x[:, None] * (1.0, 0.0), [1, -1]) + y[:, None] * tf.tile(
        (0.0, 1.0), size[1:2]
    )
    return tf.reshape(rows, [size[0], size[1], 2])


def bilinear(images: tf.Tensor, xy: tf.Tensor, index: tf.Tensor | int = 0) -> tf.Tensor:
    """Samples [H, W, C] or [B, H, W, C] images of any type at [..., 2] pixel coordinates.

    `index`, [...], says which image each point reads. Edges repeat. Returns float32 [..., C].
    """
    # Each point is a crop of one pixel: that is one operation, and quicker than four gathers.
    images = tf.convert_to_tensor(images)
    scale = (
        np.array([[0, 1, 0, 1], [1, 0, 1, 0]], np.float32)
        / tf.maximum(extent(images) - 1, 1)[:, None]
    )
    boxes = tf.clip_by_value(tf.reshape(xy - 0.5, [-1, 2]) @ scale, 0.0, 1.0)
    index = tf.reshape(tf.broadcast_to(index, tf.shape(xy)[:-1]), [-1])
    batch = images if images.shape.rank == 4 else images[None]
    read = tf.image.crop_and_resize(batch, boxes, index, (1, 1))
    read = tf.reshape(read, tf.concat([tf.shape(xy)[:-1], images.shape[-1:]], axis=0))
    return tf.ensure_shape(read, [*xy.shape[:-1], images.shape[-1]])


def _resampled(image: tf.Tensor, xy: tf.Tensor, spacing: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Returns the part of an image around [N, 2] points, at a spacing; its corner; its zoom.

    Only that part is read, so a large photo costs no more.
    """
    margin, xy = 2 * spacing + 2, tf.transpose(xy)
    low = tf.clip_by_value(tf.floor(tf.reduce_min(xy, 1) - margin), 0.0, extent(image) - 1)
    high = tf.clip_by_value(tf.floor(tf.reduce_max(xy, 1) + margin), low + 1, extent(image))
    start, stop = tf.cast(low, tf.int32), tf.cast(high, tf.int32)
    size = tf.math.ceil((high - low) / spacing)
    part = region(image, start, (stop - start)[::-1])
    part = tf.image.resize(part, tf.cast(size[::-1], tf.int32), "bicubic", antialias=True)
    return tf.clip_by_value(part, 0.0, 255.0), low, size / (high - low)


def region(image: tf.Tensor, corner: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Returns the rectangle of an [H, W, C] image with an int (x, y) corner and (height, width)."""
    # With the channels inside the rows, whole rows are copied at once.
    channels = image.shape[-1] or tf.shape(image)[-1]
    rows = tf.reshape(image, [tf.shape(image)[0], -1])
    part = tf.slice(rows, [corner[1], corner[0] * channels], [size[0], size[1] * channels])
    return tf.reshape(part, [size[0], size[1], channels])


def filtered(image: tf.Tensor, xy: tf.Tensor, spacing: tf.Tensor) -> tf.Tensor:
    """Samples a uint8 [H, W, C] image at [..., 2] points `spacing` pixels apart, unaliased."""
    part, low, zoom = _resampled(image, tf.reshape(xy, [-1, 2]), spacing)
    return bilinear(part, (xy - low) * zoom)


def square(image: tf.Tensor, corners: tf.Tensor, size: int | tf.Tensor) -> tf.Tensor:
    """`filtered`, on a grid over a square whose [4, 2] corners are in reading order."""
    steps = (corners[1:3] - corners[0]) / tf.cast(size, tf.float32)
    part, low, zoom = _resampled(image, corners, tf.norm(steps[0]))
    first = (corners[0] + tf.reduce_sum(steps, 0) / 2 - low) * zoom - 0.5
    matrix = tf.reshape(tf.transpose(tf.concat([steps * zoom, first[None]], 0)), [1, 6])
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=part[None],
        transforms=tf.pad(matrix, [[0, 0], [0, 2]]),
        output_shape=[size, size],
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="NEAREST",
    )[0]


def spread(values: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    """Fills an [H, W, C] image smoothly from where it is `known`, [H, W, 1] from 0 to 1."""
    levels = [tf.concat([values * known, known], axis=-1)[None]]
    while max(levels[-1].shape[1:3]) > 1:
        levels.append(tf.nn.avg_pool2d(levels[-1], 3, 2, "SAME"))
    filled = tf.reduce_mean(values, axis=(0, 1))[None, None, None]
    for halvings, level in reversed(list(enumerate(levels))):
        sums, weight = level[..., :-1], level[..., -1:]
        trust = tf.minimum(weight * 2.0**halvings, 1.0)
        coarse = tf.image.resize(filled, level.shape[1:3])
        filled = coarse + trust * (tf.math.divide_no_nan(sums, weight) - coarse)
    return filled[0]


def blurred(image: tf.Tensor, size: int) -> tf.Tensor:
    """Returns the mean of an [H, W, C] image over squares of a size."""
    return tf.nn.avg_pool2d(image[None], size, 1, "SAME")[0]


def grown(image: tf.Tensor, size: int) -> tf.Tensor:
    """Returns the maximum of an [H, W, C] image over squares of a size."""
    rows = tf.nn.max_pool2d(image[None], (size, 1), 1, "SAME")
    return tf.nn.max_pool2d(rows, (1, size), 1, "SAME")[0]


def shrunk(image: tf.Tensor, size: int) -> tf.Tensor:
    return -grown(-image, size)
