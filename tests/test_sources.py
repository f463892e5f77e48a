import json
import shutil

import cv2
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from tf_pose3d import beam, photos
from tf_pose3d.data import celeba, face_records, faces, foreign_shapes, records, sources
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import alignment, landmarks
from tf_pose3d.geometry.layout import grid_triangles, grid_uv, position_map

IBUG = np.array(landmarks.IBUG_68)


def deformed(layout, random):
    return layout.mean + np.float32(np.tensordot(random.normal(size=40), layout.basis[:40], 1))


def surface_of(shape, layout, size=256):
    return position_map(layout.mesh(np.float32(shape)[None]), size).numpy().reshape(-1, 3)


def only_record(source, out):
    face_records.write(source, out)
    (record,) = records.Records(out, "faces", source.layout.name).read("train")
    return record


@settings(max_examples=5)
@given(seed=st.integers(0, 2**31))
def test_a_known_deformation_is_recovered_better_than_by_its_marks(layout, seed):
    random = np.random.default_rng(seed)
    truth = 70 * Rotation.random(rng=random).apply(deformed(layout, random)) + 200
    mix, marks = np.eye(468)[IBUG], truth[IBUG] + random.normal(0, 1.4, (68, 3))
    errors = [
        np.linalg.norm(alignment.fit_to_surface(layout, mix, marks, cloud) - truth, axis=1).mean()
        for cloud in (surface_of(truth, layout), random.normal(size=(20, 3)))
    ]
    assert errors[0] < min(0.015 * 70, 0.9 * errors[1])


def test_prnets_map_is_fitted_in_our_layout(tmp_path, data_dir, weights, editor):
    root = data_dir / "prnet"
    points = only_record(sources.PRNet(root, None, weights), tmp_path)["points"].numpy()
    marks, cloud = (
        np.load(root / "face.npy").reshape(-1, 3)[i] for i in foreign_shapes.prnet_indices(root)
    )
    unit = np.linalg.norm(marks[45] - marks[36])
    assert np.median(KDTree(cloud).query(points)[0]) < 0.015 * unit
    (seen,) = editor.faces(photos.read(root / "face.jpg").rgb)
    # PRNet's own marks are 0.05 from our network's, so the fit cannot be near both.
    for others, limit in ((marks + 0.5, 0.03), (seen.landmarks, 0.07)):
        assert np.linalg.norm((points[IBUG] - others)[17:, :2], axis=1).mean() < limit * unit


def test_300w_lps_unturned_photo_is_fitted_from_its_marks(tmp_path, data_dir, weights, editor):
    root = shutil.copytree(data_dir / "300w_lp", tmp_path / "set")
    for path in list(root.glob("IBUG/*")):
        shutil.copy(path, path.with_stem(path.stem[:-1] + "10"))
    record = only_record(sources.W300LP(root, None, weights), tmp_path / "out")
    (seen,) = editor.faces(photos.read(root / record["name"].numpy().decode()).rgb)
    np.testing.assert_allclose(record["angles"], seen.pose, atol=10)
    assert np.abs(record["points"].numpy()[IBUG] - seen.landmarks)[17:, :2].mean() < 3


def test_londons_smiles_are_labelled_where_they_show_teeth(tmp_path, weights, collins, hopper):
    files = {"neutral_front/001.png": hopper, "smiling_front/001.png": collins}
    for name, rgb in {**files, "smiling_front/002.png": hopper}.items():
        photos.write(tmp_path / "in" / name, photos.Photo(rgb))
    face_records.write(sources.London(tmp_path / "in", None, weights), tmp_path / "out")
    written = records.Records(tmp_path / "out", "faces", weights.layout.name)
    assert written.manifest.attributes == ["smile"]
    np.testing.assert_array_equal(written.whole("train")["labels"], [[0], [1], [np.nan]])


def test_a_scan_gives_back_its_shape_and_texture(tmp_path, weights, layout, editor, collins):
    texture, size = editor.faces(collins)[0].texture, 128
    shape = 90 * deformed(layout, np.random.default_rng(0))
    vertices = surface_of(shape, layout, size) * (1, -1, 1)
    uv = ((grid_uv(size) * (size - 1) + 0.5) / size) * (1, -1) + (0, 1)
    triangles = np.pad(grid_triangles(size, size), [(0, 0), (0, 1)], constant_values=-1)
    lists = [",\n".join(" ".join(map(str, row)) for row in x) for x in (vertices, uv, triangles)]
    (folder := tmp_path / "set/F001/Angry").mkdir(parents=True)
    (folder / "000.wrl").write_text(
        "#VRML V2.0 utf8\nShape { geometry IndexedFaceSet {\n"
        f"coord Coordinate {{ point [ {lists[0]} ] }}\n"
        f"texCoord TextureCoordinate {{ point [ {lists[1]} ] }}\n"
        f"texCoordIndex [ {lists[2]} ] coordIndex [ {lists[2]} ] }} }}"
    )
    parts = [
        (42, 48, 8),
        (36, 42, 8),
        (22, 27, 10),
        (17, 22, 10),
        (27, 36, 12),
        (48, 68, 20),
        (1, 16, 15),
    ]
    marked = np.concatenate([np.resize(IBUG[start:stop], count) for start, stop, count in parts])
    np.savetxt(folder / "000.bnd", np.column_stack([marked, shape[marked] * (1, -1, 1)]))
    photos.write(folder / "000.jpg", photos.Photo(texture))
    shutil.copy(folder / "000.jpg", folder / "001.jpg")
    (folder / "001.wrl").write_text("#VRML V2.0 utf8")

    record = only_record(sources.BU4DFE(tmp_path / "set", None, weights), tmp_path / "out")
    assert np.linalg.norm(record["points"] - shape, axis=1).mean() < 0.03 * 90
    found, seen = (x.numpy() for x in faces.decode(record))
    assert np.abs(255 * found - texture)[layout.validity[..., 0] == 1].mean() < 10
    assert seen[layout.vertex_validity.reshape(64, 64) == 1].mean() > 0.95
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert "not a textured VRML scan" in manifest["skipped"]["F001/Angry/001.jpg"]


@pytest.mark.parametrize(
    ("photo_folder", "file", "text"),
    [
        ("img_align_celeba", "list_eval_partition.txt", "1.jpg 0\n2.jpg 2\n"),
        ("Img/img_align_celeba", "Eval/list_eval_partition.txt", "1.jpg 0\r\n2.jpg 2\r\n\r\n"),
        (
            "img_align_celeba/img_align_celeba",
            "list_eval_partition.csv",
            '\ufeffimage_id,partition\n"1.jpg",0\n2.jpg,2',
        ),
    ],
)
def test_every_copy_of_celeba_has_the_same_splits(tmp_path, photo_folder, file, text):
    for folder in (photo_folder, "Eval"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / file).write_text(text)
    expected = {f"{photo_folder}/1.jpg": "train", f"{photo_folder}/2.jpg": "test"}
    assert celeba.splits(tmp_path) == expected


@pytest.fixture(scope="module")
def five(tmp_path_factory, collins, weights):
    root = tmp_path_factory.mktemp("five")
    for index in range(5):
        cv2.imwrite(f"{root}/{index}.png", np.roll(collins, 5 * index, axis=1) * (index != 3))
    return sources.Folder(root, None, weights)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_broken_run_goes_on_from_the_shards_that_still_hold(tmp_path, five, monkeypatch):
    monkeypatch.setattr(records, "SHARD_SIZE", 2)
    example, asked, broken = five.make, [], ["4.png"]

    def watched(name):
        asked.append(name)
        if name in broken:
            raise KeyboardInterrupt
        return example(name)

    monkeypatch.setattr(five, "make", watched)
    with pytest.raises(KeyboardInterrupt):
        face_records.write(five, tmp_path / "broken")
    with pytest.raises(InputError, match="not a manifest"):
        records.Records(tmp_path / "broken", "faces", five.layout.name)
    asked.clear(), broken.clear(), (five.root / "0.png").touch()
    assert face_records.write(five, tmp_path / "broken").skipped == {"3.png": "no face found"}
    assert sorted(asked) == ["0.png", "1.png", "4.png"]
    face_records.write(five, tmp_path / "whole")
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_beam_writes_the_same_records(tmp_path, five, monkeypatch):
    monkeypatch.setattr(records, "SHARD_SIZE", 2)
    run = beam.runner("--runner=FnApiRunner", sources.load, "folder", five.root, None, None)
    face_records.write(five, tmp_path / "beam", run)
    face_records.write(five, tmp_path / "local")
    assert contents(tmp_path / "beam") == contents(tmp_path / "local")
    assert len(list(tf.data.TFRecordDataset(tmp_path / "beam/train-00001.tfrecord"))) == 1
