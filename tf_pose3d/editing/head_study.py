"""What a turn needs to know of a head in its photo, whatever the angles."""

from typing import NamedTuple

import keras
import tensorflow as tf

from tf_pose3d.editing import completion
from tf_pose3d.editing.edits import Fitted
from tf_pose3d.geometry import erasure, head, landmarks, pose, regions, sampling, unwrap
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, Layout, upsample
from tf_pose3d.geometry.sampling import blurred, shrunk, smoothstep
from tf_pose3d.networks import matte as matte_network

_SIDE_LIGHT = 0.7  # Some of the difference between two cheeks is the view's, not the light's.


class Head(NamedTuple):
    """Colours run from 0 to 255. Values without a shape here are [68, 94, 1], at the vertices."""

    points: tf.Tensor  # [468, 3]
    vertices: tf.Tensor  # [68, 94, 3], in the reference's frame
    texture: tf.Tensor  # [256, 256, 3], the face's, completed
    quality: tf.Tensor  # how squarely the photo shows each vertex; 0 if not at all
    rim: tf.Tensor  # near 1 on the head's outline in the photo and along the jaw
    edge_on: tf.Tensor  # 1 on the features of a profile
    light: tf.Tensor  # [68, 94, 3]: the gain on a colour that is taken from the other side
    plain: tf.Tensor  # [68, 94, 3]: a smooth guess at what neither side shows
    hair: tf.Tensor  # [68, 94, 3]: a place in the photo, and how much of it to add to `plain`
    erased: tf.Tensor  # [128, 128, 6], from `erasure.erased`


_SHAPES = (
    [landmarks.POINTS, 3],
    [*head.GRID, 3],
    [MAP_SIZE, MAP_SIZE, 3],
    *([*head.GRID, channels] for channels in (1, 1, 1, 3, 3, 3)),
    [matte_network.SIZE, matte_network.SIZE, 6],
)
SPEC = Head(*map(tf.TensorSpec, _SHAPES))


def _light(texture: tf.Tensor, front: tf.Tensor) -> tf.Tensor:
    tone = head.padded(tf.image.resize(texture, (GRID_SIZE, GRID_SIZE), "area")) + 0.05
    tone = blurred(blurred(tone * front, 13), 13) + 1e-3
    return (tone / head.twin(tone)) ** _SIDE_LIGHT


def _plain(colours: tf.Tensor, quality: tf.Tensor) -> tf.Tensor:
    known = smoothstep(quality, 0.2, 0.5)
    twin = (1 - known) * head.twin(known)
    either = tf.math.divide_no_nan(known * colours + twin * head.twin(colours), known + twin)
    return sampling.spread(either, known + twin)


def _hair(
    plain: tf.Tensor, xy: tf.Tensor, quality: tf.Tensor, average: head.Template
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns `Head.plain` and `Head.hair`: the hair's usual colour, with the crown's grain."""
    weights = average.hairy * average.scalp * smoothstep(quality, 0.1, 0.4) + 1e-4 * average.scalp
    likeness = tf.ones_like(weights)
    for _ in range(3):
        colour = regions.mean_colour(plain, weights * (likeness + 0.01))
        unlike = tf.reduce_max(tf.abs(tf.math.log((plain + 25) / (colour + 25))), -1, True)
        likeness = smoothstep(unlike, 0.55, 0.15)
    usable = smoothstep(unlike, 1.2, 0.6) * smoothstep(quality, 0.02, 0.15)
    stand_in = tf.concat([xy, usable, blurred(plain, 5)], axis=-1)
    xy, usable, tone = tf.split(sampling.bilinear(stand_in, average.hair_from), [2, 1, 3], axis=-1)
    grain = usable * average.hairy
    return plain + average.hairy * (colour - plain) - grain * tone, tf.concat([xy, grain], axis=-1)


def _with_new_features(
    face: Fitted, edge_on: tf.Tensor, mesh: tf.Tensor, completer: keras.Model
) -> tf.Tensor:
    """Has TC-GAN draw a profile's features, and sharpens them, since it works at half size."""
    trusted = completion.trusted(face.visibility, edge_on)
    texture = completion.complete(completer, face.texture[None], trusted[None], mesh[None])[0]
    return texture + 1.4 * upsample(edge_on) * (texture - blurred(blurred(texture, 5), 3))


def study(
    photo: tf.Tensor, face: Fitted, segmenter: keras.Model, completer: keras.Model, layout: Layout
) -> Head:
    at, average = pose.fit(face.points, layout.reference), head.template(layout)
    crop, mesh = Crop.around_hair(at), layout.mesh(face.points)
    picture = crop.cut(photo, matte_network.SIZE)
    matte = tf.sigmoid(tf.debugging.check_numerics(segmenter(picture[None])[0], "matte network"))
    vertices = head.around(at.undo(mesh), head.fullness(matte, at), layout)
    vertices = head.carved(vertices, matte, at, layout)
    placed = head.placed(vertices, at)

    under = crop.read(
        tf.concat([255 * picture, (matte + shrunk(matte, 3)) / 2], axis=-1), placed[..., :2]
    )
    person = tf.maximum(smoothstep(under[..., 3:], 0.5, 0.95), shrunk(average.front, 17))
    flat = tf.reshape(placed, [1, -1, 3])
    seen, _ = unwrap.in_sight(flat, average.triangles, sampling.extent(photo))
    seen = tf.reshape(seen, person.shape)
    facing = tf.maximum(unwrap.facing(placed[None])[0], 0.0)
    quality = facing * seen * person

    edge_on = completion.edge_on(at.rotation, layout)
    texture = tf.cond(
        tf.reduce_any(edge_on > 0),
        lambda: _with_new_features(face, edge_on, mesh, completer),
        lambda: face.texture,
    )
    plain, hair = _hair(_plain(under[..., :3], quality), placed[..., :2], quality, average)
    cheeks = regions.mask(layout, "cheeks") * (upsample(face.visibility) + 1e-3)
    skin = regions.mean_colour(texture, cheeks)
    return Head(
        points=face.points,
        vertices=vertices,
        texture=255 * texture,
        quality=quality,
        rim=average.opacity * (seen * (smoothstep(facing, 0.35, 0.1) + 2 * (1 - average.opacity))),
        edge_on=head.padded(edge_on),
        light=_light(texture, average.front),
        plain=plain,
        hair=hair,
        erased=erasure.erased(picture, matte, placed, skin, at, layout),
    )
