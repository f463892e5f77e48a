"""Makes the shape network's records, from three kinds of photo.

CelebA's photos carry the teacher's points. The teacher is weak past 45 degrees, so near-frontal
ones are also turned out to profile, their points with them, as 300W-LP was made. CFP's real
profiles get the shape that best fits their makers' marks.
"""

import functools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf
from absl import flags
from tqdm import tqdm

from tf_pose3d import commands, photos
from tf_pose3d.data import celeba, cfp, records
from tf_pose3d.geometry import pose, sampling, surroundings
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.geometry.rasterize import fragments
from tf_pose3d.store import Store

CELEBA = flags.DEFINE_string("celeba", None, "CelebA's folder.", required=True)
LABELS = flags.DEFINE_string("labels", None, "What label_shapes.py wrote for it.", required=True)
CFP = flags.DEFINE_string("cfp", None, "CFP's folder.", required=True)
OUT = flags.DEFINE_string("out", None, "The folder to write.", required=True)
MODEL = flags.DEFINE_string("model", None, "A folder with another layout.npz than the shipped.")

TEACHER_YAW_LIMIT = 45
TURNABLE_YAW = (4, 32)  # Such a photo shows the cheek that the turn brings forward.
EYE_DISTANCE = 60  # in pixels, as in CelebA
PAD = 24

Example = dict[str, tf.Tensor]


def turned(example: Example, layout: Layout) -> Example:
    """Returns a photo and its points, both turned to the example's `angles`."""
    photo = tf.pad(tf.io.decode_jpeg(example["photo"], 3), [[0, 0], [PAD, PAD], [0, 0]], "REFLECT")
    points = example["points"] + (PAD, 0, 0)
    old = pose.fit(points, layout.reference)
    new = old.turned(example["angles"])
    mesh = layout.mesh(points)
    size = (tf.shape(photo)[0], tf.shape(photo)[1])
    sheet = surroundings.draw(photo, *surroundings.sheet(mesh, old, new, layout), tf.zeros(2), size)
    picture = sheet[..., :3] + (1 - sheet[..., 3:]) * tf.cast(photo, tf.float32)
    values = tf.concat([mesh[:, :2], layout.vertex_validity[:, None]], axis=-1)
    pixels, values = fragments(
        new.apply(old.undo(mesh))[None], layout.triangles, values[None], size
    )
    behind = tf.gather_nd(picture, pixels[:, 1:])
    colours = behind + (sampling.bilinear(photo, values[:, :2]) - behind) * values[:, 2:]
    picture = tf.tensor_scatter_nd_update(picture, pixels[:, 1:], colours)
    return {
        "name": example["name"],
        "photo": tf.io.encode_jpeg(tf.cast(tf.round(picture), tf.uint8), quality=92),
        "points": new.apply(old.undo(points)),
    }


def celeba_examples(split: str, layout: Layout) -> Iterator[dict[str, records.Value]]:
    root = Path(CELEBA.value)
    splits = celeba.splits(root)
    with np.load(LABELS.value) as labels:
        chosen = [splits.get(name) == split for name in labels["names"]]
        names, points = labels["names"][chosen], labels["points"][chosen]
    yaw, pitch, _ = pose.to_angles(pose.fit(points, layout.reference).rotation).numpy().T
    random = np.random.default_rng(0)
    far = random.random(len(names)) < 0.85
    new_yaw = np.where(far, random.uniform(35, 95, len(names)), random.uniform(0, 35, len(names)))
    new_pitch = pitch / 2 + random.normal(0, np.where(far, 9, 18))
    angles = np.array([new_yaw * np.sign(yaw), new_pitch, np.zeros_like(yaw)], np.float32).T

    def loaded(keep: np.ndarray) -> tf.data.Dataset:
        columns = {"name": names[keep], "points": points[keep], "angles": angles[keep]}
        return tf.data.Dataset.from_tensor_slices(columns).map(
            lambda row: {**row, "photo": tf.io.read_file(f"{root}/" + row["name"])}
        )

    turnable = loaded((abs(yaw) > TURNABLE_YAW[0]) & (abs(yaw) < TURNABLE_YAW[1]))
    groups = {
        "photo": loaded(abs(yaw) < TEACHER_YAW_LIMIT),
        "turned": turnable.map(functools.partial(turned, layout=layout), tf.data.AUTOTUNE),
    }
    for group, dataset in groups.items():
        for row in tqdm(dataset.as_numpy_iterator(), f"{split}, {group}", len(dataset)):
            yield {"group": group, **{key: row[key] for key in ("name", "photo", "points")}}


def cfp_examples(split: str, layout: Layout) -> Iterator[dict[str, records.Value]]:
    for path, marks in tqdm(list(cfp.profiles(Path(CFP.value), split)), f"{split}, profile"):
        points = cfp.shape_of(marks, layout)
        zoom = EYE_DISTANCE / float(pose.fit(points, layout.reference).scale)
        photo = cv2.resize(photos.read(path).rgb, None, None, zoom, zoom, cv2.INTER_AREA)
        yield {
            "group": "profile",
            "name": path.relative_to(CFP.value).as_posix(),
            "photo": tf.io.encode_jpeg(photo).numpy(),
            "points": points * zoom,
        }


def main() -> None:
    layout = Store(MODEL.value).layout
    with records.Writer(Path(OUT.value), records.Manifest("shapes", layout.name)) as writer:
        for split in ("validation", "train"):
            for examples in (cfp_examples, celeba_examples):
                for example in examples(split, layout):
                    writer.add(split, example)
    print(f"{OUT.value}: {writer.manifest.counts}")


if __name__ == "__main__":
    commands.run(main)
