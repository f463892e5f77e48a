"""From a photo and a mesh to the visibility and the partial texture of Eq. 2."""

import tensorflow as tf

from tf_pose3d.geometry import sampling
from tf_pose3d.geometry.layout import MAP_SIZE, Layout, as_grid, position_map
from tf_pose3d.geometry.rasterize import rasterize

_BUFFER = 96  # The depth buffer's side. The whole head fits it, whatever its size in the photo.
EYE_DISTANCE = 1 / 3  # of the map's width


def facing(grid: tf.Tensor) -> tf.Tensor:
    """Returns [B, H, W, 1]: the cosine between a [B, H, W, 3] mesh's normals and the viewer.

    Tangents span several cells, since those inside a closed mouth or eye have no area.
    """
    grid = tf.nn.avg_pool2d(grid, 3, 1, "VALID")
    across = grid[:, 2:-2, 4:] - grid[:, 2:-2, :-4]
    down = grid[:, 4:, 2:-2] - grid[:, :-4, 2:-2]
    normals = tf.math.l2_normalize(tf.linalg.cross(across, down), axis=-1)
    return tf.pad(normals[..., 2:], [[0, 0], [3, 3], [3, 3], [0, 0]], "SYMMETRIC")


def in_sight(
    mesh: tf.Tensor, triangles: tf.Tensor, frame: tf.Tensor | None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns two [B, V, 1] measures of a [B, V, 3] mesh's vertices, from 0 to 1.

    One says that a vertex passes the depth test and lies in the photo, whose (width, height) is
    `frame`. The other says that it lies inside the silhouette by more than a fit usually errs.
    """
    centred = mesh - tf.reduce_mean(mesh, axis=1, keepdims=True)
    radius = tf.reduce_max(tf.norm(centred, axis=-1), axis=1)[:, None, None]
    fitted = (centred / radius * 0.96 + 1) * (_BUFFER / 2)
    drawn = rasterize(fitted, triangles, (_BUFFER, _BUFFER))
    inside = tf.nn.avg_pool2d(tf.cast(drawn.covered, tf.float32)[..., None], 5, 1, "SAME")
    buffers = tf.concat([tf.maximum(drawn.depth, 0.0)[..., None], inside], axis=-1)
    read = sampling.bilinear(buffers, fitted[..., :2], tf.range(tf.shape(mesh)[0])[:, None])
    seen = sampling.smoothstep(read[..., :1] - fitted[..., 2:], 3.0, 1.5)
    if frame is not None:
        margin = tf.reduce_min(tf.minimum(mesh[..., :2], frame - mesh[..., :2]), -1, keepdims=True)
        seen *= sampling.smoothstep(margin / radius, 0.0, 0.04)
    return seen, sampling.smoothstep(read[..., 1:], 0.8, 0.98)


def visibility(mesh: tf.Tensor, layout: Layout, frame: tf.Tensor | None = None) -> tf.Tensor:
    """Returns M of Eq. 2 at the vertices of a [B, V, 3] mesh: [B, 64, 64, 1], from 0 to 1.

    Besides being in sight, a vertex must face the viewer and lie well inside the silhouette, or
    grazing texels would hold smeared background.
    """
    seen, inside = in_sight(mesh, layout.triangles, frame)
    seen *= inside * layout.vertex_validity[:, None]
    return as_grid(seen) * sampling.smoothstep(facing(as_grid(mesh)), 0.15, 0.4)


def unwrap(
    photo: tf.Tensor, mesh: tf.Tensor, scale: tf.Tensor, layout: Layout, size: int = MAP_SIZE
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the two factors of Eq. 2 for a uint8 photo, a [V, 3] mesh and its pose's scale.

    They are the colour under every texel, [size, size, 3] from 0 to 1, and the [64, 64, 1]
    visibility. With the visibility upsampled, their product is the partial texture U_t.
    """
    xy = position_map(mesh[None, :, :2], size)[0]
    texture = sampling.filtered(photo, xy, scale / (size * EYE_DISTANCE)) / 255
    return texture, visibility(mesh[None], layout, sampling.extent(photo))[0]
