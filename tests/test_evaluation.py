import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tensorflow as tf
from skimage import data

from tf_pose3d.data import pairs
from tf_pose3d.evaluation import report, verification
from tf_pose3d.evaluation.bench import Bench, Table
from tf_pose3d.evaluation.hassner import Hassner
from tf_pose3d.evaluation.inception import Inception
from tf_pose3d.geometry import arcface, pose


@pytest.fixture
def measure(tmp_path):
    """Runs the command in a process of its own, since absl's flags are global."""
    command = [sys.executable, "-m", "tf_pose3d.evaluate", f"--out={tmp_path}/out"]
    return lambda *options: subprocess.run(
        [*command, *options], capture_output=True, text=True, check=False
    )


def test_inception_knows_a_cat_and_a_coffee(data_dir):
    inception = Inception()
    logits = inception([data.chelsea(), data.coffee()]) @ inception.weights["fc.weight"].T
    cat, coffee = logits.argmax(axis=1)
    assert cat in (281, 282, 285)  # ImageNet's tabby, tiger cat and Egyptian cat
    assert coffee == 967  # espresso


def test_arcfaces_crop_puts_the_eyes_in_their_place(editor, collins):
    tilted = cv2.warpAffine(collins, cv2.getRotationMatrix2D((128, 128), 20, 0.8), (256, 256))
    crop = arcface.crop(tilted, editor.faces(tilted)[0].landmarks[:, :2])
    marks = editor.faces(crop)[0].landmarks[:, :2]
    eyes = marks[36:48].reshape(2, 6, 2).mean(axis=1)
    np.testing.assert_allclose(eyes, [(38.8, 52.2), (74, 52)], atol=4)


def test_the_baseline_frontalises(editor, layout, collins):
    turned = editor.edit(collins, yaw=35, background="black")
    front = pose.Pose(tf.constant(60.0), tf.eye(3), tf.constant([100.0, 100, 0]))
    result = Hassner(layout, front, 200)(turned, editor.stages.find(turned)[0])
    assert abs(editor.faces(result)[0].pose[0]) < 8


def test_lfws_and_cfps_protocols_are_read(data_dir):
    for read, name, count in ((pairs.lfw, "lfw", 600), (pairs.cfp, "cfp", 700)):
        listed = read(data_dir / name)
        assert (len(listed), sum(pair.same for pair in listed)) == (count, count // 2)
        for (first,), (second,), same, _ in listed:
            people = [shot.path.resolve().parents[name == "cfp"] for shot in (first, second)]
            assert (people[0] == people[1], first.path.is_file()) == (same, True)


def test_ijba_is_verified_by_template(tmp_path, editor, collins, hopper):
    (split := tmp_path / "ijba/split1").mkdir(parents=True)
    lines = ["TEMPLATE_ID,SUBJECT_ID,FILE,MEDIA_ID,FACE_X,FACE_Y,FACE_WIDTH,FACE_HEIGHT,AGE"]
    for name, rgb in (("a", collins), ("b", hopper)):
        cv2.imwrite(f"{split.parent}/{name}.png", rgb[..., ::-1])
    rows = ["1,7,a.png,1", "1,7,gone.png,2", "2,7,a.png,3", "3,8,b.png,4", "4,8,gone.png,5"]
    lines += [f"{row},80,60,100,120," for row in rows]
    (split / "verify_metadata_1.csv").write_text("\r\n".join(lines))
    (split / "verify_comparisons_1.csv").write_text("1,2\n1,3\n3,4\n")
    assert [pair.same for pair in pairs.ijba(split.parent)] == [True, False]

    def by_size(rgb, marks):
        return np.array([len(rgb) == 256, len(rgb) != 256], float)

    (table,) = verification.tables(Bench(editor, tmp_path, "test", 9, "", by_size))
    assert {row["score"] for row in table.rows} == {100}


def test_a_report_keeps_text_as_text(tmp_path):
    table = Table("<b>", "method", [{"name": "<i>", "value": np.inf}])
    report.write(tmp_path, {"weights": "runs/<script>"}, [table])
    page = (tmp_path / "report.html").read_text()
    assert "runs/&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<script>"))
    assert (
        json.loads((tmp_path / "report.json").read_text())["tables"][0]["rows"][0]["value"] is None
    )


def test_a_folder_without_data_sets_is_refused(measure, tmp_path):
    result = measure(f"--data={tmp_path}", "--parts=texture")
    assert result.returncode == 1
    assert result.stderr.endswith("has no celeba\n")


def test_every_part_runs_on_a_few_real_faces(measure, tmp_path, data_dir):
    few = tmp_path / "few"
    (few / "celeba").mkdir(parents=True)
    for name in ("lfw", "london", "aflw2000", "celeba/img_align_celeba"):
        (few / name).symlink_to(data_dir / name)
    shutil.copy(data_dir / "celeba/list_attr_celeba.txt", few / "celeba")
    listed = (data_dir / "celeba/list_eval_partition.txt").read_text().splitlines()
    (few / "celeba/list_eval_partition.txt").write_text("\n".join(listed[-40:]))
    result = measure(f"--data={few}", "--limit=4")
    assert result.returncode == 0, result.stderr
    written = json.loads((tmp_path / "out/report.json").read_text())
    tables = {table["title"]: table["rows"] for table in written["tables"]}
    added = tables["Adding an attribute, below 45 degrees (Tables 2, 3, 6 and 8)"]
    assert [row["faces"] for row in added] == [4] * 5
    assert added[0]["edits found"] == 100
    assert [row["pasted ones found"] is None for row in added] == [True, False, False, True, True]
    assert tables["The judge"][0]["mean"] > 88
    assert tables["Shape"][0]["median"] < 6
    assert len(tables["Frontalising (Table 1)"]) == 10
    assert (tmp_path / "out/report.html").read_text().count("<img") >= 6
