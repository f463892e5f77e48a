"""The retoucher's batches: turned heads, their guides and the real views, in varied light."""

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d.data import crops
from tf_pose3d.data.records import Records
from tf_pose3d.networks.retoucher import GUIDE, SIZE

_DEPTHS = {"drawn": 3, "truth": 3, "guide": GUIDE, "matte": 1}


class TurnBatches:
    """Holds one split in memory, as files. A batch depends on its seed alone."""

    def __init__(self, records: Records, split: str, size: int) -> None:
        columns, self._size = records.whole(split), size
        names = "drawn", "photo", "guide", "matte"
        self._files = np.column_stack([columns[name] for name in names])

    def __call__(self, seed: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns each `drawn` turn, its `guide`, the `truth`, and the person's `matte` in it."""
        parts = tf.numpy_function(self._batch, [seed], [tf.uint8] * len(_DEPTHS), stateful=False)
        return {
            name: tf.cast(tf.ensure_shape(part, [self._size, SIZE, SIZE, depth]), tf.float32) / 255
            for (name, depth), part in zip(_DEPTHS.items(), parts, strict=True)
        }

    def _batch(self, seed: np.ndarray) -> list[np.ndarray]:
        random = np.random.default_rng(seed)
        chosen = random.integers(len(self._files), size=self._size)
        return list(map(np.stack, zip(*(self._example(i, random) for i in chosen), strict=True)))

    def _example(self, index: int, random: np.random.Generator) -> list[np.ndarray]:
        *pictures, guide, matte = self._files[index]
        both = crops.relit(np.vstack(list(map(crops.decode, pictures))), random)
        guide = crops.decode(guide, cv2.IMREAD_UNCHANGED)
        matte = crops.decode(matte, cv2.IMREAD_GRAYSCALE)
        # Whole pixels, since any other step would blur the truth.
        shift = np.column_stack([np.eye(2), random.integers(-3, 4, 2)])
        return [
            np.atleast_3d(cv2.warpAffine(x, shift, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE))
            for x in (*np.split(both, 2), guide, matte)
        ]
