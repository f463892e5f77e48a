"""Keeps traced graphs in the user's cache folder, so that only the first run pays for tracing.

A graph is stored with its weights as constants, already optimised, under a fingerprint of all that
made it. It runs in a session of its own, since that skips building Keras models and functions.
"""

import contextlib
import hashlib
import importlib.metadata
import os
import platform
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.python.framework.convert_to_constants import (
    convert_variables_to_constants_v2_as_graph,
)
from tensorflow.python.grappler.tf_optimizer import OptimizeGraph
from tqdm import tqdm

from tf_pose3d import files

Trace = Callable[[], tf.types.experimental.ConcreteFunction]

_KEPT = 3  # sets of weights, the last used
_LIBRARIES = ("keras", "mtcnn", "tensorflow-graphics")
_PACKAGE = Path(__file__).parents[1]
_SOURCES = (
    *("attributes.py", "store.py", "data/celeba.py", "data/sources.py"),
    *("editing/*.py", "geometry/*.py", "networks/*.py"),
)
_INPUTS, _OUTPUTS = "inputs", "train_op"  # The optimiser keeps what a collection so named lists.
_INLINE = tf.compat.v1.RunOptions(inter_op_thread_pool=-1)

# Lets a session choose its own number of threads, and leaves the rest of the process its default.
os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")


def _fingerprint(weights: str) -> str:
    # The optimiser fuses operations for one processor, and a home folder may serve several.
    about = [weights, *platform.uname(), tf.__version__, os.environ.get("TF_ENABLE_ONEDNN_OPTS")]
    digest = hashlib.sha256(repr([about, *map(importlib.metadata.version, _LIBRARIES)]).encode())
    for path in (path for pattern in _SOURCES for path in sorted(_PACKAGE.glob(pattern))):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:20]


def _drop_unread(graph: tf.compat.v1.GraphDef) -> None:
    """Folding copies weights into a loop, and leaves the originals as inputs that nothing reads."""
    inputs = {node.name: {name.partition(":")[0] for name in node.input} for node in graph.node}
    read = set().union(*inputs.values())
    idle = {node.name for node in graph.node if node.op == "Enter" and node.name not in read}
    entered = set().union(*map(inputs.pop, idle))
    unread = entered.difference(*inputs.values())
    for node in graph.node:
        if node.op == "Const" and node.name in unread:
            empty = tf.make_tensor_proto([], node.attr["dtype"].type)
            node.attr["value"].tensor.CopyFrom(empty)


def _frozen(function: tf.types.experimental.ConcreteFunction) -> tf.compat.v1.MetaGraphDef:
    frozen, graph = convert_variables_to_constants_v2_as_graph(function, aggressive_inlining=True)
    for node in graph.node:
        node.device = "/device:CPU:0"
    stored = tf.compat.v1.MetaGraphDef(graph_def=graph)
    for name, tensors in ((_INPUTS, frozen.inputs), (_OUTPUTS, frozen.outputs)):
        stored.collection_def[name].node_list.value.extend(tensor.name for tensor in tensors)
    stored.graph_def.CopyFrom(OptimizeGraph(tf.compat.v1.ConfigProto(), stored))
    stored.graph_def.library.Clear()
    _drop_unread(stored.graph_def)
    return stored


def _runner(stored: tf.compat.v1.MetaGraphDef) -> Callable[..., list[np.ndarray]]:
    with tf.Graph().as_default() as graph:
        tf.graph_util.import_graph_def(stored.graph_def, name="")
    # The operations are too small to share among threads. Independent ones run side by side.
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    session = tf.compat.v1.Session(graph=graph, config=config)
    inputs, outputs = (
        list(map(graph.get_tensor_by_name, stored.collection_def[name].node_list.value))
        for name in (_INPUTS, _OUTPUTS)
    )

    def run(*values: Any) -> list[np.ndarray]:
        feed = dict(zip(inputs, map(np.asarray, values), strict=True))
        # A caller with threads of its own is using the other cores already.
        alone = threading.current_thread() is threading.main_thread()
        return session.run(outputs, feed, None if alone else _INLINE)

    return run


class Graphs:
    def __init__(self, weights: str) -> None:
        self.folder = platformdirs.user_cache_path("tf-pose3d") / "graphs" / _fingerprint(weights)
        self._loaded: dict[str, Callable[..., list[np.ndarray]]] = {}
        self._lock = threading.Lock()
        with contextlib.suppress(OSError):
            os.utime(self.folder)

    def get(self, name: str, trace: Trace) -> Callable[..., list[np.ndarray]]:
        """Returns a function from a graph's flat inputs to its flat outputs."""
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = _runner(self._stored(self.folder / f"{name}.pb", trace))
            return self._loaded[name]

    def _stored(self, path: Path, trace: Trace) -> tf.compat.v1.MetaGraphDef:
        with contextlib.suppress(OSError, DecodeError):
            stored = tf.compat.v1.MetaGraphDef.FromString(path.read_bytes())
            if len(stored.collection_def) == 2:  # They come last, so the file is whole.
                return stored
        note = f"Preparing '{path.stem}', for this first run only"
        with tqdm(bar_format=note, leave=False, disable=None):
            stored = _frozen(trace())
        with contextlib.suppress(OSError):  # Without a folder to write to, each run traces.
            with files.atomic(path) as partial:
                partial.write_bytes(stored.SerializeToString())
            for stale in sorted(self.folder.parent.iterdir(), key=os.path.getmtime)[:-_KEPT]:
                shutil.rmtree(stale)
        return stored
