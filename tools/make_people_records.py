"""Makes the records that CAPG-GAN and its embedder train on: photos of known people.

python tools/make_people_records.py --dataset=multi_pie|london|folder --source=DIR --out=DIR
python tools/make_people_records.py --dataset=celeba --source=DIR --shapes=records/shapes --out=DIR

CelebA has one view of each moment, so its pairs are the turns that the shape records hold.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from absl import app, flags
from tqdm import tqdm

from tf_pose3d import commands, photos
from tf_pose3d.data import celeba, crops, people, records
from tf_pose3d.editing.finding import Finder
from tf_pose3d.errors import InputError, NoFaceError
from tf_pose3d.store import Store

DATASET = flags.DEFINE_enum("dataset", "folder", [*people.LAYOUTS, "celeba"], "The layout.")
SOURCE = flags.DEFINE_string("source", None, "The data set's folder.", required=True)
SHAPES = flags.DEFINE_string("shapes", None, "For CelebA: the shape network's records.")
OUT = flags.DEFINE_string("out", None, "The folder to write.", required=True)

Examples = Iterator[tuple[people.View, dict[str, records.Value]]]


def turned(root: Path, weights: Store) -> Examples:
    shapes = records.Records(Path(str(SHAPES.value)), "shapes", weights.layout.name)
    identities = celeba.identities(root)
    for split in shapes.manifest.counts:
        for row in shapes.read(split).as_numpy_iterator():
            name = Path(row["name"].decode()).name
            if row["group"] in (b"photo", b"turned") and name in identities:
                yield people.View(split, identities[name], name), row


def photographed(root: Path, weights: Store, skipped: dict[str, str]) -> Examples:
    find = Finder(weights)
    for path in tqdm(photos.search(root), "photos"):
        name = path.relative_to(root)
        try:
            if not (view := people.LAYOUTS[DATASET.value](name)):
                raise InputError("its name or place does not say whose it is")
            rgb = photos.read(path).rgb
            if not len(faces := find(rgb)):
                raise NoFaceError("no face found")
        except InputError as error:
            skipped[name.as_posix()] = str(error)
            continue
        values = crops.stored(rgb, np.asarray(faces[0]), weights.layout)
        yield view, {"name": os.fsencode(name.as_posix()), "group": "photo", **values}


def main() -> None:
    root, weights = Path(SOURCE.value), Store(commands.MODEL.value)
    manifest = records.Manifest("people", weights.layout.name)
    if (DATASET.value == "celeba") != bool(SHAPES.value):
        raise app.UsageError("--shapes goes with --dataset=celeba", exitcode=2)
    found = turned(root, weights) if SHAPES.value else photographed(root, weights, manifest.skipped)
    with records.Writer(Path(OUT.value), manifest) as writer:
        view = None
        for view, row in found:
            who = {"person": os.fsencode(view.person), "sitting": os.fsencode(view.sitting)}
            writer.add(view.split, row | who)
        if view is None:
            raise InputError(f"{root}: has no usable photos in the {DATASET.value} layout")
    print(f"{OUT.value}: {manifest.counts}; {len(manifest.skipped)} skipped")


if __name__ == "__main__":
    commands.run(main)
