import csv
import io
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tf_pose3d import augmenting


def table(folder):
    with Path(folder, "faces.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.suffix in (".jpg", ".csv"))
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def people(run, collins, monkeypatch):
    mirrored = collins[:, ::-1]
    monkeypatch.setattr(augmenting, "_SHARD_SIZE", 2)
    for name, rgb in {"Zoë/1.png": collins, "Zoë/1.jpg": collins, "=cmd/2.png": mirrored}.items():
        Path("people", name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rgb).save(f"people/{name}")


def test_each_face_is_written_at_each_yaw_and_attribute(run, editor, people):
    Path("people/Zoë/empty.png").touch()
    status, out, errors = run("augment people --out out --yaws -20,20 --attributes Sunglasses")
    assert (status, out, errors[-1]) == (1, ["out/faces.csv"], "3 done, 1 failed")
    assert errors[0].endswith("empty.png: the file is empty")
    rows = table("out")
    assert len({row["file"] for row in rows}) == len(rows) == 3 * 2 * 2
    assert {row["identity"] for row in rows} == {"Zoë", "'=cmd"}
    for row in rows:
        assert Path("people", row["source"]).is_file() and not row["source"].startswith("=")
        crop = np.asarray(Image.open(Path("out", row["file"])))
        face = editor.faces(crop)[0]
        assert crop.shape == (112, 112, 3)
        angles = [float(row[name]) for name in ("yaw", "pitch", "roll")]
        np.testing.assert_allclose(face.pose, angles, atol=8)
        assert (face.attributes["sunglasses"] > 0.5) == (row["attributes"] == "sunglasses")


def test_a_broken_run_goes_on_and_equals_an_unbroken_one(run, people, monkeypatch):
    make, asked, broken = augmenting.Augmenter.make, [], ["Zoë/1.png"]

    def watched(self, name):
        asked.append(name)
        if name in broken:
            raise KeyboardInterrupt
        return make(self, name)

    monkeypatch.setattr(augmenting.Augmenter, "make", watched)
    command = "augment people --yaws 10 --attributes sunglasses --out "
    assert run(command + "broken")[0] == 130 and not Path("broken/faces.csv").exists()
    asked.clear(), broken.clear()
    assert run(command + "broken")[0] == 0 and asked == ["Zoë/1.png"]
    run(command + "whole"), run(command + "other --seed 1")
    assert contents("broken") == contents("whole") != contents("other")


def test_tfrecords_on_beam_hold_the_same_faces(run, people):
    run("augment people --yaws 0 --out folders")
    assert (
        run("augment people --yaws 0 --out shards --format tfrecord --beam=--runner=FnApiRunner")[0]
        == 0
    )
    shards = sorted({f"shards/{row['file']}" for row in table("shards")})
    for record, row in zip(tf.data.TFRecordDataset(shards), table("folders"), strict=True):
        features = tf.train.Example.FromString(record.numpy()).features.feature
        assert features["identity"].bytes_list.value == [row["identity"].lstrip("'").encode()]
        pictures = io.BytesIO(features["image"].bytes_list.value[0]), f"folders/{row['file']}"
        np.testing.assert_array_equal(*map(Image.open, pictures))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("people --out in", "not empty"),
        ("people --out people", "not empty"),
        ("people --out out --yaws 5", "other options"),
        ("people --out new --yaws 0,120", "yaw must be"),
        ("people --out new --yaws left", "numbers and commas"),
        ("people --out new --attributes hat", "unknown attribute"),
        ("people --out new --size 4", "size must be"),
        ("none --out new", "not a folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(run, people, flags, cause):
    run("augment people --out out --yaws 0")
    before = contents(".")
    status, _, errors = run(f"augment {flags}")
    assert status == 2 and cause in errors[-1] and contents(".") == before


def test_a_crowd_is_refused_as_it_is_in_an_edit(run, people, monkeypatch):
    monkeypatch.setattr("tf_pose3d.editor.MAX_FACES", 0)
    status, _, errors = run("augment people --out out")
    assert status == 1 and errors[0].endswith("more than the limit of 0 faces")
