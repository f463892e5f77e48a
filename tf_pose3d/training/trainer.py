"""What the loop needs of a trainer, and what all three share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tf_pose3d import store
from tf_pose3d.data.records import Records
from tf_pose3d.errors import InputError
from tf_pose3d.training.optimizer import Muon
from tf_pose3d.training.settings import Settings

Batch = dict[str, Any]
BatchSource = Callable[[tf.Tensor], Batch]  # from a stateless random seed, int64 [2]

_WARMUP_STEPS = 40
_CLIP_NORM = 5.0


class Trapezoid(keras.optimizers.schedules.LearningRateSchedule):
    """A short warm-up, a plateau, then a straight fall."""

    def __init__(self, peak: float, settings: Settings) -> None:
        # Stopping early leaves the schedule alone, so a run in two parts equals an unbroken one.
        self.peak, self.end = peak, max(settings.schedule, settings.steps)
        self.fall = max(self.end * (1 - settings.decay_from), 1.0) if settings.schedule else 1.0

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        step = tf.cast(step, tf.float32)
        share = tf.minimum((step + 1) / _WARMUP_STEPS, (self.end - step) / self.fall)
        return self.peak * tf.minimum(share, 1.0)


class Trainer(keras.Model):
    """A subclass makes its networks with `network`, and gives `train_step` and `preview`."""

    records_kind = "faces"

    def __init__(self, settings: Settings, weights: store.Store) -> None:
        super().__init__()
        self.settings, self.store = settings, weights
        self.exported: dict[str, keras.Model] = {}
        self.averages: list[tuple[keras.Model, keras.Model]] = []
        self.optimizers: list[keras.Optimizer] = []

    @property
    def options(self) -> dict[str, int]:
        """What sizes the networks. Weight files keep it."""
        return {"width": self.settings.width}

    def batches(self, records: Records, split: str) -> BatchSource:
        raise NotImplementedError

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """Returns rows of sample pictures, each [B, H, W, 3] from 0 to 1."""
        raise NotImplementedError

    def finish(self, batches: BatchSource) -> None:
        """Runs before each export, for what is measured on the data instead of learned."""

    def network(
        self, name: str, build: Callable[..., keras.Model], *, average: bool
    ) -> tuple[keras.Model, keras.Model]:
        """Returns a network to train, and the one to export: its moving average, or itself."""
        trained = exported = build(**self.options)
        if self.settings.warm_start:
            start = self.store.load(name, build)
            if start.count_params() != trained.count_params():
                raise InputError(
                    f"{self.store.path(name)}: has another --width or --depth than this run"
                )
            trained.set_weights(start.get_weights())
        if average:
            exported = build(**self.options)
            exported.set_weights(trained.get_weights())
            self.averages.append((trained, exported))
        self.exported[name] = exported
        return trained, exported

    def make_optimizer(self, kind: str, rate: float, variables: list[Any]) -> keras.Optimizer:
        settings = self.settings
        options: dict[str, Any] = {
            "learning_rate": Trapezoid(rate, settings),
            "beta_1": settings.beta_1,
            "weight_decay": settings.weight_decay or None,
            "global_clipnorm": _CLIP_NORM,
        }
        if kind == "muon":
            optimizer = Muon(**options)
        else:
            optimizer = keras.optimizers.Adam(beta_2=0.99, **options)
        optimizer.build(variables)
        self.optimizers.append(optimizer)
        return optimizer

    @property
    def step(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.optimizers[0].iterations)

    def update_averages(self) -> None:
        step = tf.cast(self.step, tf.float32)
        decay = tf.minimum(self.settings.averaging, step / (step + 9))
        for trained, averaged in self.averages:
            pairs = zip(trained.trainable_weights, averaged.trainable_weights, strict=True)
            for new, old in pairs:
                old.assign_add((new - old) * (1 - decay))

    def state(self) -> list[tf.Variable]:
        """Everything that a restart needs."""
        owners = [*self.exported.values(), *(n for n, _ in self.averages), *self.optimizers]
        return [variable.value for owner in owners for variable in owner.variables]

    def export_to(self, folder: Path) -> None:
        for name, network in self.exported.items():
            store.save(folder, name, network, self.store.layout, self.options)
