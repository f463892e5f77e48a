"""Packs a run of 3DA-GAN or the retoucher for train_on_jax.py, which needs no TensorFlow.

It takes the flags of `python -m tf_pose3d.train`, and writes the first weights, the settings and
the training examples into --run_dir.
"""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from absl import app

from tf_pose3d import commands, train
from tf_pose3d.data import draws
from tf_pose3d.data.records import Records
from tf_pose3d.data.turn_batches import TurnBatches
from tf_pose3d.store import Store
from tf_pose3d.training.attribute_gan import AttributeGAN
from tf_pose3d.training.retoucher import RetoucherTrainer

_QUALITY = 94  # A generator would learn to paint the blocks of a coarser JPEG.


def _windows(trainer: AttributeGAN, records: Records) -> dict[str, Any]:
    window = trainer.window
    arrays = {"mask": window.mask, "painted": window.painted, "judged": window.judged}
    arrays["attribute"] = json.dumps(dataclasses.asdict(window.attribute))
    sources = trainer.sources(records, "train")
    arrays["sources"] = len(sources)
    for index, source in enumerate(sources):
        for label, side in zip(("without", "with"), source.sides, strict=True):
            used, rows = np.unique(side["rows"], return_inverse=True)
            cuts = {name: side[name].numpy()[used] for name in draws.WINDOW}
            cuts["texture"] = [
                tf.io.encode_jpeg(texture, quality=_QUALITY).numpy() for texture in cuts["texture"]
            ]
            arrays |= {f"{label}.{index}.{k}": v for k, v in {**cuts, "rows": rows}.items()}
    return arrays


def main() -> None:
    settings, weights = train.from_flags(), Store(commands.MODEL.value)
    kind = {"3da_gan": AttributeGAN, "retoucher": RetoucherTrainer}.get(settings.network)
    if not (kind and train.RECORDS.value and train.RUN_DIR.value):
        raise app.UsageError("give --records, --run_dir, and a 3da_gan or retoucher", exitcode=2)
    trainer, out = kind(settings, weights), Path(train.RUN_DIR.value)
    records = Records(Path(train.RECORDS.value), kind.records_kind, weights.layout.name)
    if isinstance(trainer, AttributeGAN):
        arrays = _windows(trainer, records)
    else:
        arrays = {"turns": TurnBatches(records, "train", 1).files.astype(bytes)}
    trainer.export_to(out)
    np.savez_compressed(out / "examples.npz", **arrays)
    (out / "settings.json").write_text(json.dumps(dataclasses.asdict(settings)))
    print(f"Train it with tools/train_on_jax.py --pack={out}")


if __name__ == "__main__":
    commands.run(main)
