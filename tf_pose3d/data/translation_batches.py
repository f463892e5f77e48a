"""Batches for the paper's 3DA-GAN and its 2D baselines: faces without and with one attribute."""

import keras
import numpy as np
import tensorflow as tf

from tf_pose3d import attributes
from tf_pose3d.data import faces
from tf_pose3d.data.records import Records
from tf_pose3d.editing import completion, translation
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import pose
from tf_pose3d.geometry.layout import Layout

_NEAR_FRONTAL = 30.0


def _coded(records: Records, split: str) -> tf.data.Dataset:
    """Gives each record its five-bit code, with NaN for a label that the records lack."""
    names, columns = records.manifest.attributes, []
    for name, label in attributes.PAPER_CODE.items():
        columns.append(next((names.index(n) for n in (label, name) if n in names), len(names)))
    if min(columns) == len(names):
        raise InputError(f"{records.folder}: has no label for {', '.join(attributes.PAPER_CODE)}")
    return records.read(split).map(
        lambda row: {**row, "code": tf.gather(tf.concat([row["labels"], [np.nan]], 0), columns)}
    )


def _packed(picture: tf.Tensor) -> tf.Tensor:
    picture = tf.image.convert_image_dtype(picture, tf.uint8, saturate=True)
    return tf.io.encode_jpeg(picture, quality=95, chroma_downsampling=False)


def textures(
    records: Records, split: str, layout: Layout, completer: keras.Model, size: int
) -> tf.data.Dataset:
    """Near-frontal faces as completed UV textures, with their frontal shapes."""

    def example(row: faces.Face) -> faces.Face:
        (texture, seen), points = faces.decode(row), row["points"]
        texture = completion.complete(
            completer, texture[None], seen[None], layout.mesh(points[None])
        )
        return {
            "picture": _packed(completion.shrink(texture, size)[0]),
            "shape": pose.fit(points, layout.reference).undo(points),
            "code": row["code"],
        }

    frontal = _coded(records, split).filter(lambda row: faces.within(row, _NEAR_FRONTAL))
    return frontal.map(example, tf.data.AUTOTUNE)


def photos(
    records: Records, split: str, layout: Layout, turned: bool, size: int
) -> tf.data.Dataset:
    """Crops of real photos, the paper's "real"; with `turned` ones among them, its "real-a"."""

    def example(row: faces.Face) -> faces.Face:
        crop = translation.square(row["points"], layout)
        picture = crop.cut(tf.io.decode_jpeg(row["photo"], 3), size)
        return {"picture": _packed(picture), "code": row["code"]}

    rows = _coded(records, split).filter(lambda row: (row["group"] == "photo") | turned)
    # Turned photos are stored last, and only the first examples are kept.
    return rows.shuffle(records.manifest.counts[split], seed=0).map(example, tf.data.AUTOTUNE)


class TranslationBatches:
    """Holds examples in memory as JPEGs. `trained` names the attributes to draw targets from."""

    def __init__(
        self, columns: faces.Face | None, trained: list[str], layout: Layout, size: int
    ) -> None:
        if columns is None:
            raise InputError("the records hold no near-frontal face")
        self._columns, self._layout, self._size = columns, layout, size
        self._bits = [list(attributes.PAPER_CODE).index(name) for name in trained]
        self._side = int(tf.io.extract_jpeg_shape(columns["picture"][0])[0])
        self._rows = {}
        for value, word in ((1, "with"), (0, "without")):
            rows = [np.flatnonzero(columns["code"][:, bit] == value) for bit in self._bits]
            if empty := [name for name, row in zip(trained, rows, strict=True) if not len(row)]:
                raise InputError(f"the records hold no face {word} {', '.join(empty)}")
            counts = np.array(list(map(len, rows)))
            self._rows[word] = np.concatenate(rows), np.cumsum(counts) - counts, counts

    def __call__(self, seed: tf.Tensor) -> dict[str, faces.Face]:
        """Returns a one-hot `bit`, faces `without` and `with` it, and a uniform `mix`."""
        seeds, size = tf.random.experimental.stateless_split(seed, 4), [self._size]
        which = tf.random.stateless_uniform(size, seeds[0], 0, len(self._bits), tf.int32)
        return {
            "bit": tf.one_hot(tf.gather(self._bits, which), len(attributes.PAPER_CODE)),
            "without": self._draw("without", which, seeds[1]),
            "with": self._draw("with", which, seeds[2]),
            "mix": tf.random.stateless_uniform([*size, 1, 1, 1], seeds[3]),
        }

    def _draw(self, side: str, which: tf.Tensor, seed: tf.Tensor) -> faces.Face:
        rows, starts, counts = self._rows[side]
        draws = tf.random.stateless_uniform([self._size], seed, 0, 2**62, tf.int64)
        rows = tf.gather(rows, tf.gather(starts, which) + draws % tf.gather(counts, which))
        drawn = {name: tf.gather(column, rows) for name, column in self._columns.items()}
        pictures = tf.map_fn(tf.io.decode_jpeg, drawn["picture"], fn_output_signature=tf.uint8)
        pictures = tf.ensure_shape(pictures, [self._size, self._side, self._side, 3])
        face = {
            "picture": tf.cast(pictures, tf.float32) / 127.5 - 1,
            "code": tf.cast(drawn["code"] == 1, tf.float32),
        }
        if "shape" in drawn:
            mesh = self._layout.mesh(drawn["shape"])
            face["position"] = completion.relative_position(mesh, self._side)
        return face
