"""The papers' losses, as pure functions. Pictures are [B, H, W, C]; discriminators give logits."""

from typing import Any

from keras import ops

Tensor = Any

R1_EVERY = 8  # steps


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The mean of `values` under weights that broadcast to them; 0 if all the weights are."""
    weights = ops.broadcast_to(weights, ops.shape(values))
    return ops.sum(values * weights) / ops.maximum(ops.sum(weights), 1e-8)


def reconstruction(output: Tensor, target: Tensor, mask: Tensor = 1.0) -> Tensor:
    """Eq. 3, 8 and 11, and with Omega as its mask Eq. 12: the mean absolute difference."""
    return ops.mean(ops.abs(output - target) * mask)


def discriminator(real: Tensor, fake: Tensor) -> Tensor:
    """Eq. 4, 9 and 13: -E log D(real) - E log(1 - D(fake))."""
    return ops.mean(ops.softplus(-real)) + ops.mean(ops.softplus(fake))


def adversarial(fake: Tensor) -> Tensor:
    """Eq. 5, 10 and 14: -E log D(fake)."""
    return ops.mean(ops.softplus(-fake))


def least_squares(verdicts: Tensor, target: float) -> Tensor:
    """CycleGAN's adversarial loss: E (D - target)^2."""
    return ops.mean(ops.square(verdicts - target))


def critic(real: Tensor, fake: Tensor) -> Tensor:
    """StarGAN's Wasserstein loss: E D(fake) - E D(real)."""
    return ops.mean(fake) - ops.mean(real)


def gradient_penalty(gradients: Tensor) -> Tensor:
    """StarGAN's penalty on a critic's gradient at each picture: E (|gradient| - 1)^2."""
    return least_squares(ops.sqrt(ops.sum(ops.square(gradients), axis=(1, 2, 3)) + 1e-12), 1.0)


def lazy_r1(gradients: Tensor) -> Tensor:
    """R1 for pictures from 0 to 1, made up for the steps that go without it."""
    slope = gradients / 2  # R1's weight assumes pictures from -1 to 1.
    return R1_EVERY / 2 * ops.mean(ops.sum(ops.square(slope), axis=(1, 2, 3)))


def position_error(position: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """PRNet's loss for each map: the mean squared error under its [H, W, 1] weight mask."""
    return ops.mean(ops.square(position - target) * weights, axis=(1, 2, 3))


def total_variation(texture: Tensor) -> Tensor:
    """Eq. 6: the absolute gradient, summed over both directions, for each entry of the map."""
    # With the channels inside the rows, the slices' gradients are several times as quick.
    _, height, width, depth = texture.shape
    rows = ops.reshape(texture, (-1, height, width * depth))
    differences = rows[:, 1:] - rows[:, :-1], rows[..., depth:] - rows[..., :-depth]
    steps = (ops.sum(ops.abs(each)) for each in differences)
    return sum(steps) / ops.cast(ops.size(texture), texture.dtype)


def pixel(outputs: list[Tensor], target: Tensor) -> Tensor:
    """CAPG-GAN's pixel term: the mean absolute difference, averaged over the output scales."""
    scaled = (ops.average_pool(target, target.shape[1] // x.shape[1]) for x in outputs)
    return sum(map(reconstruction, outputs, scaled)) / len(outputs)


def identity(features: list[Tensor], targets: list[Tensor]) -> Tensor:
    """CAPG-GAN's identity term: each face's squared distance, summed over a recogniser's layers."""
    squares = (ops.sum(ops.square(a - b)) for a, b in zip(features, targets, strict=True))
    return sum(squares) / ops.cast(ops.shape(features[0])[0], "float32")


def contrastive(cosines: Tensor, sharpness: float = 16.0) -> Tensor:
    """The cross-entropy of finding each row's and column's partner on a [B, B] diagonal."""
    each_way = (ops.diagonal(ops.log_softmax(sharpness * cosines, axis)) for axis in (0, 1))
    return -ops.mean(sum(each_way)) / 2


def detail(output: Tensor, target: Tensor) -> Tensor:
    """Compares how much fine detail lies along four directions, in blocks of 8 texels.

    Unlike `reconstruction`, this is not least for a blur when a strand or a tooth is out of place.
    """

    def energy(texture: Tensor) -> Tensor:
        grey = ops.mean(texture, axis=-1, keepdims=True)
        a, b, c, d = grey[:, :-1, :-1], grey[:, :-1, 1:], grey[:, 1:, :-1], grey[:, 1:, 1:]
        return ops.average_pool(ops.abs(ops.concatenate([a - b, a - c, a - d, b - c], -1)), 8, 8)

    return reconstruction(energy(output), energy(target))


def classification(logits: Tensor, labels: Tensor, weights: Tensor = 1.0) -> Tensor:
    """Binary cross-entropy against labels from 0 to 1."""
    return weighted_mean(ops.softplus(logits) - logits * labels, weights)


def point_distances(points: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean distance for each [N, 3] shape. Depth, the least sure, counts less."""
    offsets = (points - target) * ops.convert_to_tensor([1.0, 1.0, 0.2])
    distances = ops.sqrt(ops.sum(ops.square(offsets), axis=-1) + 1e-8)
    return ops.sum(distances * weights, axis=-1) / ops.sum(weights)
