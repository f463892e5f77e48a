"""Spreads a step over devices so that it equals the same step on one."""

import os
from typing import Any

import tensorflow as tf

from tf_pose3d.errors import InputError


def strategy() -> tf.distribute.Strategy:
    """Uses the workers that TF_CONFIG names, or else every local GPU."""
    if os.environ.get("TF_CONFIG"):
        return tf.distribute.MultiWorkerMirroredStrategy()
    local = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(local) == 1:
        return tf.distribute.get_strategy()
    return tf.distribute.MirroredStrategy([device.name for device in local])


def is_chief(spread: tf.distribute.Strategy) -> bool:
    """Says whether this worker is the one that writes files."""
    return spread.extended.should_checkpoint is not False


def check_batch(size: int, spread: tf.distribute.Strategy) -> None:
    if size % (count := spread.num_replicas_in_sync):
        raise InputError(f"--batch_size={size} cannot be shared evenly among {count} devices")


def own_part(batch: Any) -> Any:
    """Returns this device's rows of a whole batch."""
    context = tf.distribute.get_replica_context()
    count, index = context.num_replicas_in_sync, context.replica_id_in_sync_group
    if count == 1:
        return batch
    return tf.nest.map_structure(
        lambda x: tf.gather(tf.reshape(x, [count, x.shape[0] // count, *x.shape[1:]]), index), batch
    )


def mean(values: Any) -> Any:
    """Returns the mean of tensors over the devices."""
    return tf.distribute.get_replica_context().all_reduce("MEAN", values)


def share(weights: tf.Tensor) -> tf.Tensor:
    """Returns the factor that makes the devices' weighted means average to the whole batch's."""
    own = tf.reduce_mean(weights)
    return tf.math.divide_no_nan(own, mean(own))
