"""A textured face, beside face3d's C++ renderer on the paper's mesh of one vertex a texel."""

import functools
import importlib.util

import numpy as np
import tensorflow as tf

from benchmarks.timing import portrait, row, warm
from tf_pose3d.geometry import pose, render
from tf_pose3d.geometry.layout import MAP_SIZE, grid_triangles, grid_uv, position_map
from tf_pose3d.store import Store


def _face3d(mesh: tf.Tensor, texture: np.ndarray, size: int) -> float | None:
    if not importlib.util.find_spec("face3d"):
        return None
    from face3d.mesh.render import render_texture  # noqa: PLC0415

    vertices = position_map(mesh).numpy().reshape(-1, 3)
    triangles = grid_triangles(MAP_SIZE, MAP_SIZE)
    uv = np.pad(grid_uv(MAP_SIZE) * (MAP_SIZE - 1), [(0, 0), (0, 1)])
    given = vertices, triangles, texture, uv, triangles, size, size
    return warm(functools.partial(render_texture, *given, mapping_type="bilinear")).seconds


def main() -> None:
    layout, texture = Store().layout, portrait(MAP_SIZE, MAP_SIZE).astype(np.float32)
    for size in (256, 1024):
        turn = pose.from_angles(tf.constant([20.0, 0, 0]))
        at = pose.Pose(tf.constant(size / 3), turn, tf.constant([size / 2, size / 2, 0]))
        mesh = layout.mesh(at.apply(layout.reference))[None]
        draw = functools.partial(render.render, layout=layout, size=(size, size), samples=1)
        ours = warm(functools.partial(tf.function(draw), mesh, tf.constant(texture[None])))
        row(f"Textured render, {size}²", ours, "face3d", _face3d(mesh, texture, size))


if __name__ == "__main__":
    main()
