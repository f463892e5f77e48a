from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image


@pytest.mark.parametrize("kind", ["glb", "obj"])
def test_a_mesh_opens_upright_and_textured_with_faces_wound_outward(run, kind):
    Path("in/a.png").rename("in/é #1.png")
    assert run(f"mesh in --add sunglasses --format {kind} --out out")[:2] == (
        0,
        [f"out/é #1.{kind}"],
    )
    (mesh,) = trimesh.load_scene(f"out/é #1.{kind}").geometry.values()
    outward = np.sum(mesh.face_normals * mesh.triangles_center, axis=1) > 0
    assert np.average(outward, weights=mesh.area_faces) > 0.98
    assert 0.13 < mesh.extents[0] < 0.18 < mesh.extents[1] < 0.25

    material = mesh.visual.material
    image = material.baseColorTexture if kind == "glb" else material.image
    grey = trimesh.visual.uv_to_color(mesh.visual.uv, image)[:, :3].mean(axis=1)
    x, y, z = mesh.vertices.T
    beside_nose = (abs(abs(x) - 0.03) < 0.008) & (z > 0.06)
    lenses, cheeks = (grey[beside_nose & (abs(y - at) < 0.006)].mean() for at in (0.03, -0.01))
    assert lenses < 0.4 * cheeks


def test_the_texture_is_as_fine_as_the_photo(editor, collins):
    grain = np.random.default_rng(0).normal(0, 12, (1536, 1536, 1))
    large = np.uint8(np.clip(cv2.resize(collins, (1536, 1536)) * 0.8 + grain, 0, 255))
    (face,) = editor.meshes(large)
    side = len(face.texture)
    assert 900 < side < 1400
    cheek = face.texture[side // 2 : side * 6 // 10, side // 3 : side * 4 // 10, 0]
    assert np.diff(np.float32(cheek)).std() > 5  # From a 256 px map it would be about 1.


def test_each_face_gets_its_own_texture_and_no_side_file_is_replaced_unasked(run, collins):
    Image.fromarray(np.hstack([collins, collins // 2])).save("in/a.png")
    assert run("mesh in --format obj --out out")[0] == 0
    meshes = trimesh.load_scene("out/a.obj").geometry.values()
    dark, light = sorted(np.mean(mesh.visual.material.image) for mesh in meshes)
    assert dark == pytest.approx(light / 2, rel=0.15)
    Path("out/a.obj").unlink()
    assert "a.obj.mtl exists" in run("mesh in --format obj --out out")[2][0]
