"""Writes textured faces as GLB, or as OBJ with its material and texture."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import trimesh
from PIL import Image

from tf_pose3d import files

if TYPE_CHECKING:
    from tf_pose3d.editing.surface import Surface

_APART = 0.22  # metres between faces, which stand in a row


def encode(path: Path, surfaces: Sequence[Surface]) -> dict[Path, bytes]:
    """Returns the content of `path` and of the files that it refers to, itself last."""
    scene = trimesh.Scene()
    # OBJ has no way to quote a name. Escaping, unlike replacing, keeps different names apart.
    name = re.sub(r"[\s#+]", lambda found: f"+{ord(found[0]):02x}", path.name)
    for index, face in enumerate(surfaces):
        image = Image.fromarray(face.texture)
        material: trimesh.visual.material.Material
        if path.suffix == ".glb":
            material = trimesh.visual.material.PBRMaterial(
                baseColorTexture=image, metallicFactor=0.0, roughnessFactor=0.9, doubleSided=True
            )
        else:
            white, black = (255, 255, 255, 255), (0, 0, 0, 255)
            material = trimesh.visual.material.SimpleMaterial(image, white, black, black)
        material.name = f"face{index}"
        mesh = trimesh.Trimesh(
            np.add(face.vertices, (index * _APART, 0, 0)),
            face.triangles,
            visual=trimesh.visual.TextureVisuals(face.uv, material),
            process=False,
        )
        scene.add_geometry(mesh, geom_name=f"face{index}")
    if path.suffix == ".glb":
        return {path: trimesh.exchange.gltf.export_glb(scene, include_normals=True)}
    text, parts = trimesh.exchange.obj.export_obj(
        scene, include_normals=True, return_texture=True, mtl_name=f"{name}.mtl", header=None
    )
    materials = parts.pop(f"{name}.mtl").replace(b"map_Kd ", f"map_Kd {name}.".encode())
    beside = {"mtl": materials, **parts}
    return {**{path.with_name(f"{name}.{k}"): v for k, v in beside.items()}, path: text.encode()}


def write(contents: dict[Path, bytes]) -> None:
    for path, content in contents.items():
        with files.atomic(path) as partial:
            partial.write_bytes(content)
