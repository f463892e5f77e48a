"""Instance norm. Keras's own makes many passes over a picture, and six times slower gradients."""

import keras
import tensorflow as tf
from keras import KerasTensor, layers, ops


class InstanceNorm(layers.GroupNormalization):
    """Under TensorFlow it is the fused batch norm of each picture alone; otherwise Keras's."""

    def __init__(self) -> None:
        # The usual epsilon, 1e-5, lets a flat picture's gradient grow 300-fold at each layer.
        super().__init__(groups=-1, epsilon=1e-3)

    def call(self, x: KerasTensor) -> KerasTensor:
        if keras.backend.backend() != "tensorflow" or x.shape[0] is None:
            return super().call(x)
        scale, offset = (ops.cast(weight.value, "float32") for weight in (self.gamma, self.beta))
        pictures = tf.split(x, x.shape[0])
        fused = tf.compat.v1.nn.fused_batch_norm
        return tf.concat([fused(p, scale, offset, epsilon=self.epsilon)[0] for p in pictures], 0)
