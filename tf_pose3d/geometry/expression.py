"""A smile's geometry. In texture alone it barely shows, since the mesh holds the expression."""

import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import landmarks

# Gains on x, y and z. The mean of many fits moves less than a real mouth does, above all at its
# corners; narrowing one further would make a pout.
_MORE, _LESS = (1.15, 1.45, 0.8), (0.8, 1.35, 1.0)


def mouth_gap(shapes: tf.Tensor) -> tf.Tensor:
    """Returns how far the lips of [..., 468, 3] frontal shapes are apart."""
    upper, lower = landmarks.INNER_LIP_MIDDLES
    return shapes[..., lower, 1] - shapes[..., upper, 1]


def shows_teeth(shape: tf.Tensor) -> tf.Tensor:
    """Says whether a smiling shape's lips are parted, and yet not wide open as in a laugh."""
    gap = mouth_gap(shape)
    return (gap > 0.1) & (gap < 0.2)


def measure(without: np.ndarray, having: np.ndarray) -> np.ndarray:
    """Summarises [N, 468, 3] frontal shapes without and with an expression, as [3, 468, 3].

    The three are the mean with the mouth closed, the mean of the expression, and the motion that
    opens the mouth by one unit.
    """
    gaps = mouth_gap(without)
    spread = gaps - gaps.mean()
    opening = np.tensordot(spread, without - without.mean(axis=0), 1) / max(spread @ spread, 1e-9)
    return np.stack([without.mean(axis=0) - gaps.mean() * opening, having.mean(axis=0), opening])


def _direction(summary: tf.Tensor) -> tf.Tensor:
    """Returns the expression's motion, less its opening of the mouth."""
    neutral, goal, opening = tf.unstack(summary)
    return goal - mouth_gap(goal) * opening - neutral


def progress(shape: tf.Tensor, summary: tf.Tensor) -> tf.Tensor:
    """Says how far a [468, 3] frontal shape's lips have gone: 0 at rest, 1 for the expression."""
    closed = shape - mouth_gap(shape) * summary[2] - summary[0]
    lips, moved = (tf.gather(x, landmarks.OUTER_LIPS)[:, :2] for x in (closed, _direction(summary)))
    return tf.math.divide_no_nan(tf.reduce_sum(lips * moved), tf.reduce_sum(moved**2))


def offset(shape: tf.Tensor, summary: tf.Tensor, strength: tf.Tensor) -> tf.Tensor:
    """Returns what moves a [468, 3] frontal shape toward the expression, or from it if negative.

    It moves toward a goal and not by a fixed step, which would make an open mouth gape.
    """
    _, goal, opening = tf.unstack(summary)
    done = progress(shape, summary) / 2  # Mouths differ at rest too, so it is only half believed.
    to_add, to_remove = tf.minimum(1 - done, 1.1), tf.minimum(0.4 + 1.6 * done, 1.5)
    amount = tf.maximum(tf.where(strength > 0, to_add, to_remove), 0.4)
    gap_change = tf.where(strength > 0, mouth_gap(goal), 0.0) - mouth_gap(shape)
    gap_change *= tf.minimum(tf.abs(strength), 1.0)
    return (
        _direction(summary) * tf.where(strength > 0, _MORE, _LESS) * amount * strength
        + opening * gap_change
    )
