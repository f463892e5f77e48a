"""Measures the unwrap's round trip, and TC-GAN against a mirror fill, on CelebA."""

import json
from pathlib import Path

import numpy as np
from absl import flags

import tf_pose3d
from tf_pose3d import commands, photos
from tf_pose3d.data import celeba
from tf_pose3d.evaluation import texture
from tf_pose3d.geometry import pose, unwrap

CELEBA = flags.DEFINE_string("celeba", None, "CelebA's folder.", required=True)
SPLIT = flags.DEFINE_enum("split", "validation", ["validation", "test"], "Tune on validation.")
COUNT = flags.DEFINE_integer("count", 300, "How many of the split's first photos to use.")
MODEL = flags.DEFINE_string("model", None, "A run whose networks replace the shipped ones.")

YAW = 60.0


def main() -> None:
    pipeline, root = tf_pose3d.load(MODEL.value).pipeline, Path(CELEBA.value)
    layout = pipeline.layout
    names = [name for name, split in celeba.splits(root).items() if split == SPLIT.value]
    trips, scores = [], []
    for index, name in enumerate(names[: COUNT.value]):
        photo = photos.read(root / name).rgb
        for points in pipeline.find(photo)[:1]:
            trips.append(texture.round_trip(photo, points, layout))
            head = pose.fit(points, layout.reference)
            if abs(pose.to_angles(head.rotation)[0]) < 15:
                maps = unwrap.unwrap(photo, layout.mesh(points), head.scale, layout)
                yaw = YAW * (-1) ** index
                scores.append(
                    texture.completion_scores(pipeline.completer, *maps, points, yaw, layout)
                )
    report = {
        "round_trip": {
            "faces": len(trips),
            "mean": np.mean(trips),
            "share_at_35_db": np.greater_equal(trips, 35).mean(),
        },
        "completion": {
            "faces": len(scores),
            **{key: np.mean([score[key] for score in scores]) for key in scores[0]},
            "share_won": np.mean([score["tc_gan"] > score["mirror"] for score in scores]),
        },
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    commands.run(main)
