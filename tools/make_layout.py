"""Builds the reference UV layout from the teacher's shapes of CelebA's training split.

Records and weights hold for one layout only, so a new layout means training everything again.
"""

from pathlib import Path

import numpy as np
from absl import flags

from tf_pose3d import commands
from tf_pose3d.data import celeba
from tf_pose3d.geometry import shape_model

CELEBA = flags.DEFINE_string("celeba", None, "CelebA's folder.", required=True)
LABELS = flags.DEFINE_string("labels", None, "What label_shapes.py wrote for it.", required=True)
OUT = flags.DEFINE_string("out", None, "The layout.npz to write.", required=True)


def main() -> None:
    splits = celeba.splits(Path(CELEBA.value))
    with np.load(LABELS.value) as labels:
        shapes = labels["points"][[splits.get(name) == "train" for name in labels["names"]]]
    layout = shape_model.build_layout(shapes)
    layout.save(Path(OUT.value))
    print(f"{OUT.value}: layout {layout.name}, from {len(shapes)} shapes")


if __name__ == "__main__":
    commands.run(main)
