import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tf_pose3d
from tf_pose3d import attributes
from tf_pose3d.data import celeba, face_records, faces, made_up, records, sources
from tf_pose3d.data.completion_batches import CompletionBatches
from tf_pose3d.errors import InputError

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def made(tmp_path_factory, collins, hopper):
    """The records that the tool makes of two portraits and two useless files."""
    folder = tmp_path_factory.mktemp("made")
    (folder / "photos/é").mkdir(parents=True)
    Image.fromarray(collins).save(folder / "photos/é/collins.png")
    Image.fromarray(hopper).save(folder / "photos/hopper.JPG")
    Image.new("RGB", (64, 64)).save(folder / "photos/wall.png")
    (folder / "photos/text.png").write_text("hello")
    (folder / "labels.csv").write_text("File;Smile\né\\collins.png;yes\n", "utf-8-sig")
    flags = ["--dataset=folder", "--source=photos", "--labels=labels.csv", "--out=records"]
    subprocess.run([sys.executable, ROOT / "tools/make_records.py", *flags], cwd=folder, check=True)
    return folder / "records"


def test_the_manifest_says_what_was_done_and_skipped(made, layout):
    manifest = json.loads((made / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["layout"]) == (1, layout.name)
    assert (manifest["attributes"], manifest["counts"]) == (["smile"], {"train": 2})
    assert manifest["skipped"] == {"text.png": "not a photo", "wall.png": "no face found"}


def test_a_record_holds_the_face_that_the_editor_sees(made, layout, editor, collins):
    unlisted, record = records.Records(made, "faces", layout.name).read("train")
    assert record["name"].numpy().decode() == "é/collins.png"
    np.testing.assert_array_equal([record["labels"], unlisted["labels"]], [[1], [np.nan]])
    (face,) = editor.faces(collins)
    np.testing.assert_allclose(record["angles"], face.pose, atol=0.01)
    errors = faces.decode(record)[0].numpy() * 255 - face.texture
    assert np.abs(errors[face.visibility == 1]).mean() < 2


def test_tc_gans_inputs_turn_from_profile_to_profile(made, layout):
    source = records.Records(made, "faces", layout.name)
    batch = CompletionBatches([source], "train", layout, 10, size=48, side=128)(np.int64([0, 0]))
    seen, known = batch["seen"].numpy(), batch["known"].numpy()
    assert (seen <= known + 1e-6).all()
    left_share = seen[:, :, :64].sum(axis=(1, 2, 3)) / seen.sum(axis=(1, 2, 3))
    assert left_share.min() < 0.02
    assert left_share.max() > 0.98
    assert (abs(left_share - 0.5) < 0.1).any()


def test_the_smoke_config_trains_a_model_that_the_editor_uses(made, tmp_path, editor, collins):
    flags = [f"--flagfile={ROOT}/configs/smoke.cfg", f"--records={made}", f"--run_dir={tmp_path}"]
    subprocess.run([sys.executable, "-m", "tf_pose3d.train", *flags], check=True)
    (ours,), (shipped,) = tf_pose3d.load(tmp_path).faces(collins), editor.faces(collins)
    differs = (ours.texture != shipped.texture).any(axis=-1)
    assert differs[ours.visibility == 0].mean() > 0.9
    assert not differs[ours.visibility == 1].any()
    logs = EventAccumulator(str(tmp_path / "logs/tc_gan")).Reload().Tags()["tensors"]
    assert {"samples", "loss/reconstruction", "speed/faces_per_second", "train/hidden_psnr"} <= set(
        logs
    )
    assert "_hparams_/session_start_info" in logs
    assert "--width=4\n" in (tmp_path / "tc_gan.cfg").read_text()


def test_records_are_split_into_shards_and_never_written_over(tmp_path, layout, monkeypatch):
    monkeypatch.setattr(records, "SHARD_SIZE", 2)
    made_up.write(tmp_path, "faces", layout, count=5)
    source = records.Records(tmp_path, "faces", layout.name)
    assert len(source.manifest.shards["train"]) == 3
    assert [r["name"].numpy() for r in source.read("train")] == [b"%d.jpg" % i for i in range(5)]
    with pytest.raises(InputError, match="already holds records"):
        made_up.write(tmp_path, "faces", layout)


def test_bad_records_are_refused_by_name(tmp_path, layout):
    made_up.write(tmp_path, "faces", layout)
    with pytest.raises(InputError, match=r"manifest\.json: made for UV layout"):
        records.Records(tmp_path, "faces", "another")
    with pytest.raises(InputError, match="records of faces, not of shapes"):
        records.Records(tmp_path, "shapes", layout.name)
    shard = tmp_path / "train-00000.tfrecord"
    shard.write_bytes(shard.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"train-00000\.tfrecord: missing or truncated"):
        records.Records(tmp_path, "faces", layout.name).read("train")


def test_celeba_keeps_its_splits_and_gains_our_labels(tmp_path, data_dir, weights):
    root, source = data_dir / "celeba", tmp_path / "celeba"
    source.mkdir()
    for name in (celeba.PHOTOS, "list_attr_celeba.txt"):
        (source / name).symlink_to(root / name)
    lines = (root / "list_eval_partition.txt").read_text().splitlines()
    (source / "list_eval_partition.txt").write_text("\n".join(lines[:150] + lines[-3:]))
    manifest = face_records.write(sources.CelebA(source, None, weights), tmp_path / "out")
    assert manifest.counts == {"train": 150, "test": 3}
    assert tuple(manifest.attributes[:6]) == attributes.NAMES
    rows = records.Records(tmp_path / "out", "faces", weights.layout.name).read("train")
    table = np.stack([row["labels"] for row in rows]) == 1
    has = dict(zip(manifest.attributes, table.T, strict=True))
    assert table[:, :6].any(axis=0).all()
    assert not (has["glasses"] & has["sunglasses"]).any()
    assert has["eyeglasses"][has["glasses"] | has["sunglasses"]].all()
