"""What the GANs share: one step for both sides, with a lazy R1 penalty."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_pose3d.training.trainer import Trainer

_R1_EVERY = 8


def _gradients(
    tape: tf.GradientTape, loss: tf.Tensor, weights: list[keras.Variable]
) -> list[tf.Tensor]:
    found = tape.gradient(loss, [weight.value for weight in weights], unconnected_gradients="zero")
    return list(map(tf.convert_to_tensor, found))  # An embedding's is sparse.


class AdversarialTrainer(Trainer):
    def set_players(self, generators: list[keras.Model], discriminators: list[keras.Model]) -> None:
        self.players = tuple(
            [weight for network in side for weight in network.trainable_weights]
            for side in (generators, discriminators)
        )
        settings, (theirs, its) = self.settings, self.players
        self.make_optimizer(settings.optimizer, settings.learning_rate, theirs)
        self.make_optimizer(settings.discriminator_optimizer, settings.discriminator_rate, its)

    def update(
        self,
        tape: tf.GradientTape,
        objectives: tuple[tf.Tensor, tf.Tensor],
        score: Callable[[tf.Tensor], tf.Tensor] | None = None,
        real: tf.Tensor | None = None,
    ) -> None:
        """Steps the generators and the discriminator together, from one forward pass.

        `score` gives the discriminator's logits for `real`, on which R1 keeps it smooth.
        """
        gradients = [
            _gradients(tape, loss, weights)
            for loss, weights in zip(objectives, self.players, strict=True)
        ]
        if self.settings.r1 and score:
            plain = gradients[1]
            gradients[1] = tf.cond(
                self.step % _R1_EVERY == 0, lambda: self._with_r1(plain, score, real), lambda: plain
            )
        for optimizer, gradient in zip(self.optimizers, gradients, strict=True):
            self.descend(optimizer, gradient)

    def _with_r1(
        self, gradients: list[tf.Tensor], score: Callable[[tf.Tensor], tf.Tensor], real: tf.Tensor
    ) -> list[tf.Tensor]:
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                inner.watch(real)
                total = tf.reduce_sum(score(real))
            slope = inner.gradient(total, real) / 2  # R1's weight assumes pictures from -1 to 1.
            penalty = tf.reduce_mean(tf.reduce_sum(slope**2, axis=(1, 2, 3)))
            penalty *= self.settings.r1 / 2 * _R1_EVERY
        extra = _gradients(outer, penalty, self.players[1])
        return [a + b for a, b in zip(gradients, extra, strict=True)]
