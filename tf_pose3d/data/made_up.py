"""A few records of noise on the reference face, for dry runs."""

from pathlib import Path

import cv2
import numpy as np

from tf_pose3d import attributes
from tf_pose3d.data import records
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, Layout
from tf_pose3d.networks import judge


def write(folder: Path, kind: str, layout: Layout, count: int = 4, label: str = "") -> None:
    random = np.random.default_rng(0)
    own = (label,) if label and label not in attributes.NAMES else ()
    names = judge.LABELS if kind == "labelled" else attributes.NAMES + own
    manifest = records.Manifest(kind, layout.name, list(names))
    with records.Writer(folder, manifest) as writer:
        for index in range(count):
            noise = random.integers(0, 256, (MAP_SIZE, MAP_SIZE, 3), np.uint8)
            picture = cv2.imencode(".jpg", noise)[1].tobytes()
            visibility = np.full((GRID_SIZE, GRID_SIZE), 255, np.uint8)
            shape = layout.mean + np.tensordot(random.normal(size=5), layout.basis[:5], 1)
            values: dict[str, records.Value] = {
                "name": f"{index}.jpg",
                "photo": picture,
                "matte": picture,
                "drawn": picture,
                "guide": cv2.imencode(".png", np.dstack([noise, noise[..., 0]]))[1].tobytes(),
                "group": "photo",
                "person": str(index // 2),
                "sitting": str(index // 2),
                "texture": picture,
                "visibility": cv2.imencode(".png", visibility)[1].tobytes(),
                "points": shape * 60 + MAP_SIZE / 2,
                "angles": np.zeros(3),
                "labels": np.full(len(names), index % 2, np.float32),
            }
            writer.add("train", {name: values[name] for name in manifest.schema()})
