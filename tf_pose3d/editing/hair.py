"""A person's hair colour, read from the photo: the UV map ends at about the hairline."""

import keras
import tensorflow as tf

from tf_pose3d.geometry import landmarks, pose, regions, sampling
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.geometry.sampling import smoothstep
from tf_pose3d.networks import matte

_FOREHEAD = (9, 151, 108, 337, 107, 336)
_BALD = (0.36, 0.29, 0.24)  # With no hair to go by, it is this share of the forehead's lightness.
_SHADED = 0.9  # The generator learned from the darker parts of the hair, and lightens them.
_DOUBT = (10.0, 50.0)  # pixels of the crop: with fewer, there is no hair, and with more there is


def _lightness(colour: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.math.log(colour + 0.04), axis=-1, keepdims=True)


def _redness(colour: tf.Tensor) -> tf.Tensor:
    return tf.math.log((colour[..., :1] + 0.04) / (colour[..., 1:2] + 0.04))


def colour(
    segmenter: keras.Model, photo: tf.Tensor, points: tf.Tensor, layout: Layout
) -> tf.Tensor:
    """Returns the [3] colour of what is on the person above the eyes, and is not their skin."""
    crop = Crop.around_hair(pose.fit(points, layout.reference))
    picture = crop.cut(photo, matte.SIZE)
    logits = tf.debugging.check_numerics(segmenter(picture[None])[0], "matte network")
    person = smoothstep(sampling.shrunk(logits, 3), 0.5, 2.5)
    skin = tf.reduce_mean(crop.read(picture, tf.gather(points, _FOREHEAD)[:, :2]), axis=0)

    xy = sampling.pixel_centres(tf.constant([matte.SIZE] * 2)) * (2 / matte.SIZE) - 1
    hairline, brow = tf.unstack(
        crop.from_photo(tf.gather(points, (landmarks.FOREHEAD, _FOREHEAD[0]))[:, :2])
    )
    near = smoothstep(tf.norm(xy - hairline, axis=-1, keepdims=True), 0.6, 0.15) + 0.05
    above = smoothstep(xy[..., 1:], brow[1] - 0.03, brow[1] - 0.12)
    darker = smoothstep(_lightness(skin) - _lightness(picture), 0.35, 0.9)
    # Grey or fair hair is less red than skin, but so is the shine on a forehead, which lies lower.
    cooler = smoothstep(_redness(skin) - _redness(picture), 0.04, 0.14)
    cooler *= smoothstep(xy[..., 1:], hairline[1] - 0.04, hairline[1] - 0.12)
    darker *= 1 - 0.87 * smoothstep(_redness(picture) - _redness(skin), 0.08, 0.2)  # a bare scalp
    weights = person * near * above * tf.maximum(darker, 0.5 * cooler)

    found = tf.exp(regions.mean_colour(tf.math.log(picture + 0.04), weights)) - 0.04
    share = smoothstep(tf.reduce_sum(weights), *_DOUBT)
    return share * _SHADED * found + (1 - share) * tf.reduce_mean(skin) * _BALD
