"""Blocks that the paper's full-size networks share, in the notation of its Tables 10 to 14."""

import keras
from keras import KerasTensor, layers, ops


def _initializer(gain: float = 1.0) -> keras.Initializer:
    return keras.initializers.RandomNormal(stddev=0.02 * gain)  # as in CycleGAN


def conv(
    x: KerasTensor,
    width: int,
    kernel: int,
    stride: int,
    padding: int,
    reflect: bool = False,
    *,
    gain: float = 1.0,
) -> KerasTensor:
    """Conv-(C, K, S, P). Keras's "same" would pad a strided layer on one side only."""
    margin = ((0, 0), (padding, padding), (padding, padding), (0, 0))
    x = ops.pad(x, margin, "reflect" if reflect else "constant") if padding else x
    return layers.Conv2D(width, kernel, stride, kernel_initializer=_initializer(gain))(x)


def deconv(x: KerasTensor, width: int, kernel: int, stride: int) -> KerasTensor:
    """Deconv-(C, K, S), padded so that the size grows by the stride."""
    return layers.Conv2DTranspose(width, kernel, stride, "same", kernel_initializer=_initializer())(
        x
    )


def instance_norm(x: KerasTensor) -> KerasTensor:
    # The usual epsilon, 1e-5, lets a flat picture's gradient grow 300-fold at each layer.
    return layers.GroupNormalization(groups=-1, epsilon=1e-3)(x)


def in_relu(x: KerasTensor) -> KerasTensor:
    return ops.relu(instance_norm(x))


def residual(x: KerasTensor, reflect: bool = False) -> KerasTensor:
    inner = in_relu(conv(x, x.shape[-1], 3, 1, 1, reflect))
    return x + instance_norm(conv(inner, x.shape[-1], 3, 1, 1, reflect))
