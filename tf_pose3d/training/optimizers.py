"""How weights move: the optimisers, their schedule and the moving average."""

from typing import Any

import keras
from keras import ops

from tf_pose3d.training.settings import Settings

WARMUP_STEPS = 40
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def _orthogonalise(matrix: Any) -> Any:
    """Pushes every singular value of a matrix toward 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return ops.transpose(_orthogonalise(ops.transpose(matrix)))
    a, b, c = _NEWTON_SCHULZ
    x = matrix * ops.rsqrt(ops.sum(ops.square(matrix)) + 1e-20)
    # The steps are gathered on the small Gram matrix, so the wide one is multiplied only twice.
    gram = ops.matmul(x, ops.transpose(x))
    total = identity = ops.eye(matrix.shape[0])
    for _ in range(5):
        step = a * identity + b * gram + c * ops.matmul(gram, gram)
        total, gram = ops.matmul(step, total), ops.matmul(step, ops.matmul(gram, step))
    return ops.matmul(total, x)


class Muon(keras.optimizers.Optimizer):
    """Steps each kernel along its orthogonalised momentum, and the other weights as RMSprop does.

    Steps are scaled to the size of Adam's, so that the same learning rates suit both. Keras's
    own Muon takes dense layers only.
    """

    def __init__(self, learning_rate: Any, beta_1: float, **options: Any) -> None:
        super().__init__(learning_rate=learning_rate, **options)
        self.beta_1 = beta_1

    def build(self, variables: Any) -> None:
        if not self.built:
            super().build(variables)
            self.momenta = self.add_optimizer_variables(variables, "momentum")
            self.squares = [
                None if _is_kernel(v) else self.add_variable_from_reference(v, "square")
                for v in variables
            ]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        momentum, square = self.momenta[index], self.squares[index]
        self.assign(momentum, self.beta_1 * momentum + (1 - self.beta_1) * gradient)
        step = self.beta_1 * momentum + (1 - self.beta_1) * gradient
        if square is None:
            matrix = _orthogonalise(ops.reshape(step, (-1, step.shape[-1])))
            step = ops.reshape(matrix, step.shape) * (0.2 * max(matrix.shape) ** 0.5)
        else:
            self.assign(square, 0.99 * square + 0.01 * ops.square(gradient))
            bias = 1 - ops.power(0.99, ops.cast(self.iterations + 1, "float32"))
            step *= ops.rsqrt(square / bias + 1e-16)
        self.assign_sub(variable, learning_rate * step)


def _is_kernel(variable: Any) -> bool:
    return variable.name == "kernel" and min(variable.shape[-2:]) >= 8


class Trapezoid(keras.optimizers.schedules.LearningRateSchedule):
    """A short warm-up, a plateau, then a straight fall."""

    def __init__(self, peak: float, settings: Settings) -> None:
        # Stopping early leaves the schedule alone, so a run in two parts equals an unbroken one.
        self.peak, self.end = peak, max(settings.schedule, settings.steps)
        self.fall = max(self.end * (1 - settings.decay_from), 1.0) if settings.schedule else 1.0

    def __call__(self, step: Any) -> Any:
        step = ops.cast(step, "float32")
        share = ops.minimum((step + 1) / WARMUP_STEPS, (self.end - step) / self.fall)
        return self.peak * ops.minimum(share, 1.0)


def make(kind: str, rate: Any, settings: Settings, **options: Any) -> keras.Optimizer:
    options |= {"beta_1": settings.beta_1, "weight_decay": settings.weight_decay or None}
    if kind == "muon":
        return Muon(rate, **options)
    return keras.optimizers.Adam(rate, beta_2=settings.beta_2, **options)


def average(trained: keras.Model, averaged: keras.Model, step: Any, settings: Settings) -> None:
    step = ops.cast(step, "float32")
    decay = ops.minimum(settings.averaging, step / (step + 9))
    for new, old in zip(trained.trainable_weights, averaged.trainable_weights, strict=True):
        old.assign_add((new - old) * (1 - decay))
