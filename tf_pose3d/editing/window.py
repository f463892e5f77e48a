"""The part of the UV map that one attribute's networks see, cut out and put back."""

import functools
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tf_pose3d.attributes import Attribute
from tf_pose3d.geometry import regions
from tf_pose3d.geometry.layout import MAP_SIZE, Layout
from tf_pose3d.networks import attribute_generator, discriminator

# The yaws that the networks train on; larger ones are given to them as the nearest of these. A
# mirrored window that faces away by more than the first is mostly TC-GAN's work.
FAR_SIDE_YAW, MAX_YAW = 12.0, 40.0
VIEW_UNIT = 20.0  # degrees
_SHADING, _SMOOTHING = 0.35, 0.7  # how much of the folds is drawn, and how much taken away
_SEAM = 8  # texels either side of the midline over which two halves fade into each other


class Window:
    def __init__(self, attribute: Attribute, layout: Layout) -> None:
        self.attribute, self.layout = attribute, layout
        spared = regions.mask(layout, attribute.spared) if attribute.spared else 0
        self.region = regions.mask(layout, attribute.region) * (1 - spared)
        self.judged = self._crop(layout.validity[None] * (1 - spared))[0].numpy()
        painted = regions.mask(layout, attribute.painted) if attribute.painted else self.region
        self.mask, self.painted = self._crop(np.stack([self.region, painted])).numpy()

    def gain(self, adding: bool) -> np.ndarray:
        """Returns [256, 256, 1]: how much of a generator's edit reaches the photo."""
        attribute, gain = self.attribute, np.ones_like(self.region)
        if attribute.kept:
            gain *= 1 - regions.mask(self.layout, attribute.kept)
        # Folds drawn in full look harsh, since they miss the person's own.
        if attribute.painted and adding:
            gain *= _SHADING + (1 - _SHADING) * regions.mask(self.layout, attribute.painted)
        elif attribute.moves_shape:
            gain *= _SMOOTHING + (1 - _SMOOTHING) * regions.mask(self.layout, "teeth")
        return gain

    def part_of(self, region: str) -> tf.Tensor:
        """Returns a named region as the networks see it."""
        return self._crop(regions.mask(self.layout, region))

    def builders(self) -> dict[str, Callable[..., keras.Model]]:
        """Returns what builds G_a, its inverse and their discriminator, by their files' names."""
        name = self.attribute.name
        generator = functools.partial(attribute_generator.build, self.mask, self.painted)
        return {
            f"{name}.add": functools.partial(generator, **self.attribute.adding),
            f"{name}.remove": generator,
            f"{name}.discriminator": functools.partial(discriminator.build, self.attribute.size, 4),
        }

    def _part(self, maps: tf.Tensor) -> tf.Tensor:
        top, left, bottom, right = self.attribute.window
        return maps[..., top:bottom, left:right, :]

    def _crop(self, maps: tf.Tensor) -> tf.Tensor:
        return tf.image.resize(self._part(maps), self.attribute.size, antialias=True)

    def sides(self, yaw: tf.Tensor) -> tf.Tensor:
        """Returns, for each cut of a face, by how many degrees it is turned toward the camera."""
        return tf.stack([yaw, -yaw] if self.attribute.mirrored else [yaw])

    def cut(self, texture: tf.Tensor, yaw: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the generator's inputs for a [256, 256, 3] texture: a batch of one or two."""
        mirrored = self.attribute.mirrored
        maps = [texture, tf.reverse(texture, [1])] if mirrored else [texture]
        cheeks = regions.mask(self.layout, "cheeks").copy()
        if mirrored:  # Light often differs from side to side.
            cheeks[:, MAP_SIZE // 2 :] = 0
        skins = [regions.mean_colour(each, cheeks) for each in maps]
        hairs = list(map(self._hair, maps, skins)) if self.attribute.adding.get("hair") else skins
        view = tf.clip_by_value(self.sides(yaw), -FAR_SIDE_YAW if mirrored else -MAX_YAW, MAX_YAW)
        return {
            "texture": tf.stack(list(map(self._crop, maps))),
            "colours": tf.stack([skins, hairs], axis=1),
            "view": view[:, None] / VIEW_UNIT,
        }

    def _hair(self, texture: tf.Tensor, skin: tf.Tensor) -> tf.Tensor:
        # Under a high hairline much of the crown is skin, so what is darker than skin counts most.
        darker = 1 - tf.reduce_mean(texture, -1, True) / (tf.reduce_mean(skin) + 0.02)
        weights = tf.clip_by_value(darker, 0.0, 0.6) ** 3 + 0.002
        return regions.mean_colour(texture, regions.mask(self.layout, "hair") * weights)

    def paste(self, changes: tf.Tensor) -> tf.Tensor:
        """Returns the [256, 256, C] map of a batch like `cut`'s; exactly 0 outside the region."""
        top, left, bottom, right = self.attribute.window
        changes = tf.image.resize(changes, (bottom - top, right - left), "bicubic")
        shares = (self.region > 0)[None].repeat(changes.shape[-1], axis=-1).astype(np.float32)
        if self.attribute.mirrored:
            from_midline = np.arange(MAP_SIZE, dtype=np.float32)[:, None] + 0.5 - MAP_SIZE / 2
            shares = np.concatenate([shares, shares[:, :, ::-1]])
            shares *= np.clip(0.5 - from_midline / (2 * _SEAM), 0, 1)
        margins = (top, MAP_SIZE - bottom), (left, MAP_SIZE - right), (0, 0)
        near, *far = (tf.pad(part, margins) for part in tf.unstack(changes * self._part(shares)))
        return near + tf.reverse(far[0], [1]) if far else near
