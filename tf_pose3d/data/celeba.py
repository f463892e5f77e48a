"""CelebA (Liu, Luo, Wang and Tang, 2015) in its makers' layout, or in that of its CSV copies."""

import math
import re
from pathlib import Path

import tensorflow as tf

from tf_pose3d.errors import InputError
from tf_pose3d.geometry import expression, regions
from tf_pose3d.geometry.layout import Layout

PHOTOS = "img_align_celeba"
NEEDED_LABELS = (
    "5_o_clock_shadow", "bald", "bangs", "blurry", "eyeglasses", "no_beard", "smiling",
    "wearing_hat", "wearing_lipstick",
)  # fmt: skip
WIDTH = 178
FACE_BOX = (40.0, 78.0, 138.0, 190.0)  # Every photo is aligned, so none needs the detector.
NOTE = (
    "sunglasses, glasses, lipstick, stubble, smile and bangs are model-labelled: derived from "
    "CelebA's own labels and from measures of the UV map. The other labels are CelebA's."
)

_SPLITS = ("train", "validation", "test")


def _listed(root: Path, folder: str, stem: str) -> Path:
    paths = [root / place / f"{stem}.{kind}" for place in ("", folder) for kind in ("txt", "csv")]
    return next(filter(Path.is_file, paths), paths[0])


def _rows(path: Path) -> list[list[str]]:
    rows = [re.findall(r"[\w.-]+", line) for line in path.read_text("utf-8-sig").splitlines()]
    return [row for row in rows if row and row[0].casefold() != "image_id"]


def label_file(root: Path) -> Path:
    return _listed(root, "Anno", "list_attr_celeba")


def splits(root: Path) -> dict[str, str]:
    """Returns each photo's official split, by its path under `root`."""
    places = (f"{PHOTOS}/{PHOTOS}", f"Img/{PHOTOS}")
    photos = next((place for place in places if (root / place).is_dir()), PHOTOS)
    path = _listed(root, "Eval", "list_eval_partition")
    try:
        return {f"{photos}/{name}": _SPLITS[int(split)] for name, split in _rows(path)}
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: not CelebA's list of splits ({error})") from error


def identities(root: Path) -> dict[str, str]:
    """Returns the person in each photo, by the photo's file name."""
    return {row[0]: row[-1] for row in _rows(_listed(root, "Anno", "identity_CelebA"))}


def clear_cases(
    labels: dict[str, tf.Tensor], texture: tf.Tensor, shape: tf.Tensor, layout: Layout
) -> dict[str, tf.Tensor]:
    """Derives our attributes' labels from CelebA's, a texture and its frontal shape.

    A face is 1 or 0 only if it is a clear case, and NaN otherwise: CelebA has one label for glasses
    and sunglasses, and calls most bare-looking lips lipstick.
    """

    def colour(weights: tf.Tensor) -> tf.Tensor:
        return regions.mean_colour(texture, weights) + 0.02

    def case(having: tf.Tensor, without: tf.Tensor) -> tf.Tensor:
        clear = (having | without) & ~has["blurry"]
        return tf.where(clear, tf.cast(having, tf.float32), math.nan)

    has = {name: value > 0 for name, value in labels.items()}
    cheeks = colour(regions.mask(layout, "cheeks"))
    clarity = tf.reduce_mean(colour(regions.mask(layout, "lenses"))) / tf.reduce_mean(cheeks)
    # Between the lips lie teeth or, when they are closed, more lip: that part counts half.
    lips = colour(regions.mask(layout, "mouth") * (1 - regions.mask(layout, "teeth") / 2)) / cheeks
    redness = tf.math.log(lips[0] / lips[1])
    worn, shadow = has["eyeglasses"], has["5_o_clock_shadow"]
    hair_shows = ~(has["wearing_hat"] | has["bald"])
    return {
        "sunglasses": case(worn & (clarity < 0.48), ~worn | (clarity > 0.75)),
        "glasses": case(worn & (clarity > 0.6), ~worn),
        "lipstick": case(
            has["wearing_lipstick"] & (redness > 0.33), ~has["wearing_lipstick"] & (redness < 0.25)
        ),
        "stubble": case(shadow & ~has["no_beard"], ~shadow & has["no_beard"]),
        "smile": case(has["smiling"] & expression.shows_teeth(shape), ~has["smiling"]),
        "bangs": case(has["bangs"] & hair_shows, ~has["bangs"] & hair_shows),
    }
