"""Measures the shape network, detection included, on real profiles and against its teacher."""

import json
from pathlib import Path

import numpy as np
from absl import flags

from tf_pose3d import commands, photos
from tf_pose3d.data import celeba, cfp
from tf_pose3d.editing.finding import Finder
from tf_pose3d.geometry import landmarks, pose
from tf_pose3d.store import Store

DATA = flags.DEFINE_string("data", None, "The folder that holds celeba/ and cfp/.", required=True)
LABELS = flags.DEFINE_string("labels", None, "What label_shapes.py wrote.", required=True)
SPLIT = flags.DEFINE_enum("split", "validation", ["validation", "test"], "Tune on validation.")
MODEL = flags.DEFINE_string("model", None, "A run whose networks replace the shipped ones.")

# Chin, nose tip, nose base and upper lip, then the near eye and mouth corners, as CFP's marks and
# as iBUG's landmarks for a face that looks right or left.
MARKS = [8, 21, 22, 26, 12, 25]
LOOKING_RIGHT, LOOKING_LEFT = [8, 30, 33, 51, 36, 48], [8, 30, 33, 51, 45, 54]
NOSE_TOP, CHIN = 18, 8


def profiles(finder: Finder) -> dict[str, float]:
    """Errors are shares of the distance from the top of the nose to the chin."""
    errors = []
    for path, marks in cfp.profiles(Path(DATA.value) / "cfp", SPLIT.value):
        rgb = photos.read(path).rgb
        pad = round(0.3 * max(rgb.shape))
        faces = finder(np.pad(rgb, [(pad, pad), (pad, pad), (0, 0)])).numpy()
        which = LOOKING_RIGHT if cfp.looks_right(marks) else LOOKING_LEFT
        found = faces[:1, np.take(landmarks.IBUG_68, which), :2] - pad
        distances = np.linalg.norm(found - marks[MARKS], axis=-1).mean(axis=1)
        errors.append(distances.min(initial=np.inf) / np.linalg.norm(marks[NOSE_TOP] - marks[CHIN]))
    return {
        "photos": len(errors),
        "found": float(np.isfinite(errors).mean()),
        "within_10_percent": float(np.less(errors, 0.1).mean()),
        "median_error": float(np.median(errors)),
    }


def frontal(finder: Finder) -> dict[str, float]:
    """Errors are means over all 468 points in the picture, as shares of the outer eye distance."""
    root = Path(DATA.value) / "celeba"
    splits = celeba.splits(root)
    with np.load(LABELS.value) as labels:
        names, shapes = labels["names"], labels["points"]
    yaws = pose.to_angles(pose.fit(shapes, finder.fitter.layout.reference).rotation).numpy()[:, 0]
    errors = []
    for name, shape, yaw in zip(names, shapes[..., :2], yaws, strict=True):
        if splits.get(name) == SPLIT.value and abs(yaw) < 15:
            faces = finder(photos.read(root / name).rgb).numpy()[..., :2]
            eyes = np.linalg.norm(np.subtract(*shape[list(landmarks.OUTER_EYE_CORNERS)]))
            errors.append(np.linalg.norm(faces - shape, axis=-1).mean(1).min(initial=np.inf) / eyes)
    found = np.isfinite(errors)
    return {
        "photos": len(errors),
        "found": float(found.mean()),
        "mean_error": float(np.mean(errors, where=found)),
    }


def main() -> None:
    finder = Finder(Store(MODEL.value))
    print(json.dumps({"profiles": profiles(finder), "frontal": frontal(finder)}, indent=1))


if __name__ == "__main__":
    commands.run(main)
