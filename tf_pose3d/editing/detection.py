"""Proposes face boxes with MTCNN (Zhang et al., 2016), run as one graph.

The three networks and their weights come from the mtcnn package. Thresholds are low, to keep
profiles: the shape network has the last word on what is a face.
"""

import importlib.resources
import io

import joblib
import keras
import lz4.frame
import tensorflow as tf
from mtcnn.network.onet import ONet
from mtcnn.network.pnet import PNet
from mtcnn.network.rnet import RNet

from tf_pose3d.geometry import sampling

_WINDOW, _STRIDE = 12.0, 2.0  # of the proposal network
_PYRAMID_STEP = 0.709
_PAD = 3  # around each level, for faces that fill the frame or leave it
_THRESHOLDS = (0.6, 0.3, 0.3)
_MAX_PROPOSALS = 1000


def _load(network: keras.Model, name: str) -> keras.Model:
    network.build()
    # mtcnn's own loader looks in the working directory first, and prints errors.
    path = importlib.resources.files("mtcnn") / "assets" / "weights" / f"{name}.lz4"
    network.set_weights(joblib.load(io.BytesIO(lz4.frame.decompress(path.read_bytes()))))
    return network


def _pixels(extent: tf.Tensor) -> tf.Tensor:
    return tf.reverse(tf.cast(tf.math.ceil(extent), tf.int32), [0])


def _rounded_up(count: tf.Tensor, step: int) -> tf.Tensor:
    """oneDNN compiles a convolution for each new shape, so the networks are shown only a few."""
    return -(-count // step) * step


def _moved(boxes: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
    return boxes + offsets * tf.tile(boxes[:, 2:] - boxes[:, :2], [1, 2])


def _best(boxes: tf.Tensor, scores: tf.Tensor, overlap: float, threshold: float) -> tf.Tensor:
    """Returns the boxes that suppression leaves, with their scores as a fifth column."""
    kept = tf.image.non_max_suppression(boxes, scores, _MAX_PROPOSALS, overlap, threshold)
    return tf.gather(tf.concat([boxes, scores[:, None]], axis=1), kept)


class Detector(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self.propose = _load(PNet(), "pnet")
        self.refine = _load(RNet(), "rnet")
        self.confirm = _load(ONet(), "onet")

    def __call__(self, picture: tf.Tensor, smallest: tf.Tensor) -> tf.Tensor:
        """Returns [N, 5] boxes (x0, y0, x1, y1, score), best first, in a float [H, W, 3] picture.

        Its values run to 255, and `smallest` is the side of the smallest face to look for.
        """
        picture = (picture - 127.5) / 128
        boxes = self._proposals(picture, smallest)
        boxes = self._stage(self.refine, picture, boxes, 24, 0.6, _THRESHOLDS[1])
        return self._stage(self.confirm, picture, boxes, 48, 0.35, _THRESHOLDS[2])

    def _proposals(self, picture: tf.Tensor, smallest: tf.Tensor) -> tf.Tensor:
        extent = sampling.extent(picture)
        found, zoom = tf.zeros([0, 5]), _WINDOW / smallest
        level = tf.image.resize(picture, _pixels(extent * zoom), antialias=True)
        while tf.reduce_min(extent) * zoom >= _WINDOW - 2 * _PAD:
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[
                    (found, tf.TensorShape([None, 5])),
                    (level, tf.TensorShape([None, None, 3])),
                ]
            )
            size, pixels = tf.math.ceil(extent * zoom), _pixels(extent * zoom)
            level = tf.image.resize(level, pixels)
            padded = _rounded_up(pixels + 2 * _PAD, 16)
            padded = tf.image.pad_to_bounding_box(level, _PAD, _PAD, padded[0], padded[1])
            offsets, scores = self.propose(padded[None])
            rows, columns = tf.unstack((pixels + 2 * _PAD - 9) // 2)
            cells = tf.where(scores[0, :rows, :columns, 1] > _THRESHOLDS[0])
            corner = tf.cast(cells[:, ::-1], tf.float32) * _STRIDE - _PAD
            boxes = tf.concat([corner, corner + _WINDOW], axis=1) * tf.tile(extent / size, [2])
            boxes = _moved(boxes, tf.gather_nd(offsets[0], cells))
            scored = tf.concat([boxes, tf.gather_nd(scores[0, ..., 1:], cells)], axis=1)
            found, zoom = tf.concat([found, scored], axis=0), zoom * _PYRAMID_STEP
        return _best(found[:, :4], found[:, 4], 0.55, 0.0)

    def _stage(
        self,
        network: keras.Model,
        picture: tf.Tensor,
        boxes: tf.Tensor,
        size: int,
        overlap: float,
        threshold: float,
    ) -> tf.Tensor:
        if tf.size(boxes) > 0:
            centres = (boxes[:, :2] + boxes[:, 2:4]) / 2
            halves = tf.reduce_max(boxes[:, 2:4] - boxes[:, :2], axis=1, keepdims=True) / 2
            squares = tf.concat([centres - halves, centres + halves], axis=1)
            corners = tf.gather(
                squares / tf.tile(sampling.extent(picture), [2]), [1, 0, 3, 2], axis=1
            )
            count = tf.shape(boxes)[0]
            corners = tf.pad(corners, [[0, _rounded_up(count, 4) - count], [0, 0]])
            first = tf.zeros(tf.shape(corners)[:1], tf.int32)
            outputs = network(tf.image.crop_and_resize(picture[None], corners, first, (size, size)))
            offsets, scores = outputs[0][:count], outputs[-1][:count, 1]
            boxes = _best(_moved(squares, offsets), scores, overlap, threshold)
        return boxes
