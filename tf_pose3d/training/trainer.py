"""What the loop needs of a trainer, and what all trainers share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tf_pose3d import store
from tf_pose3d.data.records import Records
from tf_pose3d.errors import InputError
from tf_pose3d.training import devices, optimizers
from tf_pose3d.training.settings import Settings

Batch = dict[str, Any]
BatchSource = Callable[[tf.Tensor], Batch]  # from a stateless random seed, int64 [2]


def joined(first: BatchSource, second: BatchSource) -> BatchSource:
    """Returns batches that have the examples of both sources."""

    def batch(seed: tf.Tensor) -> Batch:
        seeds = tf.random.experimental.stateless_split(seed)
        return tf.nest.map_structure(lambda *x: tf.concat(x, 0), first(seeds[0]), second(seeds[1]))

    return batch


class Trainer(keras.Model):
    """A subclass makes its networks with `network`, and gives its step, scores and preview."""

    records_kind = "faces"

    def __init__(self, settings: Settings, weights: store.Store) -> None:
        super().__init__()
        self.settings, self.store = settings, weights
        self.exported: dict[str, keras.Model] = {}
        self.options: dict[str, dict[str, Any]] = {}
        self.about: dict[str, dict[str, Any]] = {}  # more for each weight file's header
        self.averages: list[tuple[keras.Model, keras.Model]] = []
        self.optimizers: list[keras.Optimizer] = []

    def batches(self, records: Records, split: str) -> BatchSource:
        raise NotImplementedError

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """Returns rows of sample pictures, each [B, H, W, 3] from 0 to 1."""
        raise NotImplementedError

    def validate(self, batch: Batch) -> dict[str, tf.Tensor]:
        """Returns the averaged networks' scores on a batch that they were not trained on."""
        raise NotImplementedError

    def finish(self, batches: BatchSource) -> None:
        """Runs before each export, for what is measured on the data instead of learned."""

    def network(
        self,
        name: str,
        build: Callable[..., keras.Model],
        *,
        average: bool,
        start_from: str = "",
        **options: Any,
    ) -> tuple[keras.Model, keras.Model]:
        """Returns a network to train, and the one to export: its moving average, or itself.

        `options` go to `build` with the width, and into the weight file. A warm start reads the
        file of the same name, or `start_from`.
        """
        options = self.options[name] = {"width": self.settings.width, **options}
        trained = exported = build(**options)
        if self.settings.warm_start:
            # One of the two may have a last stage that the other lacks.
            given = self.store.load(start_from or name, build).get_weights()
            own = trained.get_weights()
            if any(a.shape != b.shape for a, b in zip(given, own, strict=False)):
                path = self.store.path(start_from or name)
                raise InputError(f"{path}: is of another size or build than this run")
            trained.set_weights(given[: len(own)] + own[len(given) :])
        if average:
            exported = build(**options)
            exported.set_weights(trained.get_weights())
            self.averages.append((trained, exported))
        self.exported[name] = exported
        return trained, exported

    def make_optimizer(self, kind: str, rate: float, variables: list[Any]) -> keras.Optimizer:
        optimizer = optimizers.make(kind, optimizers.Trapezoid(rate, self.settings), self.settings)
        optimizer.build(variables)
        self.optimizers.append(optimizer)
        return optimizer

    def descend(self, optimizer: keras.Optimizer, gradients: list[tf.Tensor]) -> None:
        """Steps along the mean of the devices' gradients."""
        if self.settings.clip_norm:  # Keras would clip each device's before it sums them.
            gradients = tf.clip_by_global_norm(devices.mean(gradients), self.settings.clip_norm)[0]
        count = tf.distribute.get_strategy().num_replicas_in_sync
        if count > 1:
            gradients = [gradient / count for gradient in gradients]
        optimizer.apply(gradients)

    @property
    def step(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.optimizers[0].iterations)

    def update_averages(self) -> None:
        for trained, averaged in self.averages:
            optimizers.average(trained, averaged, self.step, self.settings)
            for new, old in zip(trained.layers, averaged.layers, strict=True):
                if isinstance(new, keras.layers.BatchNormalization):
                    old.moving_mean.assign(new.moving_mean)
                    old.moving_variance.assign(new.moving_variance)

    def state(self) -> list[tf.Variable]:
        """Everything that a restart needs."""
        owners = [*self.exported.values(), *(n for n, _ in self.averages), *self.optimizers]
        return [variable.value for owner in owners for variable in owner.variables]

    def export_to(self, folder: Path) -> None:
        for name, network in self.exported.items():
            about = self.about.get(name, {})
            store.save(folder, name, network, self.store.layout, self.options[name], **about)
