"""Muon for convolutions. Keras's own applies it to dense layers only."""

from typing import Any

import keras
from keras import ops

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

    Steps are scaled to the size of Adam's, so that the same learning rates suit both.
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
