import numpy as np
import pytest
import tensorflow as tf

from tf_pose3d.editing import graphs


@pytest.fixture
def doubled(tmp_path, monkeypatch):
    """Runs a small graph through a new `Graphs`, and counts how often it is traced."""
    monkeypatch.setattr(graphs.platformdirs, "user_cache_path", lambda _: tmp_path)
    factor, traces = tf.Variable(2.0), []

    def trace():
        traces.append(1)
        return tf.function(lambda x: [x * factor]).get_concrete_function(tf.TensorSpec([None]))

    def run(weights="a"):
        np.testing.assert_array_equal(graphs.Graphs(weights).get("double", trace)([1, 2]), [[2, 4]])
        return len(traces)

    return run


def test_a_graph_is_traced_once_for_each_set_of_weights(doubled, tmp_path):
    assert [doubled(weights) for weights in "aabacde"] == [1, 1, 2, 2, 3, 4, 5]
    assert len(list((tmp_path / "graphs").iterdir())) == 3


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_file_that_is_cut_short_is_traced_again(doubled, tmp_path, kept):
    doubled()
    (path,) = tmp_path.rglob("*.pb")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [doubled(), doubled()] == [2, 2]


def test_a_cache_that_cannot_be_written_is_done_without(doubled, tmp_path):
    (tmp_path / "graphs").touch()
    assert [doubled(), doubled()] == [1, 2]


def test_weights_that_a_loop_reads_are_stored_once(tmp_path, monkeypatch):
    monkeypatch.setattr(graphs.platformdirs, "user_cache_path", lambda _: tmp_path)
    matrix = np.roll(np.eye(200, dtype=np.float32), 1, axis=1)
    weights = tf.Variable(matrix)

    @tf.function(input_signature=[tf.TensorSpec([1, 200]), tf.TensorSpec([], tf.int32)])
    def rolled(x, times):
        for _ in tf.range(times):
            x @= weights
        return [x]

    run = graphs.Graphs("a").get("rolled", rolled.get_concrete_function)
    np.testing.assert_array_equal(run(matrix[:1], 3)[0], matrix[3:4])
    assert next(tmp_path.rglob("*.pb")).stat().st_size < 1.2 * matrix.nbytes
