"""TC-GAN's examples from real side views, each with the same person's front view as its truth.

A turned front view is a poor model of a real profile, whose fit errs more and whose light differs.
"""

import tensorflow as tf

from tf_pose3d.data import faces, london
from tf_pose3d.data.records import Records
from tf_pose3d.editing import completion
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import pose, sampling
from tf_pose3d.geometry.layout import FLIP_X, Layout, upsample
from tf_pose3d.networks.tc_gan import SIZE

_FRONTAL = 20.0


def _example(side: faces.Face, front: faces.Face, layout: Layout) -> faces.Face:
    (shown, seen), (truth, known) = faces.decode(side), faces.decode(front)
    rotation = pose.fit(side["points"], layout.reference).rotation
    seen = completion.trusted(seen, completion.edge_on(rotation, layout))
    shown, truth = tf.unstack(completion.shrink(tf.stack([shown, truth]), SIZE))
    seen, known = upsample(seen, SIZE), upsample(known, SIZE)
    # The front view takes the side view's light, on both sides, so that the two meet unseen.
    both = sampling.smoothstep(seen, 0.5, 1.0) * known
    tones = sampling.spread(tf.concat([shown, truth], axis=-1), both)
    tones = sampling.blurred(sampling.blurred(tones, 13), 13) + 0.03
    light, near = tones[..., :3] / tones[..., 3:], sampling.blurred(both, 41) + 1e-4
    light = (light * near + (light * near)[:, ::-1]) / (near + near[:, ::-1])
    truth = tf.minimum(truth * light, 1.0)
    return {
        "shown": shown,
        "truth": truth + sampling.smoothstep(seen, 0.2, 1.0) * (shown - truth),
        "known": tf.maximum(known, seen),
        "seen": seen,
        "position": completion.relative_position(layout.mesh(side["points"][None]), SIZE)[0],
    }


class ViewPairs:
    def __init__(self, records: Records, split: str, layout: Layout, size: int) -> None:
        rows = list(records.read(records.or_train(split)))
        sittings = [london.sitting(row["name"].numpy().decode()) for row in rows]
        frontal = [abs(row["angles"][0]) < _FRONTAL for row in rows]
        listed = list(zip(rows, sittings, frontal, strict=True))
        fronts = {sitting: row for row, sitting, is_front in listed if is_front}
        make = tf.function(lambda side, front: _example(side, front, layout))
        examples = [
            make(row, fronts[sitting])
            for row, sitting, is_front in listed
            if not is_front and sitting in fronts
        ]
        if not examples:
            raise InputError(f"{records.folder}: has nobody with both a front and a side view")
        self._columns = tf.nest.map_structure(lambda *parts: tf.stack(parts), *examples)
        self._size = size

    def __call__(self, seed: tf.Tensor) -> faces.Face:
        """Returns a batch like `CompletionBatches`', in varied light: there are few people."""
        seeds = tf.random.experimental.stateless_split(seed)
        batch = faces.pick(self._columns, self._size, seeds[0])
        noise = tf.random.stateless_normal([self._size, 1, 1, 7], seeds[1])
        flipped = {name: value[:, :, ::-1] for name, value in batch.items()}
        flipped["position"] *= FLIP_X
        batch = {name: tf.where(noise[..., :1] > 0, flipped[name], batch[name]) for name in batch}
        gain = tf.exp(
            0.22 * noise[..., 1:2] + 0.04 * noise[..., 2:5] + 0.05 * noise[..., 5:6] * (1, 0, -1)
        )
        for name in ("shown", "truth"):
            batch[name] = tf.minimum(gain * batch[name] ** tf.exp(0.2 * noise[..., 6:]), 1.0)
        return batch
