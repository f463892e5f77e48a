"""Edits two public-domain portraits with every attribute and at several yaws, on one sheet."""

from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from matplotlib import cbook
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import tf_pose3d
from tf_pose3d import commands, photos

OUT = flags.DEFINE_string("out", None, "The picture to write.", required=True)

TILE, CAPTION = 200, 24


def main() -> None:
    editor = tf_pose3d.load(commands.MODEL.value)
    collins = data.astronaut()[:260, 95:355]
    hopper = photos.read(Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))).rgb
    hopper = hopper[10:410, 60:460]

    def tile(rgb: np.ndarray, caption: str, **edit: Any) -> np.ndarray:
        picture = Image.new("RGB", (TILE, TILE + CAPTION), "white")
        picture.paste(Image.fromarray(editor.edit(rgb, **edit)).resize((TILE, TILE)))
        place, font = (TILE / 2, TILE + CAPTION / 2), ImageFont.load_default(14)
        ImageDraw.Draw(picture).text(place, caption, "black", font, "mm")
        return np.asarray(picture)

    bare_forehead = editor.edit(collins, remove="bangs")
    added = ("sunglasses", "glasses", "lipstick", "stubble")
    rows = [
        [
            tile(collins, "input"),
            *(tile(collins, f"+ {name}", add=name) for name in added),
            tile(collins, "- bangs", remove="bangs"),
            tile(bare_forehead, "- bangs, then + bangs", add="bangs"),
        ],
        [
            *(tile(collins, f"yaw {yaw}", yaw=yaw) for yaw in (-30, -15, 15, 30)),
            *(
                tile(collins, f"+ sunglasses, yaw {y}", add="sunglasses", yaw=y, background="black")
                for y in (-45, 30, 70)
            ),
        ],
        [
            tile(hopper, "input"),
            tile(hopper, "- glasses", remove="glasses"),
            tile(hopper, "+ smile", add="smile"),
            tile(hopper, "+ lipstick", add="lipstick"),
            tile(hopper, "- glasses + sunglasses", remove="glasses", add="sunglasses"),
            *(tile(hopper, f"+ smile, yaw {yaw}", add="smile", yaw=yaw) for yaw in (-20, 20)),
        ],
    ]
    photos.write(Path(OUT.value), photos.Photo(np.vstack([np.hstack(row) for row in rows])))
    print(f"Open {OUT.value}")


if __name__ == "__main__":
    commands.run(main)
