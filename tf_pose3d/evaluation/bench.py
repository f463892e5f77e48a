"""What the protocols share: the editor, the judge, faces with their fits, and a result's form."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_pose3d import attributes, photos
from tf_pose3d.editing.edits import Edit
from tf_pose3d.editing.finding import boxes_of
from tf_pose3d.editing.translation import Translator, square
from tf_pose3d.editor import Editor
from tf_pose3d.errors import InputError
from tf_pose3d.evaluation.baseline import Baseline
from tf_pose3d.evaluation.inception import Inception
from tf_pose3d.evaluation.recognisers import Recogniser
from tf_pose3d.geometry import landmarks, regions

TILE = 160
SHEET_COLUMNS = 8

Row = dict[str, Any]


@dataclasses.dataclass
class Table:
    title: str
    method: str
    rows: list[Row]
    sheet: list[list[np.ndarray]] = dataclasses.field(default_factory=list)  # rows of tiles


class Subject(NamedTuple):
    """A photo, and the fit of the face that it is of."""

    rgb: np.ndarray
    points: tf.Tensor

    @property
    def marks(self) -> np.ndarray:
        return np.asarray(self.points)[list(landmarks.IBUG_68), :2]


def percent(cases: Any) -> float | None:
    return 100 * float(np.mean(cases)) if np.size(cases) else None


def progress[T](items: Iterable[T], name: str) -> Iterable[T]:
    return tqdm(items, name, leave=False, mininterval=1)


@dataclasses.dataclass
class Bench:
    editor: Editor
    data: Path
    split: str
    limit: int  # the most faces that one figure is measured on
    inception_source: str
    recogniser: Recogniser | None = None
    teacher: Path | None = None
    baseline: Baseline | None = None
    only: str | None = None  # the one attribute to measure

    def __post_init__(self) -> None:
        self.layout = self.editor.pipeline.layout
        self._tile = tf.function(
            self._cut, [tf.TensorSpec([None, None, 3], tf.uint8), tf.TensorSpec([None, 3])]
        )

    @functools.cached_property
    def inception(self) -> Inception:
        return Inception(self.inception_source)

    def find(self, rgb: np.ndarray, near: Sequence[float] | None = None) -> Subject | None:
        """Returns the face that is nearest a point, by default the photo's middle."""
        faces = self.editor.stages.find(rgb)
        if not len(faces):
            return None
        middles = boxes_of(faces).numpy().reshape(-1, 2, 2).mean(axis=1)
        wanted = np.divide(rgb.shape[1::-1], 2) if near is None else near
        return Subject(rgb, faces[int(np.linalg.norm(middles - wanted, axis=1).argmin())])

    @staticmethod
    def read(path: Path, margin: float = 0.0) -> np.ndarray:
        """Reads a photo, with a black margin that is a share of its longer side."""
        try:
            rgb = photos.read(path).rgb
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        pad = round(margin * max(rgb.shape))
        return np.pad(rgb, [(pad, pad), (pad, pad), (0, 0)])

    def angles(self, face: Subject) -> np.ndarray:
        return self.editor.stages.frontal(face.points, [np.nan] * 3)[1]

    def edit(self, face: Subject, **edit: Any) -> np.ndarray:
        """Edits the one face, as `Editor.edit` would."""
        return self.editor.run_on(face.rgb, face.points[None], self.editor.make_request(**edit))

    def frontalised(self, face: Subject, method: str) -> Subject | None:
        """Turns a face to the front, and finds it again, as a recogniser's detector would."""
        rgb = self.edit(face, yaw=0, method=method)
        if method == "capg":
            return self.find(np.pad(rgb, [(32, 32), (32, 32), (0, 0)]))
        return self.find(rgb, face.marks.mean(axis=0).tolist())

    @property
    def translator(self) -> Translator | None:
        """The paper-size model or baseline under test, if it is one of those."""
        return self.baseline.translator if self.baseline else self.editor.pipeline.translator

    @property
    def attributes(self) -> list[str]:
        """Those of the paper's five that the model under test was trained to add."""
        trained = list(self.translator.attributes if self.translator else attributes.PAPER_CODE)
        if self.only and self.only not in trained:
            raise InputError(f"this model adds {', '.join(trained)}, not {self.only}")
        return [self.only] if self.only else trained

    def add(self, face: Subject, name: str) -> Subject:
        rgb = self.baseline.add(*face, name) if self.baseline else self.edit(face, add=name)
        return face._replace(rgb=rgb)

    def pasted(self, face: Subject, donor: Subject, region: str) -> Subject:
        """Gives a face a region of another's texture, in its own skin's colour. No GAN edits it."""
        stages, mask = self.editor.stages, regions.mask(self.layout, region).repeat(3, axis=-1)
        own, other = (stages.texture(*each).texture for each in (face, donor))
        skins = regions.mean_colour(
            np.stack([own, other]), regions.mask(self.layout, "cheeks")[None]
        )
        paint = mask * np.minimum(other * (skins[0] + 0.02) / (skins[1] + 0.02), 1)
        edit = Edit.none()._replace(keep=1 - mask, paint=paint)
        return face._replace(rgb=stages.lay(face.rgb, stages.in_place(*face, edit)))

    def judge(self, face: Subject) -> dict[str, bool]:
        return {name: float(p) > 0.5 for name, p in self.editor.judge(*face).items()}

    def tile(self, face: Subject) -> np.ndarray:
        """Returns the upright square around a face that sheets show and Inception sees."""
        return self._tile(*face).numpy()

    def _cut(self, rgb: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
        tile = square(points, self.layout).cut(rgb, TILE)
        return tf.image.convert_image_dtype(tile, tf.uint8, saturate=True)
