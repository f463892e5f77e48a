"""3DA-GAN's batches: one attribute's window of completed textures, with and without it."""

import keras
import numpy as np
import tensorflow as tf

from tf_pose3d.data import draws, faces
from tf_pose3d.data.records import Records
from tf_pose3d.editing import completion
from tf_pose3d.editing.window import FAR_SIDE_YAW, MAX_YAW, Window
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import pose
from tf_pose3d.networks.attribute_generator import STYLE_SIZE

# Faces without the attribute are drawn to match those with it in these labels, where the records
# have them. Otherwise the discriminator learns sex and age instead of the attribute.
_MATCHED = ("male", "young")
_UNMATCHED_SHARE = 0.2  # so that lipstick also works on men, and stubble on women
_SHAPES = 2000


class AttributeBatches:
    def __init__(
        self,
        records: Records,
        split: str,
        window: Window,
        completer: keras.Model,
        limit: int,
        size: int,
    ) -> None:
        self._window, self._completer, self._size = window, completer, size
        attribute, names = window.attribute, records.manifest.attributes
        column = next(
            (names.index(n) for n in (attribute.name, *attribute.aliases) if n in names), -1
        )
        if column < 0:
            raise InputError(f"{records.folder}: has no label for {attribute.name}, only {names}")
        usable = records.read(split).filter(lambda record: faces.within(record, MAX_YAW))
        labels = faces.hold(usable.map(lambda r: {"labels": r["labels"]}), 2**24)
        table = np.zeros((0, len(names))) if labels is None else labels["labels"].numpy()
        for value, word in ((1, "with"), (0, "without")):
            if not (table[:, column] == value).any():
                raise InputError(f"{records.folder}: no {split} face {word} {attribute.name}")
        matched = table[:, [names.index(name) for name in _MATCHED if name in names]] == 1
        group = matched @ 2 ** np.arange(matched.shape[1])
        having, without = (np.flatnonzero(table[:, column] == value) for value in (1, 0))
        wanted, present = (np.bincount(group[x], minlength=4) / len(x) for x in (having, without))
        chances = (wanted[group[without]] / present[group[without]]) * (1 - _UNMATCHED_SHARE)
        chances += _UNMATCHED_SHARE
        drawn = np.random.default_rng(0).choice(without, limit, p=chances / chances.sum())
        times_drawn = [np.bincount(rows, minlength=len(table)) for rows in (drawn, having[:limit])]
        self.sides = [self._load(usable, times) for times in times_drawn]

    def _load(self, usable: tf.data.Dataset, times: np.ndarray) -> faces.Face:
        counted = tf.data.Dataset.zip(usable, tf.data.Dataset.from_tensor_slices(times))
        cuts = (
            counted.filter(lambda _, times: times > 0).map(self._cuts, tf.data.AUTOTUNE).unbatch()
        )
        columns = faces.hold(cuts, 2 * len(times))
        assert columns is not None
        rows = tf.repeat(tf.range(len(columns["times"])), columns.pop("times"))
        return {**columns, "rows": rows}

    def _cuts(self, record: faces.Face, times: tf.Tensor) -> faces.Face:
        window, points, yaw = self._window, record["points"], record["angles"][0]
        texture, visibility = faces.decode(record)
        mesh = window.layout.mesh(points)
        texture = completion.complete(self._completer, texture[None], visibility[None], mesh[None])
        cuts = window.cut(texture[0], yaw)
        cuts["texture"] = tf.image.convert_image_dtype(cuts["texture"], tf.uint8, saturate=True)
        sides = window.sides(yaw)
        shape = pose.fit(points, window.layout.reference).undo(points)
        cuts["shape"] = tf.stack([shape] * len(sides))
        cuts["times"] = tf.stack([times] * len(sides))
        usable = (sides >= -FAR_SIDE_YAW) | (not window.attribute.mirrored)
        return {name: tf.boolean_mask(value, usable) for name, value in cuts.items()}

    def keep_plainest(self, share: float) -> None:
        """Drops the examples with the attribute that differ least from the faces without it."""

        def looks(side: faces.Face) -> np.ndarray:
            skin = side["colours"].numpy()[:, None, None, 0] + 0.05
            ratios = np.log((side["texture"].numpy()[:, ::2, ::2] / np.float32(255) + 0.05) / skin)
            return (ratios * self._window.mask[::2, ::2]).reshape(len(skin), -1)

        without, having = map(looks, self.sides)
        plainness = having @ (having.mean(axis=0) - without.mean(axis=0))
        self.sides[1]["rows"] = np.flatnonzero(plainness >= np.quantile(plainness, 1 - share))

    def shapes(self) -> list[np.ndarray]:
        """Returns frontal shapes without and with the attribute, each with its mirror image."""
        drawn = [tf.gather(side["shape"], side["rows"][:_SHAPES]).numpy() for side in self.sides]
        return [np.concatenate([shapes, self._window.layout.flip(shapes)]) for shapes in drawn]

    def __call__(self, seed: tf.Tensor) -> dict[str, faces.Face]:
        """Returns the generator's inputs for faces `without` and `with` the attribute.

        With them come `noise` for styles, and one `shift` of the discriminator's view for all.
        """
        seeds = tf.random.experimental.stateless_split(seed, 4)
        shift = tf.random.stateless_uniform(
            [1, 2], seeds[3], -draws.SHIFT, draws.SHIFT + 1, tf.int32
        )
        return {
            "without": self._draw(self.sides[0], seeds[0]),
            "with": self._draw(self.sides[1], seeds[1]),
            "noise": tf.random.stateless_normal([self._size, STYLE_SIZE], seeds[2]),
            "shift": tf.tile(shift, [self._size, 1]),
        }

    def _draw(self, side: faces.Face, seed: tf.Tensor) -> faces.Face:
        size, seeds = self._size, tf.random.experimental.stateless_split(seed, 3)
        rows = faces.pick({"rows": side["rows"]}, size, seeds[0])["rows"]
        cuts = {name: tf.gather(side[name], rows) for name in draws.WINDOW}
        noise = tf.random.stateless_normal([size, draws.WINDOW_NOISE], seeds[1])
        return draws.windows(cuts, noise, self._window.attribute.mirrored)
