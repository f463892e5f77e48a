"""Turns a data set, or any folder of photos, into the records of UV maps that the GANs train on.

python tools/make_records.py --dataset=celeba --source=DIR --out=records/celeba
python tools/make_records.py --dataset=folder --source=DIR [--labels=TABLE] --out=records/mine

After an interruption, the same command goes on from the finished shards.
"""

from pathlib import Path

from absl import flags

from tf_pose3d import commands, shards
from tf_pose3d.data import face_records, records, sources
from tf_pose3d.errors import require

DATASET = flags.DEFINE_enum("dataset", "folder", list(sources.DATASETS), "The source's layout.")
SOURCE = flags.DEFINE_string("source", None, "The data set's folder.", required=True)
LABELS = flags.DEFINE_string("labels", None, "A table of file names and their attributes.")
OUT = flags.DEFINE_string("out", None, "The folder to write.", required=True)
BEAM = flags.DEFINE_string("beam", None, "Run on Apache Beam with these, its own, flags.")


def main() -> None:
    root, out = Path(SOURCE.value).absolute(), Path(OUT.value).absolute()
    table, model = (Path(x.value).absolute() if x.value else None for x in (LABELS, commands.MODEL))
    recipe, run = (DATASET.value, root, table, model), shards.locally
    if BEAM.value is not None:
        require("apache_beam", extra="beam")
        from tf_pose3d import beam  # noqa: PLC0415

        run = beam.runner(BEAM.value, sources.load, *recipe)
    manifest = face_records.write(sources.load(*recipe), out, run)
    counts = ", ".join(f"{count} {split}" for split, count in manifest.counts.items())
    print(f"{OUT.value}: {counts}; {len(manifest.skipped)} skipped, listed in {records.MANIFEST}")


if __name__ == "__main__":
    commands.run(main)
