"""The retoucher's batches: turned heads, their guides and the real views, in varied light."""

import numpy as np
import tensorflow as tf

from tf_pose3d.data import draws
from tf_pose3d.data.records import Records
from tf_pose3d.networks.retoucher import SIZE


class TurnBatches:
    """Holds one split in memory, as files. A batch depends on its seed alone."""

    def __init__(self, records: Records, split: str, size: int) -> None:
        columns, self._size = records.whole(split), size
        names = "drawn", "photo", "guide", "matte"
        self.files = np.column_stack([columns[name] for name in names])

    def __call__(self, seed: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns each `drawn` turn, its `guide`, the `truth`, and the person's `matte` in it."""
        parts = tf.numpy_function(self._batch, [seed], [tf.uint8] * len(draws.TURN), stateful=False)
        return {
            name: tf.cast(tf.ensure_shape(part, [self._size, SIZE, SIZE, depth]), tf.float32) / 255
            for (name, depth), part in zip(draws.TURN.items(), parts, strict=True)
        }

    def _batch(self, seed: np.ndarray) -> list[np.ndarray]:
        return draws.turns(self.files, self._size, seed)
