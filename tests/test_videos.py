from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from tf_pose3d.editing.tracking import Tracker


def write(path, frames, times=None, rotation=0, codec="libx264", sound="aac"):
    with av.open(str(path), "w") as container:
        container.metadata["location"] = "+48.8584+002.2945/"
        stream = container.add_stream(codec, 25, {"crf": "8"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = "yuv444p" if codec == "libx264" else "yuv420p"
        stream.codec_context.time_base = Fraction(1, 1000 if times else 25)
        if rotation:
            stream.set_display_rotation(rotation)
        audio = container.add_stream(sound, 48000, layout="mono")
        for time, rgb in zip(times or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts = time
            container.mux(stream.encode(frame))
        tone = av.AudioFrame.from_ndarray(np.sin(np.float32([range(9600)]) / 9), "fltp", "mono")
        tone.sample_rate, tone.pts = 48000, 0
        container.mux([*stream.encode(), *audio.encode(tone), *audio.encode()])


def read(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    with av.open(str(path)) as container:
        sound = b"".join(map(bytes, container.demux(audio=0)))
    return [np.int32(f.to_ndarray(format="rgb24")) for f in frames], [f.time for f in frames], sound


def noisy(rgb, count):
    noise = np.random.default_rng(0).normal(0, 4, (count, *rgb.shape))
    return list(np.uint8(np.clip(rgb + noise, 0, 255)))


def test_a_phones_video_comes_out_upright_with_its_timing_and_sound(run, editor, collins):
    upright = collins[:255]
    write("b.MOV", [np.rot90(upright, -1)] * 4, [0, 40, 170, 200], rotation=90)
    assert run("edit b.MOV --add sunglasses --out out")[:2] == (0, ["out/b.MOV"])
    frames, times, sound = read("out/b.MOV")
    assert (times, sound) == read("b.MOV")[1:]
    assert np.abs(frames[-1][:255] - editor.edit(upright, add="sunglasses")).mean() < 4
    assert b"48.8584" in Path("b.MOV").read_bytes()
    assert b"48.8584" not in Path("out/b.MOV").read_bytes()


@pytest.mark.parametrize(
    ("name", "codec", "sound", "written"),
    [("b.webm", "libvpx", "libopus", "b.webm"), ("b.avi", "mpeg4", "mp3", "b.mkv")],
)
def test_other_containers_are_found_in_a_folder(run, collins, name, codec, sound, written):
    write(f"in/{name}", [collins] * 3, codec=codec, sound=sound)
    assert run("edit in --add lipstick --out out")[:2] == (0, ["out/a.png", f"out/{written}"])
    steps = (np.diff(read(path)[1]) for path in (f"out/{written}", f"in/{name}"))
    np.testing.assert_allclose(*steps, atol=2e-3)


def test_a_bad_video_gets_one_line_and_leaves_no_file(run, collins):
    write("blank.mp4", [0 * collins] * 2)
    write("whole.mp4", noisy(collins, 3))
    Path("cut.mp4").write_bytes(Path("whole.mp4").read_bytes()[:50000])
    Path("list.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    status, _, errors = run("edit blank.mp4 cut.mp4 list.mp4 --out out")
    assert (status, errors[0]) == (1, "blank.mp4: no face found")
    assert all("broken video" in line for line in errors[1:3])
    assert not list(Path("out").iterdir())


def test_frames_without_a_face_pass_through_and_the_next_face_is_found(editor, collins, hopper):
    other = np.ascontiguousarray(hopper[:512:2, ::2])
    frames = [collins, collins, 0 * collins + 90, other, collins]
    results = list(editor.video(frames, add="lipstick"))
    np.testing.assert_array_equal(results[2], frames[2])
    for index in (3, 4):
        np.testing.assert_array_equal(results[index], editor.edit(frames[index], add="lipstick"))


def test_a_still_head_holds_still_and_its_edit_does_not_flicker(editor, collins):
    frames = noisy(collins, 20)
    tracker = Tracker(editor.stages.find, editor.stages.follow)
    points = np.concatenate([tracker(frame) for frame in frames])
    assert np.linalg.norm(np.diff(points[..., :2], axis=0), axis=-1).mean(axis=1).max() < 0.3
    results = np.int32(list(editor.video(frames[:8], add="sunglasses,bangs")))
    drawn = (np.abs(results[0] - frames[0]) > 20).any(axis=-1)
    flicker, noise = (np.abs(np.diff(np.int32(x), axis=0))[:, drawn] for x in (results, frames))
    assert flicker.mean() < 0.6 * noise.mean()


def test_a_held_edit_follows_the_head_and_then_the_light(editor, collins):
    frames = [np.roll(np.uint8(collins * (1 - 0.02 * i)), 3 * i, axis=1) for i in range(7)]
    for frame, result in zip(frames, editor.video(frames, add="sunglasses,lipstick"), strict=True):
        still = np.int32(editor.edit(frame, add="sunglasses,lipstick"))
        assert np.abs(still - result).sum() < 0.2 * np.abs(still - frame).sum()


def test_a_moving_head_is_followed_without_lag(editor, collins):
    tracker = Tracker(editor.stages.find, editor.stages.follow)
    middles = [tracker(np.roll(collins, 3 * i, axis=1))[0, :, 0].mean() for i in range(8)]
    np.testing.assert_allclose(middles - middles[0], 3 * np.arange(8), atol=0.7)
