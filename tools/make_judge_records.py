"""Makes the judge's records: the shape records' real and turned photos, with CelebA's labels."""

import math
from pathlib import Path

import numpy as np
from absl import flags

from tf_pose3d import commands
from tf_pose3d.data import celeba, labels, records
from tf_pose3d.networks.judge import LABELS
from tf_pose3d.store import Store

CELEBA = flags.DEFINE_string("celeba", None, "CelebA's folder.", required=True)
SHAPES = flags.DEFINE_string("shapes", None, "The shape network's records.", required=True)
FACES = flags.DEFINE_string("faces", None, "CelebA's face records, for dark lenses.", required=True)
OUT = flags.DEFINE_string("out", None, "The folder to write.", required=True)


def dark_lenses(faces: records.Records, split: str) -> dict[bytes, float]:
    """Returns 1 for photos that are model-labelled as sunglasses, and 0 for those as glasses."""
    dark, clear = map(faces.manifest.attributes.index, ("sunglasses", "glasses"))
    rows = faces.read(split).map(lambda row: (row["name"], row["labels"])).as_numpy_iterator()
    return {name: row[dark] == 1 for name, row in rows if 1 in (row[dark], row[clear])}


def main() -> None:
    layout, table = (
        Store(commands.MODEL.value).layout.name,
        labels.read(celeba.label_file(Path(CELEBA.value))),
    )
    shapes = records.Records(Path(SHAPES.value), "shapes", layout)
    faces = records.Records(Path(FACES.value), "faces", layout)
    columns = [table.names.index(name) for name in LABELS[:-1]]
    manifest = records.Manifest("labelled", layout, list(LABELS), notes=["dark is model-labelled."])
    with records.Writer(Path(OUT.value), manifest) as writer:
        for split in ("validation", "train"):
            dark = dark_lenses(faces, split)
            for row in shapes.read(split).as_numpy_iterator():
                if row["group"] in (b"photo", b"turned"):
                    given = table.rows[labels.key(Path(row["name"].decode()).name)]
                    values = [*np.take(given, columns), dark.get(row["name"], math.nan)]
                    writer.add(split, {**row, "labels": np.array(values, np.float32)})
    print(f"{OUT.value}: {manifest.counts}")


if __name__ == "__main__":
    commands.run(main)
