"""Inception v3's pooled features, for FID and KID, from weights in torchvision's layout."""

from collections.abc import Iterable
from pathlib import Path

import huggingface_hub
import numpy as np
import tensorflow as tf
from safetensors.numpy import load_file

from tf_pose3d.training import precision

WEIGHTS = "timm/inception_v3.tv_in1k"
_SIZE, _BATCH = 299, 8


class Inception:
    """`source` is a .safetensors file, or the name of a model on the Hugging Face hub."""

    def __init__(self, source: str = WEIGHTS) -> None:
        local = Path(source).is_file()
        path = source if local else huggingface_hub.hf_hub_download(source, "model.safetensors")
        self.weights = load_file(path)
        self.dtype = tf.bfloat16 if precision.bfloat16_is_faster() else tf.float32
        self._run = tf.function(self._features, [tf.TensorSpec([None, _SIZE, _SIZE, 3])])

    def __call__(self, pictures: Iterable[np.ndarray]) -> np.ndarray:
        """Returns [N, 2048] features of uint8 pictures."""
        sized = (tf.image.resize(x, (_SIZE, _SIZE), antialias=True) for x in pictures)
        spec = tf.TensorSpec([_SIZE, _SIZE, 3])
        batches = tf.data.Dataset.from_generator(lambda: sized, output_signature=spec).batch(_BATCH)
        return np.concatenate([self._run(batch) for batch in batches])

    def _conv(self, x: tf.Tensor, name: str, stride: int = 1, valid: bool = False) -> tf.Tensor:
        gain, bias, mean, variance = (
            self.weights[f"{name}.bn.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + 1e-3)
        kernel = self.weights[f"{name}.conv.weight"].transpose(2, 3, 1, 0) * gain
        padding = "VALID" if valid or stride > 1 else "SAME"
        x = tf.nn.conv2d(x, tf.cast(kernel, self.dtype), stride, padding)
        return tf.nn.relu(tf.nn.bias_add(x, tf.cast(bias - mean * gain, self.dtype)))

    def _block(self, x: tf.Tensor, block: str, shrinks: bool) -> tf.Tensor:
        """A branch's layers run in the order of their names; an `a` and a `b` run side by side."""
        names = sorted({key.split(".")[1] for key in self.weights if key.startswith(block)})
        branches: dict[str, list[str]] = {}
        for name in names:
            if name != "branch_pool":
                branches.setdefault(name.partition("_")[0], []).append(f"{block}.{name}")
        outputs = []
        # Within a block, torchvision puts the branches with fewer layers first.
        for chain in sorted(branches.values(), key=len):
            forks, y = [name for name in chain if name[-1] in "ab"], x
            for name in chain[: len(chain) - len(forks)]:
                y = self._conv(y, name, 2 if shrinks and name == chain[-1] else 1)
            outputs += [self._conv(y, name) for name in forks] or [y]
        if shrinks:
            return tf.concat([*outputs, tf.nn.max_pool2d(x, 3, 2, "VALID")], axis=-1)
        pooled = tf.nn.avg_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 1, "VALID")
        return tf.concat([*outputs, self._conv(pooled, f"{block}.branch_pool")], axis=-1)

    def _features(self, pictures: tf.Tensor) -> tf.Tensor:
        x = self._conv(tf.cast(pictures / 127.5 - 1, self.dtype), "Conv2d_1a_3x3", 2)
        x = self._conv(self._conv(x, "Conv2d_2a_3x3", valid=True), "Conv2d_2b_3x3")
        x = self._conv(tf.nn.max_pool2d(x, 3, 2, "VALID"), "Conv2d_3b_1x1")
        x = tf.nn.max_pool2d(self._conv(x, "Conv2d_4a_3x3", valid=True), 3, 2, "VALID")
        for block in ("5b", "5c", "5d", "6a", "6b", "6c", "6d", "6e", "7a", "7b", "7c"):
            x = self._block(x, f"Mixed_{block}", shrinks=block.endswith("a"))
        return tf.reduce_mean(tf.cast(x, tf.float32), axis=(1, 2))
