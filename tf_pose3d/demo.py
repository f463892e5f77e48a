"""The web page of `tf-pose3d demo`."""

import dataclasses
import functools
import os
import tempfile
from pathlib import Path
from typing import Any

import cv2
import gradio as gr
import numpy as np
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from tf_pose3d import attributes, meshes, photos, request
from tf_pose3d.editor import Editor, Face
from tf_pose3d.errors import InputError

_HOST = "127.0.0.1"
_STAGES = ("Position", "Partial", "Completed", "Edited")
_ALL = -1


def _chosen(index: int) -> slice:
    return slice(None) if index == _ALL else slice(index, index + 1)


def _stages(face: Face, edited: np.ndarray) -> list[np.ndarray]:
    position = face.position_map - face.position_map.min(axis=(0, 1))
    maps = 255 * position / position.max(axis=(0, 1)), face.texture * face.visibility[..., None]
    edited = cv2.resize(edited, face.texture.shape[:2], interpolation=cv2.INTER_AREA)
    return [*(values.astype(np.uint8) for values in maps), face.texture, edited]


class Studio:
    """What the page's controls call. Results go under `folder`."""

    def __init__(self, editor: Editor, folder: Path) -> None:
        self.editor, self.folder = editor, folder
        self.read = functools.lru_cache(maxsize=2)(self._read)
        self.meshed = functools.lru_cache(maxsize=1)(self._meshed)

    def _read(self, upload: str | None) -> tuple[photos.Photo, list[Face], np.ndarray, Path]:
        """Returns a photo, its faces, their points, and a copy in a format that browsers show."""
        try:
            if upload is None:
                raise InputError("choose a photo first")
            photo = photos.read(Path(upload))
            points = self.editor.chosen(photo.rgb, self.editor.make_request())
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from error
        copy = Path(tempfile.mkdtemp(dir=self.folder)) / "before.png"
        photos.write(copy, photo)
        return photo, [self.editor.described(photo.rgb, each) for each in points], points, copy

    def choices(self, upload: str | None) -> dict[str, Any]:
        faces = self.read(upload)[1]
        order = np.argsort([face.box[0] for face in faces]).tolist()
        each = [(f"{place} from left", index) for place, index in enumerate(order, 1)]
        return gr.update(choices=[("All", _ALL), *each], value=_ALL)

    def show(
        self, upload: str | None, index: int, background: str, seed: int, *sliders: float
    ) -> list[Any]:
        """Returns before, after, the mesh and the stages. The last three sliders turn the head."""
        photo, faces, points, before = self.read(upload)
        code, turn, chosen = tuple(map(float, sliders[:-3])), sliders[-3:], _chosen(index)
        limits, angles = np.array(list(request.ANGLE_LIMITS.values())), None
        if any(turn):
            angles = np.clip([face.pose + turn for face in faces[chosen]], -limits, limits)
        asked = self._asked(code, seed, background)
        rgb = self.editor.run_on(photo.rgb, points[chosen], asked, angles)
        after = Path(tempfile.mkdtemp(dir=self.folder)) / "edited.png"
        photos.write(after, photo.edited(rgb, background))
        mesh, stages = self.meshed(upload, index, code, seed)
        return [*map(str, (before, after, mesh, after, mesh)), *stages]

    def _asked(self, code: tuple[float, ...], seed: int, background: str) -> request.Request:
        asked = self.editor.make_request(background=background, seed=seed)
        return dataclasses.replace(asked, code=list(code))

    def _meshed(
        self, upload: str | None, index: int, code: tuple[float, ...], seed: int
    ) -> tuple[Path, list[np.ndarray]]:
        (photo, faces, points, _), chosen = self.read(upload), _chosen(index)
        asked = self._asked(code, seed, "photo")
        surfaces = [self.editor.mesh_of(photo.rgb, each, asked) for each in points[chosen]]
        mesh = Path(tempfile.mkdtemp(dir=self.folder)) / "face.glb"
        meshes.write(meshes.encode(mesh, surfaces))
        return mesh, _stages(faces[chosen][0], np.asarray(surfaces[0].texture))


def _page(studio: Studio) -> gr.Blocks:
    picture = functools.partial(gr.Image, interactive=False, format="png", buttons=["fullscreen"])
    with gr.Blocks(title="tf-pose3d", analytics_enabled=False, fill_width=True) as page:
        gr.Markdown("# tf-pose3d\nPhotos stay on this computer. Edit only those that you may.")
        with gr.Row():
            with gr.Column(scale=1):
                upload = gr.File(label="Photo", height=130)
                with gr.Row():
                    face = gr.Dropdown([("All", _ALL)], label="Face", min_width=120)
                    background = gr.Dropdown(request.BACKGROUNDS, label="Background", min_width=120)
                gr.Markdown("Above 0 adds, and below 0 removes.")
                most = attributes.MAX_STRENGTH
                sliders = [
                    gr.Slider(-most, most, 0, step=0.1, label=name.capitalize())
                    for name in studio.editor.attributes
                ]
                seed = gr.Slider(0, attributes.STYLES[-1], 0, step=1, precision=0, label="Style")
            with gr.Column(scale=3):
                with gr.Row():
                    pictures = [picture(label=name, height=380) for name in ("Before", "After")]
                    model = gr.Model3D(
                        label="3D", height=380, interactive=False, camera_position=(90, 90, None)
                    )
                with gr.Row():
                    sliders += [
                        gr.Slider(-90, 90, 0, step=1, label=name)
                        for name in ("Turn right", "Turn up", "Tilt clockwise")
                    ]
                with gr.Row():
                    downloads = [gr.DownloadButton(f"Download the {x}") for x in ("photo", "mesh")]
                with gr.Row():
                    stages = [picture(label=name) for name in _STAGES]

        show: dict[str, Any] = {
            "fn": studio.show,
            "inputs": [upload, face, background, seed, *sliders],
            "outputs": [*pictures, model, *downloads, *stages],
            "trigger_mode": "always_last",
            "show_progress_on": pictures[1],
            "concurrency_id": "editor",
        }
        upload.upload(studio.choices, upload, face, concurrency_id="editor").success(**show)
        gr.on([face.input, background.input, *(x.change for x in (seed, *sliders))], **show)
    return page


def serve(editor: Editor, port: int | None) -> None:
    """Serves the page until Ctrl-C, then deletes every upload and result."""
    with tempfile.TemporaryDirectory(prefix="tf-pose3d-") as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder
        # Another site could otherwise reach the page by pointing a name of its own at loopback.
        local = Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])
        page = _page(Studio(editor, Path(folder)))
        page.launch(
            server_name=_HOST,
            server_port=port,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            quiet=True,
            prevent_thread_lock=True,
            footer_links=[],
            theme=gr.themes.Default(font=["sans-serif"], font_mono=["monospace"]),
            app_kwargs={"middleware": [local]},
        )
        print(f"Open {page.local_url}, and press Ctrl-C here to stop.", flush=True)
        page.block_thread()
