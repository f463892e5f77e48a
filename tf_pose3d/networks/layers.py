"""Blocks that the compact networks share."""

from typing import Any

from keras import KerasTensor, layers, ops


def leaky(x: KerasTensor) -> KerasTensor:
    return ops.leaky_relu(x, 0.2)


def conv(x: KerasTensor, width: int, kernel: int = 3, stride: int = 1) -> KerasTensor:
    """A convolution and a leaky ReLU, which keep the signal's variance without normalising."""
    return layers.Conv2D(
        width, kernel, stride, "same", activation=leaky, kernel_initializer="he_normal"
    )(x)


def dense(x: KerasTensor, width: int) -> KerasTensor:
    return layers.Dense(width, activation=leaky, kernel_initializer="he_normal")(x)


def residual(x: KerasTensor) -> KerasTensor:
    """Two convolutions beside a shortcut, which start as the identity."""
    width = x.shape[-1]
    return x + layers.Conv2D(width, 3, padding="same", kernel_initializer="zeros")(conv(x, width))


def fold(x: KerasTensor, block: int) -> KerasTensor:
    """Moves each block of pixels into channels: a CPU convolves few channels at a low rate."""
    _, height, width, depth = x.shape
    x = ops.reshape(x, (-1, height // block, block, width // block, block * depth))
    x = ops.transpose(x, (0, 1, 3, 2, 4))
    return ops.reshape(x, (-1, height // block, width // block, block * block * depth))


def unfold(x: KerasTensor, block: int) -> KerasTensor:
    """The inverse of `fold`."""
    _, height, width, depth = x.shape
    x = ops.reshape(x, (-1, height, width, block, depth // block))
    x = ops.transpose(x, (0, 1, 3, 2, 4))
    return ops.reshape(x, (-1, height * block, width * block, depth // block**2))


def double(x: KerasTensor) -> KerasTensor:
    """Doubles the height and width bilinearly, which leaves no checkerboard."""
    return layers.UpSampling2D(interpolation="bilinear")(x)


def subpixel_head(x: KerasTensor, channels: int) -> KerasTensor:
    """The last layer: float32 maps at twice the size of `x`, which start at zero."""
    maps = layers.Conv2D(4 * channels, 3, padding="same", kernel_initializer="zeros")(x)
    # A 2 x 2 mean cancels exactly the checkerboard that four separate kernels would leave.
    return ops.average_pool(unfold(ops.cast(maps, "float32"), 2), 2, 1, "same")


def recolour(colour: KerasTensor, change: KerasTensor) -> KerasTensor:
    """Shifts [B, 3] colours by [B, H, W, 3] logits: paint that starts as the person's own."""
    colour = ops.clip(colour, 0.02, 0.98)
    return ops.sigmoid(ops.log(colour / (1 - colour))[:, None, None] + change)


class PlaceBias(layers.Layer):
    """Adds a learned map. In UV space each texel is one place on the face, which this tells."""

    def build(self, shape: Any) -> None:
        self.bias = self.add_weight(shape=shape[1:], initializer="zeros", name="bias")

    def call(self, x: KerasTensor) -> KerasTensor:
        # The gain lets these keep up with the kernels, whose every step sums over many inputs.
        return x + 4 * self.bias
