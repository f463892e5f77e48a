"""Makes the shape network's records, from three kinds of photo.

CelebA's photos carry the teacher's points. The teacher is weak past 45 degrees, so near-frontal
ones are also turned out to profile by the editor, their points with them, as 300W-LP was made.
CFP's real profiles get the shape that best fits their makers' marks.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from absl import flags
from tqdm import tqdm

from tf_pose3d import commands, photos
from tf_pose3d.data import celeba, cfp, crops, records
from tf_pose3d.editing.stages import Stages
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import landmarks, pose
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.store import Store

CELEBA = flags.DEFINE_string("celeba", None, "CelebA's folder.", required=True)
LABELS = flags.DEFINE_string("labels", None, "What label_shapes.py wrote for it.", required=True)
CFP = flags.DEFINE_string("cfp", None, "CFP's folder.", required=True)
OUT = flags.DEFINE_string("out", None, "The folder to write.", required=True)
TURNED = flags.DEFINE_float("turned", 0.3, "The share of near-frontal photos to turn.", 0, 1)

TEACHER_YAW_LIMIT = 45
TEACHER_DOUBT_LIMIT = 0.06  # eye distances between its points for a photo and for the mirror image
TURNABLE_YAW = (4, 32)  # Such a photo shows the cheek that the turn brings forward.
PAD = 24

_TURN_INPUTS = tf.TensorSpec([], "string"), *map(tf.TensorSpec, ([landmarks.POINTS, 3], [2, 3]))


def turner(stages: Stages) -> Callable[..., tuple[tf.Tensor, tf.Tensor]]:
    """Returns a function from a JPEG, its points and [P, 3] angles to turned JPEGs and points."""

    @tf.function(input_signature=_TURN_INPUTS)
    def turn(file: tf.Tensor, points: tf.Tensor, poses: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        photo = tf.pad(tf.io.decode_jpeg(file, 3), [[0, 0], [PAD, PAD], [0, 0]], "REFLECT")
        points += (PAD, 0, 0)
        found = stages.study(photo, stages.texture(photo, points))
        files, shapes = [], []
        for angles in tf.unstack(poses):
            files.append(tf.io.encode_jpeg(stages.unretouched(photo, found, angles), quality=92))
            shapes.append(stages.posed(points, angles)[1])
        return tf.stack(files), tf.stack(shapes)

    return turn


def _poses(yaw: float, pitch: float, random: np.random.Generator) -> np.ndarray:
    """Draws a far turn to the side that the photo shows, and a nearer one to either."""
    yaws = random.uniform(55, 95), random.uniform(-35, 65)
    pitches = pitch / 2 + random.normal(0, (9, 16))
    return np.column_stack([np.sign(yaw) * np.array(yaws), pitches, (0, 0)]).astype(np.float32)


def celeba_examples(split: str, weights: Store) -> Iterator[dict[str, records.Value]]:
    root, layout = Path(CELEBA.value), weights.layout
    splits = celeba.splits(root)
    with np.load(LABELS.value) as labels:
        if "mirrored" not in labels:
            raise InputError(f"{LABELS.value}: has no mirrored points; run label_shapes.py again")
        chosen = [splits.get(name) == split for name in labels["names"]]
        names, points, mirrored = (labels[key][chosen] for key in ("names", "points", "mirrored"))
    mirrored = layout.flip(mirrored).numpy() + np.array([celeba.WIDTH, 0, 0], np.float32)
    heads = pose.fit(points, layout.reference)
    yaw, pitch, _ = pose.to_angles(heads.rotation).numpy().T
    doubt = np.linalg.norm((mirrored - points)[..., :2], axis=-1).mean(axis=1) / heads.scale.numpy()
    usable = (abs(yaw) < TEACHER_YAW_LIMIT) & (doubt < TEACHER_DOUBT_LIMIT)
    for i in np.flatnonzero(usable):
        example = {"name": str(names[i]), "photo": (root / names[i]).read_bytes()}
        yield {**example, "group": "photo", "points": points[i]}
        yield {**example, "group": "mirrored", "points": mirrored[i]}

    if not TURNED.value:
        return
    turn, random = turner(Stages(weights)), np.random.default_rng(0)
    turnable = np.flatnonzero(usable & (abs(yaw) > TURNABLE_YAW[0]) & (abs(yaw) < TURNABLE_YAW[1]))
    for i in tqdm(random.permutation(turnable)[: round(len(turnable) * TURNED.value)], split):
        file, shape = (root / names[i]).read_bytes(), (points[i] + mirrored[i]) / 2
        files, shapes = turn(file, shape, _poses(yaw[i], pitch[i], random))
        for file, shape in zip(files.numpy(), shapes.numpy(), strict=True):
            yield {"name": str(names[i]), "photo": file, "group": "turned", "points": shape}


def cfp_examples(split: str, layout: Layout) -> Iterator[dict[str, records.Value]]:
    for path, marks in tqdm(list(cfp.profiles(Path(CFP.value), split)), f"{split}, profile"):
        values = crops.stored(photos.read(path).rgb, cfp.shape_of(marks, layout), layout)
        yield {"group": "profile", "name": path.relative_to(CFP.value).as_posix(), **values}


def main() -> None:
    weights = Store(commands.MODEL.value)
    layout = weights.layout
    with records.Writer(Path(OUT.value), records.Manifest("shapes", layout.name)) as writer:
        for split in ("validation", "train"):
            for examples in (cfp_examples(split, layout), celeba_examples(split, weights)):
                for example in examples:
                    writer.add(split, example)
    print(f"{OUT.value}: {writer.manifest.counts}")


if __name__ == "__main__":
    commands.run(main)
