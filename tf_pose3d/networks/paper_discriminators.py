"""The discriminators as printed, on [B, S, S, 3] pictures. The tables have a width of 64."""

import keras
from keras import KerasTensor, layers, ops

from tf_pose3d.attributes import PAPER_CODE
from tf_pose3d.networks.paper_layers import conv

_STARGAN_SLOPE, _CYCLEGAN_SLOPE = 0.01, 0.02  # Appendix F


def _trunk(x: KerasTensor, width: int, strides: tuple[int, ...], slope: float) -> KerasTensor:
    # With no norm, a narrower trunk would start with a signal that fades at every layer.
    gain = (64 / width) ** 0.5
    for level, stride in enumerate(strides):
        x = ops.leaky_relu(conv(x, width * 2**level, 4, stride, 1, gain=gain), slope)
    return x


def _logits(x: KerasTensor) -> KerasTensor:
    return ops.cast(layers.Flatten()(x), "float32")


def _attribute_head(x: KerasTensor) -> KerasTensor:
    return _logits(conv(x, len(PAPER_CODE), x.shape[1], 1, 0))


def stargan(width: int, size: int) -> keras.Model:
    """Table 11: Q's [B, patches] logits and A's [B, 5], from one trunk."""
    picture = keras.Input((size, size, 3))
    x = _trunk(picture, width, (2,) * 6, _STARGAN_SLOPE)
    heads = _logits(conv(x, 1, 3, 1, 1)), _attribute_head(x)
    return keras.Model(picture, heads, name="stargan_discriminator")


def quality(width: int, size: int) -> keras.Model:
    """Table 13: Q's [B, patches] logits."""
    picture = keras.Input((size, size, 3))
    x = _trunk(picture, width, (2, 2, 2, 1), _CYCLEGAN_SLOPE)
    return keras.Model(picture, _logits(conv(x, 1, 4, 1, 1)), name="quality_discriminator")


def attribute(width: int, size: int) -> keras.Model:
    """Table 14: A's [B, 5] logits."""
    picture = keras.Input((size, size, 3))
    x = _trunk(picture, width, (2,) * 6, _CYCLEGAN_SLOPE)
    return keras.Model(picture, _attribute_head(x), name="attribute_discriminator")


def cyclegan(width: int, size: int) -> keras.Model:
    """Q and A, which share nothing, with `stargan`'s outputs."""
    picture = keras.Input((size, size, 3))
    heads = quality(width, size)(picture), attribute(width, size)(picture)
    return keras.Model(picture, heads, name="cyclegan_discriminators")
