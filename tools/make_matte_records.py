"""Makes the matte or the cover network's records: CelebA's photos, with both teachers' labels."""

from pathlib import Path

import numpy as np
from absl import flags
from tqdm import tqdm

from tf_pose3d import commands
from tf_pose3d.data import celeba, records
from tf_pose3d.store import Store

CELEBA = flags.DEFINE_string("celeba", None, "CelebA's folder.", required=True)
LABELS = flags.DEFINE_string("labels", None, "What label_shapes.py wrote for it.", required=True)
MATTES = flags.DEFINE_string("mattes", None, "What label_mattes.py wrote for it.", required=True)
OUT = flags.DEFINE_string("out", None, "The folder to write.", required=True)


def main() -> None:
    root, manifest = (
        Path(CELEBA.value),
        records.Manifest("mattes", Store(commands.MODEL.value).layout.name),
    )
    splits = celeba.splits(root)
    with np.load(LABELS.value) as labels, records.Writer(Path(OUT.value), manifest) as writer:
        for name, points in zip(tqdm(labels["names"].tolist()), labels["points"], strict=True):
            matte = (Path(MATTES.value) / name).with_suffix(".png")
            if splits.get(name, "test") != "test" and matte.is_file():
                files = {"photo": (root / name).read_bytes(), "matte": matte.read_bytes()}
                writer.add(splits[name], {"name": name, "points": points, **files})
    print(f"{OUT.value}: {manifest.counts}")


if __name__ == "__main__":
    commands.run(main)
