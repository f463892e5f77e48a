"""Finds the faces in a photo: the detector proposes, and the shape network fits and confirms."""

import math

import tensorflow as tf

from tf_pose3d.editing.detection import Detector
from tf_pose3d.editing.fitting import Fitter
from tf_pose3d.geometry import landmarks, pose, sampling
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.store import Store

MAX_FACES = 100
PHOTO = tf.TensorSpec([None, None, 3], tf.uint8)
POINTS = tf.TensorSpec([landmarks.POINTS, 3])

SMALLEST_FACE = 28.0  # in pixels of the picture that the detector sees
# Searches, tried in turn until one finds a face: (the longest side to shrink the photo to, a tilt).
_SEARCHES = ((1280.0, 0.0), (640.0, math.pi / 4), (640.0, -math.pi / 4), (4096.0, 0.0))
_PASSES = 3
_SKULL = 0.7  # eye distances from the middle of a head, within which it hides what is behind it
# Fitting seeks out whatever is most like a face, so patterns reach logits of 5, against 8 for real
# profiles. The shape network must be that sure unless the detector is sure too.
_SURE_LOGIT, _SURE_SCORE = 6.0, 0.98


def boxes_of(points: tf.Tensor) -> tf.Tensor:
    """Returns the [..., 4] boxes (x0, y0, x1, y1) around [..., 468, 3] points."""
    xy = points[..., :2]
    return tf.concat([tf.reduce_min(xy, axis=-2), tf.reduce_max(xy, axis=-2)], axis=-1)


def _areas(boxes: tf.Tensor) -> tf.Tensor:
    return tf.reduce_prod(tf.maximum(boxes[..., 2:] - boxes[..., :2], 0.0), axis=-1)


def _inside_another(boxes: tf.Tensor) -> tf.Tensor:
    """Says which of [N, 4] boxes lie within a larger one, as an eye or a lens taken for a face."""
    a, b, areas = boxes[:, None], boxes[None], _areas(boxes)
    shared = tf.concat([tf.maximum(a, b)[..., :2], tf.minimum(a, b)[..., 2:]], axis=-1)
    return tf.reduce_any((_areas(shared) > 0.75 * areas[:, None]) & (areas > areas[:, None]), 1)


def _on_another(heads: pose.Pose) -> tf.Tensor:
    """Says which of N heads are small and on a larger one's skull, as an ear taken for a face."""
    apart = tf.norm(heads.origin[:, None, :2] - heads.origin[None, :, :2], axis=-1)
    return tf.reduce_any(
        (apart < _SKULL * heads.scale) & (2 * heads.scale[:, None] < heads.scale), 1
    )


class Finder(tf.Module):
    def __init__(self, weights: Store) -> None:
        super().__init__()
        self.detector, self.fitter = Detector(), Fitter(weights)

    @tf.function(input_signature=[PHOTO])
    def __call__(self, photo: tf.Tensor) -> tf.Tensor:
        """Returns the [N, 468, 3] points of each face, the largest first."""
        points, searches = tf.zeros([0, landmarks.POINTS, 3]), tf.constant(_SEARCHES)
        first = searches[0, 0]
        for search in searches:
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[(points, tf.TensorShape([None, landmarks.POINTS, 3]))]
            )
            # The last search would only repeat the first on a photo that the first did not shrink.
            repeats = search[0] > first and tf.reduce_max(sampling.extent(photo)) <= first
            if tf.size(points) == 0 and not repeats:
                points = self._search(photo, search[0], search[1])
        areas = _areas(boxes_of(points))
        return tf.gather(points, tf.argsort(areas, direction="DESCENDING", stable=True))

    def follow(self, photo: tf.Tensor, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Fits a face near where it was a frame ago. Also says whether it is still there."""
        crop = Crop.around_head(pose.fit(points, self.fitter.layout.reference))
        found, logit = self.fitter(photo, crop, 2)
        return found, logit > 0

    def _search(self, photo: tf.Tensor, longest: tf.Tensor, tilt: tf.Tensor) -> tf.Tensor:
        extent = sampling.extent(photo)
        if tilt == 0:
            zoom = tf.minimum(longest / tf.reduce_max(extent), 1.0)
            size = tf.cast(tf.math.ceil(extent * zoom), tf.int32)
            # This aliases, as the detector's own crops do. Its pyramid starts with a filter.
            picture = tf.image.resize(photo, size[::-1])
        else:
            side = tf.minimum(tf.math.ceil(tf.norm(extent)), longest)
            zoom = side / tf.norm(extent)
            picture = (
                Crop(extent / 2, side / zoom / 2, tilt).cut(photo, tf.cast(side, "int32")) * 255
            )
        boxes = self.detector(picture, tf.constant(SMALLEST_FACE))[: 2 * MAX_FACES]
        seen = Crop.around_box(boxes[:, :4] - tf.tile(sampling.extent(picture) / 2, [2]), tilt)
        centres = Crop(extent / 2, 1 / zoom, tilt).to_photo(tf.pad(seen.centre, [[0, 0], [0, 1]]))
        points, confidence = tf.map_fn(
            lambda guess: self.fitter(photo, Crop(guess[0], guess[1], tilt), _PASSES),
            (centres[:, :2], seen.radius / zoom),
            fn_output_signature=(POINTS, tf.TensorSpec([])),
        )
        points = tf.reshape(points, [-1, landmarks.POINTS, 3])
        margin = confidence - tf.where(boxes[:, 4] > _SURE_SCORE, 0.0, _SURE_LOGIT)
        kept = tf.image.non_max_suppression(boxes_of(points), margin, 2 * MAX_FACES, 0.35, 0.0)
        points = tf.gather(points, kept)
        heads = pose.fit(points, self.fitter.layout.reference)
        return tf.boolean_mask(points, ~(_inside_another(boxes_of(points)) | _on_another(heads)))
