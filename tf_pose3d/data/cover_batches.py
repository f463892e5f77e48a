"""The cover network's batches: faces with other photos' hands, and made-up things, laid over."""

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d.data import crops, pictures
from tf_pose3d.data.records import Records
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import Layout
from tf_pose3d.networks.matte import SIZE

Layer = tuple[np.ndarray, np.ndarray]  # uint8 [S, S, 3] colours and their [S, S] mask

_REAL = 0.12  # the share of crops whose hand is the photo's own
_BARE = 0.4  # crops from `bare` for each of the others
_CHEEKS = [50, 280, 205, 425, 6]


def _thing(other: np.ndarray, random: np.random.Generator) -> Layer:
    """A ball on a stick that reaches in from below, like a microphone, or a card."""
    mask, tip = np.zeros((SIZE, SIZE), np.uint8), random.uniform((25, 65), (103, 115))
    angle, radius = random.normal(np.pi / 2, 0.6), int(random.integers(5, 20))
    ends = np.array([tip, tip + 120 * np.array([np.cos(angle), np.sin(angle)])], np.int32)
    cv2.polylines(mask, [ends], False, (255,), int(radius * random.uniform(0.5, 1.8)), cv2.LINE_AA)
    if random.random() < 0.75:
        cv2.circle(mask, ends[0].tolist(), radius, (255,), -1, cv2.LINE_AA)
    else:
        card = cv2.boxPoints((tip.tolist(), random.uniform(15, 50, 2).tolist(), np.degrees(angle)))
        cv2.fillConvexPoly(mask, card.astype(np.int32), (255,), cv2.LINE_AA)
    corner = cv2.resize(other[:40, :40], (SIZE, SIZE))
    plain = random.uniform(0, 1) ** 2 * 230 + random.normal(0, random.choice([4, 50]), 3)
    share = random.uniform(0.1, 1)
    return np.clip(share * corner + (1 - share) * plain, 0, 255).astype(np.uint8), mask


def _lock(hair: np.ndarray, random: np.random.Generator) -> Layer:
    """A lock of hair that falls from the crown to below the cheek."""
    steps = np.linspace(0, 1, 12)[:, None]
    bend, colour = random.normal(0, (25, 20)), np.median(hair.reshape(-1, 3), axis=0)
    path = (random.uniform(25, 103), -5) + steps * (bend[0], random.uniform(95, 140))
    path[:, :1] += bend[1] * np.sin(np.pi * steps)
    mask, shades = np.zeros((2, SIZE, SIZE), np.uint8)
    for offsets in random.normal(0, random.uniform(1, 5), (random.integers(8, 30), 2)):
        strand = (path + (offsets[0] + steps * offsets[1]) * (1, 0)).astype(np.int32)
        cv2.polylines(mask, [strand], False, (255,), 2, cv2.LINE_AA)
        cv2.polylines(shades, [strand], False, (int(random.integers(70, 150)),), 2)
    light = cv2.blur(np.where(shades, shades, 100).astype(np.float32), (2, 2))
    return np.clip(colour * light[..., None] / 110, 0, 255).astype(np.uint8), mask


class CoverBatches:
    """Holds one split of mattes of hands in memory. A batch depends on its seed alone.

    `bare` are records of people with nothing before their faces, of which side views count most:
    a cheek in profile looks much like a hand.
    """

    def __init__(
        self, records: Records, bare: list[Records], split: str, layout: Layout, size: int
    ) -> None:
        parts = [each.whole(each.or_train(split)) for each in (records, *bare)]
        self._photos, self._points = (
            np.concatenate([part[name].numpy() for part in parts]) for name in ("photo", "points")
        )
        self._mattes, self._size = parts[0]["matte"].numpy(), size
        heads = pose.fit(self._points, layout.reference)
        chances = 1 + (abs(heads.rotation[:, 2, 0].numpy().astype(float)) / 0.5) ** 5
        ends = np.cumsum([len(part["photo"]) for part in parts])[:-1]
        shares = [1.0] + [_BARE] * len(bare)
        each = zip(np.split(chances, ends), shares, strict=True)
        self._ladder = np.cumsum(np.concatenate([x / x.sum() * share for x, share in each]))
        self._crops = crops.table(Crop.around_head(heads))
        self._hands = np.flatnonzero([self._matte(row).any() for row in range(len(self._mattes))])
        if not len(self._hands):
            raise InputError(f"{records.folder}: its {split} mattes show no hand")

    def __call__(self, seed: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns a batch like `MatteBatches`'."""
        stack = tf.numpy_function(self._batch, [seed], tf.uint8, stateful=False)
        stack = tf.cast(tf.ensure_shape(stack, [self._size, SIZE, SIZE, 4]), tf.float32) / 255
        matte = stack[..., 3:]
        return {"crop": stack[..., :3], "matte": matte, "known": tf.ones_like(matte)}

    def _matte(self, row: int) -> np.ndarray:
        if row >= len(self._mattes):
            return np.zeros((1, 1), np.uint8)
        return pictures.decode(self._mattes[row], cv2.IMREAD_GRAYSCALE)

    def _skin(self, row: int, photo: np.ndarray) -> np.ndarray:
        x, y = np.clip(self._points[row, _CHEEKS, :2], 0, np.subtract(photo.shape[1::-1], 1)).T
        return np.median(photo[y.astype(int), x.astype(int)], axis=0) + 10

    def _batch(self, seed: np.ndarray) -> np.ndarray:
        random = np.random.default_rng(seed)
        return np.stack([self._example(random) for _ in range(self._size)])

    def _hand(self, skin: np.ndarray, random: np.random.Generator) -> Layer:
        row = int(random.choice(self._hands))
        photo, matte = pictures.decode(self._photos[row]), self._matte(row)
        radius = self._crops[row, 2] * np.exp(random.normal(-0.1, 0.2))
        into = crops.axes(radius, random.normal(0, 0.7), random.random() < 0.5)
        place = np.linalg.solve(into[:2, :2], random.normal((0, 0.35), (0.35, 0.4)))
        centre = np.argwhere(matte).mean(axis=0)[::-1] - place
        gain = skin / self._skin(row, photo) * np.exp(random.normal(0, 0.08))
        colours = cv2.transform(crops.cut(photo, centre, into, SIZE), np.diag(gain))
        return colours, crops.cut(matte, centre, into, SIZE, cv2.BORDER_CONSTANT)

    def _example(self, random: np.random.Generator) -> np.ndarray:
        real = random.random() < _REAL
        drawn = int(np.searchsorted(self._ladder, random.uniform(0, self._ladder[-1])))
        row = int(random.choice(self._hands)) if real else drawn
        photo, (x, y, radius, tilt) = pictures.decode(self._photos[row]), self._crops[row]
        centre = (x, y) + random.normal(0, 0.03, 2) * radius
        into = crops.axes(radius * np.exp(random.normal(0, 0.05)), tilt, random.random() < 0.5)
        crop, truth = (crops.cut(each, centre, into, SIZE) for each in (photo, self._matte(row)))
        kind = 1.0 if real else random.random()
        if kind < 0.7:
            if kind < 0.42:
                colours, mask = self._hand(self._skin(row, photo), random)
            elif kind < 0.58:
                colours, mask = _thing(pictures.decode(random.choice(self._photos)), random)
            else:
                colours, mask = _lock(crop[:8, 30:-30], random)
            # A soft edge and a shadow, or the network would learn to find cut edges.
            alpha = cv2.GaussianBlur(mask, (0, 0), random.uniform(0.6, 1.6)) / np.float32(255)
            shadow = np.roll(cv2.blur(alpha, (9, 9)), random.integers(-3, 4, 2), (0, 1))
            crop = (crop * (1 - random.uniform(0, 0.5) * shadow[..., None])).astype(np.uint8)
            crop, truth = cv2.blendLinear(colours, crop, alpha, 1 - alpha), np.maximum(truth, mask)
        return np.dstack([pictures.vary(crop, random), truth])
