"""Turns CelebA, or any folder of photos, into the records of UV maps that the GANs train on.

python tools/make_records.py --dataset=celeba --source=DIR --out=records/celeba
python tools/make_records.py --dataset=folder --source=DIR [--labels=TABLE] --out=records/mine
"""

from pathlib import Path

from absl import flags

from tf_pose3d import commands
from tf_pose3d.data import face_records, records
from tf_pose3d.store import Store

DATASET = flags.DEFINE_enum(
    "dataset", "folder", list(face_records.DATASETS), "The source's layout."
)
SOURCE = flags.DEFINE_string("source", None, "The data set's folder.", required=True)
LABELS = flags.DEFINE_string("labels", None, "A table of file names and their attributes.")
OUT = flags.DEFINE_string("out", None, "The folder to write.", required=True)
MODEL = flags.DEFINE_string("model", None, "A run whose shape network replaces the shipped one.")


def main() -> None:
    table, out = Path(LABELS.value) if LABELS.value else None, Path(OUT.value)
    source = face_records.DATASETS[DATASET.value](Path(SOURCE.value), table, Store(MODEL.value))
    manifest = face_records.write(source, out)
    counts = ", ".join(f"{count} {split}" for split, count in manifest.counts.items())
    print(f"{out}: {counts}; {len(manifest.skipped)} skipped, listed in {records.MANIFEST}")


if __name__ == "__main__":
    commands.run(main)
