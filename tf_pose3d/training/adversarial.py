"""What the GANs share: one step for both sides, with a lazy R1 penalty."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_pose3d.training import losses
from tf_pose3d.training.games import Batch, Round
from tf_pose3d.training.trainer import Trainer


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

    def take_round(
        self, play: Callable[[Batch, tf.Tensor], Round], batch: Batch
    ) -> dict[str, tf.Tensor]:
        with tf.GradientTape(persistent=True) as tape:
            played = play(batch, self.step)
        self.update(tape, played.objectives, played.score, played.real)
        return played.terms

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
                self.step % losses.R1_EVERY == 0,
                lambda: self._with_r1(plain, score, real),
                lambda: plain,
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
            penalty = self.settings.r1 * losses.lazy_r1(inner.gradient(total, real))
        extra = _gradients(outer, penalty, self.players[1])
        return [a + b for a, b in zip(gradients, extra, strict=True)]
