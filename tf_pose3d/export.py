"""Writes the whole pipeline, detection included, as a SavedModel that needs only TensorFlow.

python -m tf_pose3d.export --out=DIR [--model=RUN]
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf
from absl import flags

from tf_pose3d import attributes, commands
from tf_pose3d.editing.edits import Fitted
from tf_pose3d.editing.pipeline import Pipeline
from tf_pose3d.editing.stages import Stages
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import landmarks, pose, render
from tf_pose3d.geometry.layout import GRID_SIZE, MAP_SIZE, position_map, upsample
from tf_pose3d.request import ANGLE_LIMITS
from tf_pose3d.store import Store

_SPECS = {
    "image": ([None, None, 3], tf.uint8),
    "pose": ([3], tf.float32),
    "points": ([landmarks.POINTS, 3], tf.float32),
    "texture": ([MAP_SIZE, MAP_SIZE, 3], tf.float32),
    "size": ([2], tf.int32),
}

Outputs = dict[str, tf.Tensor]


def _checked(values: tf.Tensor, limits: list[float], name: str) -> tf.Tensor:
    message = f"{name} must be within plus or minus {limits}"
    with tf.control_dependencies([tf.Assert(~tf.reduce_any(tf.abs(values) > limits), [message])]):
        return tf.identity(values)


def signatures(pipeline: Pipeline) -> dict[str, tf.types.experimental.ConcreteFunction]:
    stages = pipeline.stages
    layout, strengths = pipeline.layout, [attributes.MAX_STRENGTH] * len(pipeline.attributes)
    specs = {**_SPECS, "attributes": ([len(strengths)], tf.float32)}
    for name in pipeline.attributes:
        stages.attribute(name)  # Weights cannot be loaded while a graph is traced.

    def edit(image: tf.Tensor, code: tf.Tensor, angles: tf.Tensor) -> Outputs:
        code = _checked(code, strengths, "attributes")
        angles = _checked(angles, list(ANGLE_LIMITS.values()), "pose")
        faces = stages.find(image)
        each = tf.tile(angles[None], [len(faces), 1])

        def edited(turned: bool) -> tf.Tensor:
            prepared = pipeline.prepare(image, faces, code, turned)
            return pipeline.draw(image, *prepared, code, each, 0, False)

        result = image
        if len(faces) > 0:
            result = edited(False) if tf.reduce_all(tf.math.is_nan(angles)) else edited(True)
        return {"image": result, "faces": tf.shape(faces)[0]}

    def shape(image: tf.Tensor) -> Outputs:
        faces = stages.find(image)
        return {
            "points": faces,
            "landmarks": tf.gather(faces, landmarks.IBUG_68, axis=1),
            "pose": pose.to_angles(pose.fit(faces, layout.reference).rotation),
            "position_map": position_map(layout.mesh(faces)),
        }

    def complete(image: tf.Tensor, points: tf.Tensor) -> Outputs:
        face = stages.texture(image, points)
        return {"texture": face.texture, "visibility": upsample(face.visibility)[..., 0]}

    def edit_uv(texture: tf.Tensor, points: tf.Tensor, code: tf.Tensor) -> Outputs:
        face = Fitted.bare(points, tf.ones([GRID_SIZE, GRID_SIZE, 1]), texture)
        code = _checked(code, strengths, "attributes")
        change = pipeline.change(face, code, tf.fill([3], float("nan")), 0)
        return {"texture": change.apply(texture)}

    def draw(texture: tf.Tensor, points: tf.Tensor, angles: tf.Tensor, size: tf.Tensor) -> Outputs:
        old = pose.fit(points, layout.reference)
        mesh = layout.mesh(old.turned(angles).apply(old.undo(points)))
        drawn = render.render(mesh[None], texture[None], layout, (size[0], size[1]))[0]
        return {"image": tf.image.convert_image_dtype(drawn, tf.uint8, saturate=True)}

    listed: dict[str, tuple[Callable[..., Outputs], list[str]]] = {
        "edit": (edit, ["image", "attributes", "pose"]),
        "shape": (shape, ["image"]),
        "complete": (complete, ["image", "points"]),
        "edit_uv": (edit_uv, ["texture", "points", "attributes"]),
        "render": (draw, ["texture", "points", "pose", "size"]),
    }
    return {
        name: tf.function(function).get_concrete_function(
            *(tf.TensorSpec(*specs[key], key) for key in inputs)
        )
        for name, (function, inputs) in listed.items()
    }


def write(weights: Store, folder: Path) -> None:
    """Writes the folder whole or not at all. It must not hold anything yet."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: is not empty; choose another folder")
    pipeline, root = Pipeline(weights, Stages(weights)), tf.Module()
    functions = signatures(pipeline)
    root.weights = list({id(v): v for f in functions.values() for v in f.variables}.values())
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(root, f"{scratch}/model", functions, options)
        Path(scratch, "model").replace(folder)


def main() -> None:
    write(Store(commands.MODEL.value), Path(flags.FLAGS.out))
    print(flags.FLAGS.out)


if __name__ == "__main__":
    flags.DEFINE_string("out", None, "The folder to write.", required=True)
    commands.run(main)
