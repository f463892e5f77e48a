import json
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tf_pose3d import cli


def test_the_installed_command_edits_a_photo_without_noise(tmp_path, editor, hopper, monkeypatch):
    # Importing TensorFlow has set this here, and a user's shell would not have it.
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    Image.fromarray(hopper).save(tmp_path / "their photo é.png")
    command = [Path(sys.executable).with_name("tf-pose3d"), "edit", "their photo é.png"]
    command += ["--add", "sunglasses,smile", "--out", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("out/their photo é.png\n", "")
    written = np.int32(Image.open(tmp_path / "out/their photo é.png"))
    assert np.abs(written - editor.edit(hopper, add=["smile", "sunglasses"])).max() <= 1


def test_usage_is_checked_without_tensorflow():
    script = "import sys, tf_pose3d.cli; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_each_bad_input_gets_one_line_and_the_rest_are_done(run):
    Image.new("RGB", (90, 90), "teal").save("in/0-blank.png")
    Path("in/0-cut.png").write_bytes(Path("in/a.png").read_bytes()[:9000])
    Path("in/0-empty.jpg").touch()
    Path("in/0-text.png").write_text("hello")
    Path("bare").mkdir()
    status, out, errors = run("edit in gone.jpg bare --add glasses --out out")
    assert (status, out) == (1, ["out/a.png"])
    assert errors.pop(1).startswith("in/0-cut.png: broken file (image file is truncated")
    assert errors == [
        "in/0-blank.png: no face found",
        "in/0-empty.jpg: the file is empty",
        "in/0-text.png: not a photo",
        "gone.jpg: No such file or directory",
        "bare: no photos in this folder",
        "1 done, 6 failed",
    ]
    assert [path.name for path in Path("out").iterdir()] == ["a.png"]


def test_names_are_kept_and_lengthened_only_where_they_collide(run, collins):
    Path("in/deep/er").mkdir(parents=True)
    for name in ("A.JPG", "a-2.bmp", "deep/er/a.jpg"):
        Image.fromarray(collins).save(f"in/{name}")
    assert run("edit in --out in/out --format png")[:2] == (
        0,
        ["in/out/A.png", "in/out/a-2.png", "in/out/a-3.png", "in/out/deep/er/a.png"],
    )
    assert len(run("edit in --out in/out --format png --overwrite")[1]) == 4


def test_nothing_is_overwritten_unasked_and_an_input_never(run):
    original = Path("in/a.png").read_bytes()
    Path("link").symlink_to("in")
    status, _, errors = run("edit in --add glasses --out link --overwrite")
    assert (status, Path("in/a.png").read_bytes()) == (1, original)
    assert "is an input" in errors[0]
    Path("a.png").write_text("mine")
    assert (run("edit in --out .")[0], Path("a.png").read_text()) == (1, "mine")
    assert run("edit in --out . --overwrite")[:2] == (0, ["a.png"])


def test_a_transparent_background_makes_a_jpeg_a_png(run, collins):
    Image.fromarray(collins).save("b.jpg")
    assert run("edit b.jpg --yaw -40 --background transparent --out out")[1] == ["out/b.png"]
    alpha = np.asarray(Image.open("out/b.png"))[..., 3]
    assert (alpha.shape, alpha[0, 0], alpha[120, 128]) == ((256, 256), 0, 255)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--add hat", "sunglasses, glasses, lipstick, stubble, smile, bangs"),
        ("--strength 3", "from 0 to 2"),
        ("--yaw 120", "from -90 to 90"),
        ("--background transparent --format jpg", "cannot be transparent"),
        ("--sweep --format jpg", "with --sweep, --format must be one of gif"),
        ("--format mp4", "without --sweep"),
        ("--out in/a.png", "is a file"),
    ],
)
def test_wrong_usage_has_status_2(run, flags, cause):
    status, _, errors = run(f"edit in --out out {flags}")
    assert status == 2
    assert cause in errors[-1]


def test_a_missing_model_is_wrong_usage(tmp_path, collins, capsys):
    Image.fromarray(collins).save(tmp_path / "a.png")
    assert cli.main(["inspect", str(tmp_path), "--model", str(tmp_path / "none")]) == 2
    assert "none: not a folder with weights" in capsys.readouterr().err


def test_inspect_prints_a_line_of_json_for_each_photo(run):
    Image.new("RGB", (90, 90)).save("in/b.png")
    status, out, errors = run("inspect in")
    first, second = map(json.loads, out)
    (face,) = first["faces"]
    assert first["path"] == "in/a.png"
    assert list(face) == ["box", "yaw", "pitch", "roll", "landmarks", "attributes"]
    assert face["attributes"]["smile"] > 0.9 > 0.1 > face["attributes"]["sunglasses"]
    assert np.shape(face["landmarks"]) == (68, 3)
    assert (status, second["faces"], errors[0]) == (1, [], "in/b.png: no face found")


@pytest.mark.parametrize("kind", ["gif", "mp4"])
def test_a_sweep_is_written_as_a_moving_picture(run, editor, collins, kind):
    Image.fromarray(collins[:255]).save("in/a.png")
    flags = "--format mp4" if kind == "mp4" else ""
    assert run(f"edit in --sweep --add sunglasses --out out {flags}")[:2] == (0, [f"out/a.{kind}"])
    with av.open(f"out/a.{kind}") as container:
        frames = [frame.to_ndarray(format="rgb24")[:255] for frame in container.decode(video=0)]
    assert len(frames) == {"gif": 48, "mp4": 144}[kind]
    assert np.abs(np.int32(frames[0]) - editor.edit(collins[:255], add="sunglasses")).mean() < 6
    assert editor.faces(frames[12])[0].pose[0] > 25 > -25 > editor.faces(frames[36])[0].pose[0]


def test_running_out_of_memory_gets_one_line(run, editor, monkeypatch):
    def exhausted(*_):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating")

    monkeypatch.setattr(editor.pipeline, "draw", exhausted)
    assert run("edit in --out out") == (1, [], ["in/a.png: not enough memory"])
