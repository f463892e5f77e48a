"""CAPG-GAN's networks as its supplement prints them. The tables have a width of 64.

A generator maps I^a [B, 128, 128, 3], from 0 to 1, and the heatmaps P^a and P^b [B, 128, 128, 5]
to the turned face at 32, 64 and 128 pixels.
"""

import keras
from keras import KerasTensor, layers, ops

from tf_pose3d.networks import capg_compact, paper_layers
from tf_pose3d.networks.layers import leaky

SIZE = 128
MARKS = 5


def _joined(*parts: KerasTensor) -> KerasTensor:
    return ops.concatenate([ops.cast(x, parts[0].dtype) for x in parts], axis=-1)


def _activated(x: KerasTensor, name: str | None = None) -> KerasTensor:
    """The supplement names neither: these are its discriminators' norm and activation."""
    return layers.Activation(leaky, name=name)(paper_layers.instance_norm(x))


def _conv(x: KerasTensor, width: int, kernel: int, stride: int, name: str) -> KerasTensor:
    return _activated(paper_layers.conv(x, width, kernel, stride, (kernel - 1) // 2), name)


def _deconv(x: KerasTensor, width: int, stride: int, name: str) -> KerasTensor:
    return _activated(paper_layers.deconv(x, max(width, 1), stride, stride), name)


def _picture(x: KerasTensor, name: str) -> KerasTensor:
    return layers.Activation("sigmoid", name=name, dtype="float32")(
        paper_layers.conv(x, 3, 3, 1, 1)
    )


def _table_1(picture: KerasTensor, heatmaps: KerasTensor, width: int) -> list[KerasTensor]:
    picture = 2 * picture - 1
    x, skips = _joined(picture, heatmaps), []
    for level, (multiple, kernel) in enumerate(((1, 7), (1, 5), (2, 3), (4, 3), (8, 3))):
        x = _conv(x, multiple * width, kernel, 2 if level else 1, f"conv{level}")
        x = paper_layers.residual(x)
        skips.append(x)
    x = ops.maximum(*ops.split(layers.Dense(8 * width, name="fc1")(layers.Flatten()(x)), 2, -1))
    x = layers.Dense(64 * width)(layers.Identity(name="maxout")(x))
    fc2 = layers.Reshape((8, 8, width), name="fc2")(x)

    plain = [fc2]
    for level, stride in enumerate((4, 2, 2), 1):
        plain.append(_deconv(plain[-1], width >> level, stride, f"dc0.{level}"))

    def stage(level: int, *inputs: KerasTensor) -> KerasTensor:
        x = _deconv(_joined(*inputs), 16 * width >> level, 2, f"dc{level}")
        return paper_layers.residual(paper_layers.residual(x))

    dc2 = stage(2, stage(1, fc2, skips[4]), skips[3])
    dc3 = stage(3, dc2, skips[2], ops.average_pool(picture, 4), plain[1])
    dc4 = stage(4, dc3, skips[1], ops.average_pool(picture, 2), plain[2])
    x = _conv(_joined(dc4, skips[0], picture, plain[3]), width, 5, 1, "conv7")
    x = _conv(x, width // 2, 3, 1, "conv8")
    return [_picture(dc2, "conv5"), _picture(dc3, "conv6"), _picture(x, "conv9")]


def generator(width: int, preset: str = "compact") -> keras.Model:
    """The compact preset takes further inputs: the copies and hints of `rotation.moved`."""
    inputs = [keras.Input((SIZE, SIZE, channels)) for channels in (3, MARKS, MARKS)]
    heatmaps = ops.concatenate(inputs[1:], axis=-1)
    if preset == "paper":
        return keras.Model(inputs, _table_1(inputs[0], heatmaps, width), name="capg")
    copies = [keras.Input((SIZE, SIZE, 3)) for _ in range(capg_compact.COPIES)]
    hints = keras.Input((SIZE // 2, SIZE // 2, capg_compact.HINTS))
    outputs = capg_compact.pictures(heatmaps, copies, hints, width)
    return keras.Model([*inputs, *copies, hints], outputs, name="capg")


def discriminator(condition: int, width: int) -> keras.Model:
    """Table 2: [B, 6, 6, 1] logits for a face beside I^a (3 channels, D_ii) or P^b (5, D_pe)."""
    inputs = keras.Input((SIZE, SIZE, 3)), keras.Input((SIZE, SIZE, condition))
    x = _joined(2 * inputs[0] - 1, inputs[1])
    for level, (multiple, stride) in enumerate(((1, 2), (2, 2), (4, 2), (8, 2), (8, 1))):
        x = _conv(x, multiple * width, 4, stride, f"conv{level}")
    logits = ops.cast(paper_layers.conv(x, 1, 4, 1, 1), "float32")
    return keras.Model(inputs, logits, name="capg_discriminator")
