import dataclasses
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from absl import flags
from absl.testing import flagsaver

from tf_pose3d import train
from tf_pose3d.data import made_up
from tf_pose3d.data.records import Manifest, Records, Writer
from tf_pose3d.data.view_pairs import ViewPairs
from tf_pose3d.errors import InputError
from tf_pose3d.store import Store
from tf_pose3d.training import loop
from tf_pose3d.training.settings import Settings
from tf_pose3d.training.tc_gan import TCGAN

CONFIGS = sorted((Path(__file__).parent.parent / "configs").glob("*.cfg"))
TINY = Settings(network="tc_gan", width=4, steps=4, batch_size=2, precision="float32", r1=0.25)


@pytest.fixture(scope="module")
def faces(tmp_path_factory, layout):
    folder = tmp_path_factory.mktemp("faces")
    made_up.write(folder, "faces", layout)
    return folder


def arrays(path):
    with np.load(path) as stored:
        return np.concatenate([stored[k].ravel() for k in stored if k != "header"]).astype(float)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_every_config_takes_a_dry_run(config, capsys):
    with flagsaver.flagsaver():
        flags.FLAGS(["train", f"--flagfile={config}", "--dry_run"])
        train.main()
    assert "took its step" in capsys.readouterr().out


def test_a_restarted_run_equals_an_unbroken_one(tmp_path, weights, faces):
    settings = dataclasses.replace(TINY, learning_rate=0.05, optimizer="muon")
    loop.train(settings, weights, faces, tmp_path / "whole")
    loop.train(dataclasses.replace(settings, steps=2), weights, faces, tmp_path / "broken")
    halfway = arrays(tmp_path / "broken/tc_gan.npz")
    loop.train(settings, weights, faces, tmp_path / "broken")
    whole, broken = (arrays(tmp_path / run / "tc_gan.npz") for run in ("whole", "broken"))
    np.testing.assert_array_equal(broken, whole)
    assert not np.array_equal(halfway, whole)
    with pytest.raises(InputError, match="another width"):
        loop.train(dataclasses.replace(settings, width=8), weights, faces, tmp_path / "whole")


def test_a_loss_that_turns_nan_stops_the_run_and_spares_the_last_weights(
    tmp_path, weights, faces, monkeypatch
):
    step = TCGAN.train_step

    def failing(self, batch):
        poison = tf.where(self.step == 2, np.nan, 1.0)
        return step(self, {**batch, "truth": batch["truth"] * poison})

    monkeypatch.setattr(TCGAN, "train_step", failing)
    with pytest.raises(FloatingPointError, match="step 3"):
        loop.train(dataclasses.replace(TINY, save_every=1), weights, faces, tmp_path)
    assert tf.train.latest_checkpoint(tmp_path / "checkpoints/tc_gan").endswith("-2")
    assert np.isfinite(arrays(tmp_path / "tc_gan.npz")).all()


def test_training_can_start_from_the_shipped_weights(tmp_path, weights, faces):
    settings = dataclasses.replace(
        TINY, network="3da_gan", attribute="lipstick", width=16, warm_start=True, steps=1
    )
    loop.train(settings, weights, faces, tmp_path)
    for name in ("lipstick.remove", "lipstick.discriminator"):
        new, old = (arrays(store.path(name)) for store in (Store(tmp_path), weights))
        assert 0 < np.abs(new - old).max() < 0.01


@pytest.mark.parametrize("network", ["tc_gan", "3da_gan", "cyclegan", "cyclegan_2d", "stargan_2d"])
def test_flat_pictures_give_finite_losses_and_weights(tmp_path, weights, layout, network):
    changes = {"network": network, "attribute": "smile", "phase_one_steps": 1, "size": 64}
    trainer = loop.TRAINERS[network](dataclasses.replace(TINY, **changes), weights)
    made_up.write(tmp_path, trainer.records_kind, layout)
    source = Records(tmp_path, trainer.records_kind, layout.name)
    batch = trainer.batches(source, "train")(np.int64([0, 0]))
    black = tf.nest.map_structure(tf.zeros_like, batch)
    for _ in range(2):
        assert np.isfinite(list(trainer.train_step(black).values())).all()
    assert all(np.isfinite(variable).all() for variable in trainer.state())


def test_half_of_an_attributes_batch_comes_from_the_mix(tmp_path, weights, layout, faces):
    with Writer(tmp_path, Manifest("faces", layout.name, ["smile"])) as writer:
        for index, record in enumerate(Records(faces, "faces", layout.name).read("train")):
            values = {name: value.numpy() for name, value in record.items()}
            writer.add(
                "train", values | {"labels": np.float32([index % 2]), "angles": np.full(3, 5)}
            )
    settings = Settings(network="3da_gan", attribute="smile", batch_size=4, mix=str(tmp_path))
    trainer = loop.TRAINERS["3da_gan"](settings, weights)
    batch = trainer.batches(Records(faces, "faces", layout.name), "train")(tf.zeros(2, tf.int64))
    for side in ("with", "without"):
        assert (batch[side]["view"].numpy()[:, 0] != 0).tolist() == [False, False, True, True]


def test_an_attribute_without_examples_is_refused_before_training(tmp_path, weights, layout):
    made_up.write(tmp_path, "faces", layout, count=1)
    settings = dataclasses.replace(TINY, network="3da_gan", attribute="bangs")
    with pytest.raises(InputError, match="no train face with bangs"):
        loop.train(settings, weights, tmp_path, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_records_without_labels_train(tmp_path, weights, layout, faces):
    with Writer(tmp_path, Manifest("faces", layout.name)) as writer:
        for row in Records(faces, "faces", layout.name).read("train").as_numpy_iterator():
            writer.add("train", {**row, "labels": np.zeros(0)})
    loop.train(dataclasses.replace(TINY, steps=1), weights, tmp_path, tmp_path / "run")
    assert np.isfinite(arrays(tmp_path / "run/tc_gan.npz")).all()


def test_a_side_view_is_paired_with_its_own_front_view(tmp_path, layout, faces):
    rows = Records(faces, "faces", layout.name).read("train").as_numpy_iterator()
    views = [("neutral_front/001", 0), ("smiling_front/001", 0), ("neutral_front/002", 0)]
    views.append(("smiling_left_profile/001", -85))
    with Writer(tmp_path, Manifest("faces", layout.name)) as writer:
        for index, (row, (name, yaw)) in enumerate(zip(rows, views, strict=True)):
            seen = np.full((64, 64, 1), 0 if yaw else 80 * index + 40, np.uint8)
            row |= {"name": f"{name}.jpg", "angles": np.array([yaw, 0, 0])}
            writer.add("train", {**row, "visibility": tf.io.encode_png(seen).numpy()})
    batch = ViewPairs(Records(tmp_path, "faces", layout.name), "train", layout, 2)(np.int64([0, 0]))
    np.testing.assert_allclose(batch["known"], 120 / 255, atol=1e-4)
