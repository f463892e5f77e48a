"""Makes the retoucher's records: heads as the editor turns them, each with the real view.

A single photo is turned away and back again, which leaves it with the guesses of a wide turn and
keeps it in line with itself. Of people with several views, one is also turned to another.
"""

import collections
import functools
import itertools
import operator
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tensorflow as tf
from absl import flags
from tqdm import tqdm

from tf_pose3d import commands, threads
from tf_pose3d.data import pictures, records
from tf_pose3d.editing import retouching
from tf_pose3d.editing.edits import Edit
from tf_pose3d.editing.finding import PHOTO, POINTS
from tf_pose3d.editing.stages import Stages
from tf_pose3d.geometry import head, pose, sampling
from tf_pose3d.networks.retoucher import SIZE
from tf_pose3d.store import Store

SHAPES = flags.DEFINE_string("shapes", None, "The shape network's records.", required=True)
PEOPLE = flags.DEFINE_string("people", None, "Records of people in several views.", required=True)
OUT = flags.DEFINE_string("out", None, "The folder to write.", required=True)

SIDE_VIEW = 25  # degrees of yaw
FRONTAL_SHARE = 0.06  # of the other photos
TURN = (36, 60)
PROFILE = (72, 88)  # Most frontal photos are turned this far.
PAD = 32

_ANGLES = tf.TensorSpec([3])
Work = Callable[[], dict[str, records.Value]]


def _lit_like(truth: tf.Tensor, drawn: tf.Tensor, fixed: tf.Tensor) -> tf.Tensor:
    """Gives a real view the light of a drawn one where that is `fixed`, or they would not join."""
    tones = (
        sampling.blurred(picture * fixed, 9) + 0.03 * sampling.blurred(fixed, 9) + 1e-6
        for picture in (drawn, truth)
    )
    gain = tf.clip_by_value(tf.math.log(tf.divide(*tones)), -0.7, 0.7)
    return truth * tf.exp(sampling.blurred(sampling.spread(gain, fixed), 5))


class Turner:
    def __init__(self, weights: Store) -> None:
        self.stages, self.layout = Stages(weights), weights.layout

    def _turned(self, photo: tf.Tensor, points: tf.Tensor, angles: tf.Tensor) -> tuple[Any, Any]:
        found = self.stages.study(photo, self.stages.texture(photo, points))
        return self.stages.unretouched(photo, found, angles), found

    @tf.function(input_signature=[PHOTO, POINTS, _ANGLES])
    def away(self, photo: tf.Tensor, points: tf.Tensor, angles: tf.Tensor) -> tuple[Any, Any]:
        return self._turned(photo, points, angles)[0], self.stages.posed(points, angles)[1]

    @tf.function(input_signature=[PHOTO, POINTS, PHOTO, POINTS])
    def pair(self, photo: Any, points: Any, truth: Any, wanted: Any) -> list[tf.Tensor]:
        """Turns a padded photo to the pose of another. Returns a record's four pictures."""
        old, goal = (pose.fit(each, self.layout.reference) for each in (points, wanted))
        angles = pose.to_angles(goal.rotation)
        (drawn, found), new = self._turned(photo, points, angles), head.turned(old, angles)
        drawn = retouching.crop_of(new).cut(drawn, SIZE)
        inside = tf.pad(tf.fill(tf.shape(truth)[:2] - 2 * PAD, np.uint8(255)), [[PAD, PAD]] * 2)
        truth = retouching.crop_of(goal).cut(tf.concat([truth, inside[..., None]], -1), SIZE)
        truth, inside = truth[..., :3], sampling.shrunk(truth[..., 3:], 3)
        own, real = (retouching.person(self.stages.segmenter, x) for x in (drawn, truth))
        guide = retouching.guide(photo, own * inside, found, Edit.none(), angles, self.layout)
        # Where all of a face is free, the small share still sets its tone as a whole.
        fixed = tf.maximum(sampling.smoothstep(guide[..., 3:], 0.5, 0.1), 0.01)
        on_head = tf.sign(guide[..., 1:2]) * sampling.shrunk(own * real * inside, 5)
        truth = _lit_like(truth, drawn, fixed * on_head)
        return [
            tf.image.convert_image_dtype(retouching.facing_right(x, old, new), tf.uint8, True)
            for x in (truth, drawn, guide, real)
        ]

    def angles(self, points: np.ndarray) -> np.ndarray:
        return pose.to_angles(pose.fit(points, self.layout.reference).rotation).numpy()

    def fitted(self, row: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        photo = np.pad(pictures.decode(row["photo"]), ((PAD, PAD), (PAD, PAD), (0, 0)), "edge")
        return photo, self.stages.follow(
            photo, row["points"] + np.array([PAD, PAD, 0], np.float32)
        )[0]

    def example(self, row: dict[str, Any], *views: Any) -> dict[str, records.Value]:
        truth, drawn, guide, matte = (x.numpy() for x in self.pair(*views))
        photo, drawn = (tf.io.encode_jpeg(x, quality=96).numpy() for x in (truth, drawn))
        guide, matte = (cv2.imencode(".png", x)[1].tobytes() for x in (guide, matte))
        return row | {"photo": photo, "drawn": drawn, "guide": guide, "matte": matte}

    def there_and_back(self, row: dict[str, Any], seed: int) -> dict[str, Any]:
        random = np.random.default_rng(seed)
        photo, points = self.fitted(row)
        yaw, pitch, roll = self.angles(points)
        if abs(yaw) < SIDE_VIEW and random.random() < 0.7:
            yaw = np.sign(yaw) * random.uniform(*PROFILE)
        else:
            turn = random.uniform(TURN[0], TURN[1] if abs(yaw) < TURN[1] else PROFILE[1])
            yaw += np.sign(yaw) * turn * (-1 if abs(yaw) > SIDE_VIEW / 2 else 1)
        between = np.array([yaw, pitch + random.normal(0, 5), np.clip(roll, -15, 15)], np.float32)
        return self.example(row, *self.away(photo, points, between), photo, points)


def singles(turner: Turner, source: records.Records, split: str) -> Iterator[Work]:
    random, count = np.random.default_rng(0), source.manifest.counts[split]
    with tqdm(total=count, desc=split) as progress:
        for batch in source.read(split).batch(500).as_numpy_iterator():
            aside = abs(turner.angles(batch["points"])[:, 0]) > SIDE_VIEW
            chosen = aside | (random.random(len(aside)) < FRONTAL_SHARE)
            for index in np.flatnonzero(chosen & np.isin(batch["group"], (b"photo", b"profile"))):
                row = {name: batch[name][index] for name in ("name", "photo", "points")}
                yield functools.partial(turner.there_and_back, row, int(random.integers(2**32)))
            progress.update(len(aside))


def pairs(turner: Turner, source: records.Records, split: str) -> Iterator[Work]:
    sittings = collections.defaultdict(list)
    for row in source.read(split).as_numpy_iterator():
        sittings[row["sitting"]].append({name: row[name] for name in ("name", "photo", "points")})
    for rows in tqdm(sittings.values(), f"{split}, pairs"):
        views = [(row, turner.angles(row["points"])[0], turner.fitted(row)) for row in rows]
        for (_, start, one), (row, stop, other) in itertools.permutations(views, 2):
            if abs(stop - start) < 100:
                yield functools.partial(turner.example, row, *one, *other)


def main() -> None:
    weights = Store(commands.MODEL.value)
    name, turner = weights.layout.name, Turner(weights)
    shapes = records.Records(Path(SHAPES.value), "shapes", name)
    people = records.Records(Path(PEOPLE.value), "people", name)
    with records.Writer(Path(OUT.value), records.Manifest("turns", name)) as writer:
        for split in ("validation", "train"):
            for make, source in ((pairs, people), (singles, shapes)):
                works = make(turner, source, split) if split in source.manifest.counts else ()
                for example in threads.in_order(operator.call, works, os.cpu_count() or 1):
                    writer.add(split, example.result())
    print(f"{OUT.value}: {writer.manifest.counts}")


if __name__ == "__main__":
    commands.run(main)
