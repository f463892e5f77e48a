"""Picks the faster precision. bfloat16 wins on a CPU that has it, and loses tenfold without."""

import contextlib
import timeit
from collections.abc import Iterator

import keras
import tensorflow as tf


def _seconds(dtype: tf.DType) -> float:
    images, kernel = tf.ones([8, 32, 32, 64], dtype), tf.ones([3, 3, 64, 64], dtype)

    @tf.function
    def gradient(kernel: tf.Tensor) -> tf.Tensor:
        return tf.gradients(tf.nn.conv2d(images, kernel, 1, "SAME") ** 2, kernel)[0]

    return min(timeit.repeat(lambda: gradient(kernel).numpy(), number=1, repeat=6))


def bfloat16_is_faster() -> bool:
    return _seconds(tf.bfloat16) < 0.85 * _seconds(tf.float32)


def resolve(precision: str) -> str:
    """Returns the name of a Keras dtype policy: for "auto", the faster."""
    if precision != "auto":
        return precision
    return "mixed_bfloat16" if bfloat16_is_faster() else "float32"


@contextlib.contextmanager
def policy(precision: str) -> Iterator[None]:
    """Builds the block's networks under a Keras dtype policy."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
