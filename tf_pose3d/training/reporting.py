"""What a run leaves for people to read: its flags, sample sheets and TensorBoard's logs."""

import collections
import dataclasses
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import summary_v2 as hparams

from tf_pose3d import files
from tf_pose3d.training.settings import Settings

_COLUMNS = 12


class Reporter:
    def __init__(self, run_dir: Path, name: str, settings: Settings) -> None:
        self.stem, self.batch_size = run_dir / name, settings.batch_size
        self.writer = tf.summary.create_file_writer(str(run_dir / "logs" / name))
        self._recent: dict[str, list[float]] = collections.defaultdict(list)
        self._since = time.perf_counter()
        values = dataclasses.asdict(settings)
        with files.atomic(self.stem.with_suffix(".cfg")) as path:
            path.write_text("".join(f"--{flag}={value}\n" for flag, value in values.items()))
        with self.writer.as_default():
            hparams.hparams(values)

    def add(self, losses: Mapping[str, float]) -> None:
        for term, value in losses.items():
            self._recent[term].append(value)

    def losses(self, step: int) -> dict[str, float]:
        """Logs the mean losses and the speed since the last call, and returns the former."""
        means = {term: float(np.mean(values)) for term, values in self._recent.items()}
        faces, now = self.batch_size * max(map(len, self._recent.values())), time.perf_counter()
        self.scalars("loss", means, step)
        self.scalars("speed", {"faces_per_second": faces / (now - self._since)}, step)
        self._recent.clear()
        self._since = now
        return means

    def scalars(self, group: str, values: Mapping[str, float], step: int) -> None:
        with self.writer.as_default():
            for name, value in values.items():
                tf.summary.scalar(f"{group}/{name}", value, step)

    def samples(self, rows: list[tf.Tensor], step: int) -> None:
        lines = [tf.concat(tf.unstack(row[:_COLUMNS]), axis=1) for row in rows]
        sheet = tf.image.convert_image_dtype(tf.concat(lines, axis=0), tf.uint8, saturate=True)
        with self.writer.as_default():
            tf.summary.image("samples", sheet[None], step)
        self.writer.flush()
        with files.atomic(self.stem.with_suffix(".png")) as path:
            path.write_bytes(tf.io.encode_png(sheet).numpy())
