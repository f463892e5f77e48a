import subprocess
import sys

import numpy as np
import pytest

from tf_pose3d import export
from tf_pose3d.errors import InputError

SERVE = """
import sys
sys.modules["tf_pose3d"] = sys.modules["mtcnn"] = sys.modules["tensorflow_graphics"] = None
import numpy as np, tensorflow as tf
model = tf.saved_model.load("model")
run, image = model.signatures, np.load("photo.npy")
code = np.float32([1, 0, 0, 0, -1, 0])
own, turned, wide = np.float32([[np.nan] * 3, [30, 0, 0], [-45, 0, 0]])
size = np.int32([256, 256])
edit = lambda image, pose, code=code: run["edit"](image=image, attributes=code, pose=pose)
points = run["shape"](image=image)["points"][0]
texture = run["complete"](image=image, points=points)["texture"]
edited = run["edit_uv"](texture=texture, points=points, attributes=code)["texture"]
try:
    edit(image, own, 3 * code)
except tf.errors.InvalidArgumentError as error:
    refusal = error.message
np.savez(
    "served", own=edit(image, own)["image"], turned=edit(image, turned)["image"], texture=texture,
    counts=[edit(x, own)["faces"] for x in (image, 0 * image[:40], np.hstack([image, image]))],
    drawn=run["render"](texture=edited, points=points, pose=own, size=size)["image"],
    refusal=refusal, wide=edit(image, wide)["image"],
)
"""


def test_a_savedmodel_matches_the_library_without_it(tmp_path, weights, editor, collins):
    export.write(weights, tmp_path / "model")
    assert b"PyFunc" not in (tmp_path / "model/saved_model.pb").read_bytes()
    np.save(tmp_path / "photo.npy", collins)
    subprocess.run([sys.executable, "-c", SERVE], cwd=tmp_path, check=True)
    served, edit = np.load(tmp_path / "served.npz"), {"add": "sunglasses", "remove": "smile"}
    own = np.int32(editor.edit(collins, **edit))
    assert np.abs(own - served["own"]).max() <= 1
    for name, yaw in (("turned", 30), ("wide", -45)):
        turned = np.int32(editor.edit(collins, **edit, yaw=yaw, pitch=0, roll=0))
        assert np.abs(turned - served[name]).max() <= 1
    assert served["counts"].tolist() == [1, 0, 2]
    assert np.abs(served["texture"] * 255 - editor.faces(collins)[0].texture).max() <= 1
    unmoved = np.int32(editor.edit(collins, add="sunglasses"))  # `render` does not move the mesh.
    assert np.abs(served["drawn"][..., :3] - unmoved)[85:120, 100:160].mean() < 6
    assert "attributes must be within" in str(served["refusal"])
    with pytest.raises(InputError, match="not empty"):
        export.write(weights, tmp_path / "model")
