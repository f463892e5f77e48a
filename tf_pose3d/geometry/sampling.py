"""Reading an image between its pixels."""

import tensorflow as tf


def smoothstep(x: tf.Tensor, start: float | tf.Tensor, stop: float | tf.Tensor) -> tf.Tensor:
    """Eases from exactly 0 at `start` to exactly 1 at `stop`."""
    ramp = tf.clip_by_value((x - start) / (stop - start), 0.0, 1.0)
    return ramp * ramp * (3 - 2 * ramp)


def extent(image: tf.Tensor) -> tf.Tensor:
    """Returns the float (width, height) of [..., H, W, C] images."""
    return tf.cast(tf.reverse(tf.shape(image)[-3:-1], [0]), tf.float32)


def bilinear(images: tf.Tensor, xy: tf.Tensor, index: tf.Tensor | int = 0) -> tf.Tensor:
    """Samples [H, W, C] or [B, H, W, C] images of any type at [..., 2] pixel coordinates.

    `index`, [...], says which image each point reads. Edges repeat. Returns float32 [..., C].
    """
    height, width = tf.shape(images)[-3], tf.shape(images)[-2]
    flat = tf.reshape(images, [-1, images.shape[-1]])
    x, y = tf.unstack(xy - 0.5, axis=-1)
    x = tf.clip_by_value(x, 0.0, tf.cast(width - 1, tf.float32))
    y = tf.clip_by_value(y, 0.0, tf.cast(height - 1, tf.float32))
    column, row = tf.cast(x, tf.int32), tf.cast(y, tf.int32)
    across, down = (x - tf.floor(x))[..., None], (y - tf.floor(y))[..., None]

    def read_row(row: tf.Tensor) -> tf.Tensor:
        start = (index * height + row) * width
        left = tf.cast(tf.gather(flat, start + column), tf.float32)
        right = tf.cast(tf.gather(flat, start + tf.minimum(column + 1, width - 1)), tf.float32)
        return left + (right - left) * across

    upper = read_row(row)
    return upper + (read_row(tf.minimum(row + 1, height - 1)) - upper) * down


def filtered(image: tf.Tensor, xy: tf.Tensor, spacing: tf.Tensor) -> tf.Tensor:
    """Samples a uint8 [H, W, C] image at [..., 2] points `spacing` pixels apart, unaliased.

    Only the part of the image that the points span is read, so a large photo costs no more.
    """
    flat = tf.reshape(xy, [-1, 2])
    margin = 2 * spacing + 2
    low = tf.clip_by_value(tf.floor(tf.reduce_min(flat, 0) - margin), 0.0, extent(image) - 1)
    high = tf.clip_by_value(tf.floor(tf.reduce_max(flat, 0) + margin), low + 1, extent(image))
    start, stop = tf.cast(low, tf.int32), tf.cast(high, tf.int32)
    size = tf.math.ceil((high - low) / spacing)
    part = image[start[1] : stop[1], start[0] : stop[0]]
    part = tf.image.resize(part, tf.cast(size[::-1], tf.int32), "bicubic", antialias=True)
    return bilinear(tf.clip_by_value(part, 0.0, 255.0), (xy - low) * size / (high - low))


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
