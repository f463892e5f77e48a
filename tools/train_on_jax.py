"""Trains a pack from pack_run.py under JAX, for a GPU machine that has no TensorFlow.

KERAS_BACKEND=jax python tools/train_on_jax.py --pack=DIR --out=DIR --seconds=600

The networks, losses and optimisers are those of `python -m tf_pose3d.train`. The schedule runs on
the clock, and the optimisers' state is not stored.
"""

import functools
import itertools
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import keras
import numpy as np
from absl import flags

from tf_pose3d import commands, threads, weight_files
from tf_pose3d.data import draws, pictures
from tf_pose3d.networks import attribute_generator, discriminator, retoucher
from tf_pose3d.training import games, losses, optimizers
from tf_pose3d.training.games import Batch
from tf_pose3d.training.settings import Settings

PACK = flags.DEFINE_string("pack", None, "What pack_run.py wrote.", required=True)
OUT = flags.DEFINE_string("out", None, "The folder to write, for --model.", required=True)
SECONDS = flags.DEFINE_float("seconds", 600, "How long to train, after compiling.", 1)
CHANGES = flags.DEFINE_string("changes", "{}", "Settings to replace, as a JSON object.")
WORKERS = flags.DEFINE_integer("workers", 2, "Threads that make batches.", 1)

_SAVE_EVERY = 30  # seconds


class Task(NamedTuple):
    builders: dict[str, Callable[..., keras.Model]]  # by file name; the discriminator's is last
    game: Callable[..., Any]  # from those networks
    draw: Callable[[int], Any]  # a step's examples, on the host
    batch: Callable[[Any], Batch]  # from those, on the device


def _attribute(settings: Settings, pack: dict[str, np.ndarray]) -> Task:
    attribute, size = json.loads(str(pack["attribute"])), settings.batch_size
    for key in [key for key in pack if key.endswith(".texture")]:
        pack[key] = np.stack(list(map(pictures.decode, pack[key])))

    def side(label: str, random: np.random.Generator) -> tuple[Batch, np.ndarray]:
        parts = []
        for index, places in enumerate(np.array_split(range(size), int(pack["sources"]))):
            rows = random.choice(pack[f"{label}.{index}.rows"], len(places))
            parts.append({name: pack[f"{label}.{index}.{name}"][rows] for name in draws.WINDOW})
        cuts = jax.tree.map(lambda *columns: np.concatenate(columns), *parts)
        return cuts, random.standard_normal((size, draws.WINDOW_NOISE), np.float32)

    def draw(step: int) -> tuple[Batch, Batch]:
        random = np.random.default_rng([settings.seed, step])
        noise = random.standard_normal((size, attribute_generator.STYLE_SIZE), np.float32)
        shift = random.integers(-draws.SHIFT, draws.SHIFT + 1, (1, 2), np.int32)
        return {x: side(x, random) for x in ("without", "with")}, {"noise": noise, "shift": shift}

    def batch(drawn: tuple[Batch, Batch]) -> Batch:
        sides, rest = drawn
        mirrored = attribute["mirrored"]
        return rest | {
            x: draws.windows(cuts, noise, mirrored) for x, (cuts, noise) in sides.items()
        }

    generator = functools.partial(attribute_generator.build, pack["mask"], pack["painted"])
    parts = {
        "add": functools.partial(generator, **attribute["adding"]),
        "remove": generator,
        "discriminator": functools.partial(discriminator.build, attribute["size"], 4),
    }
    game = functools.partial(
        games.AttributeGame, settings, mask=pack["mask"], judged=pack["judged"]
    )
    return Task({f"{attribute['name']}.{x}": parts[x] for x in parts}, game, draw, batch)


def _retouching(settings: Settings, pack: dict[str, np.ndarray]) -> Task:
    judge = functools.partial(discriminator.build, (retoucher.SIZE,) * 2, 1)
    return Task(
        {"retoucher": retoucher.build, "retoucher.discriminator": judge},
        functools.partial(games.RetouchingGame, settings),
        lambda step: draws.turns(pack["turns"], settings.batch_size, [settings.seed, step]),
        lambda drawn: {name: x / 255 for name, x in zip(draws.TURN, drawn, strict=True)},
    )


class Run:
    """All state is one list of arrays, which `step` maps to the next."""

    def __init__(self, settings: Settings, task: Task, pack: Path) -> None:
        self.settings, self.task = settings, task
        self.headers: dict[str, dict[str, Any]] = {}
        *generators, judge = (self._load(pack, name) for name in task.builders)
        self.exported = [*(self._load(pack, name) for name in list(task.builders)[:-1]), judge]
        self.averages = list(zip(generators, self.exported[:-1], strict=True))
        self.game = task.game(*generators, judge)
        self.players = [w for g in generators for w in g.trainable_weights], judge.trainable_weights
        self.optimizers = [
            optimizers.make(kind, 0.0, settings, global_clipnorm=settings.clip_norm or None)
            for kind in (settings.optimizer, settings.discriminator_optimizer)
        ]
        for optimizer, weights in zip(self.optimizers, self.players, strict=True):
            optimizer.build(weights)
        owners = *generators, *self.exported, *self.optimizers
        self.variables = [variable for owner in owners for variable in owner.variables]

    def _load(self, pack: Path, name: str) -> keras.Model:
        with np.load(pack / f"{name}.npz") as arrays:
            self.headers[name] = weight_files.header(arrays)
            network = self.task.builders[name](**self.headers[name]["options"])
            network.set_weights(weight_files.weights(arrays))
        return network

    def step(self, state: list[Any], drawn: Any, step: Any, share: Any) -> tuple[list[Any], Batch]:
        settings, batch = self.settings, self.task.batch(drawn)
        now = list(zip(self.variables, state, strict=True))
        values = {id(variable): value for variable, value in now}

        def gradient(side: int, loss: Callable[[games.Round], Any]) -> tuple[list[Any], Batch]:
            def of(weights: list[Any]) -> tuple[Any, Batch]:
                with keras.StatelessScope([*now, *zip(self.players[side], weights, strict=True)]):
                    played = self.game.play(batch, step)  # XLA merges the sides' forward passes.
                    return loss(played), played.terms

            return jax.grad(of, has_aux=True)([values[id(w)] for w in self.players[side]])

        def r1(played: games.Round) -> Any:
            slope = jax.grad(lambda real: played.score(real).sum())(played.real)
            return settings.r1 * losses.lazy_r1(slope)

        theirs, terms = gradient(0, lambda played: played.objectives[0])
        plain = gradient(1, lambda played: played.objectives[1])[0]
        its = jax.lax.cond(
            step % losses.R1_EVERY == 0,
            lambda: jax.tree.map(keras.ops.add, plain, gradient(1, r1)[0]),
            lambda: plain,
        )
        rates = settings.learning_rate, settings.discriminator_rate
        with keras.StatelessScope(now) as scope:
            for optimizer, rate, found in zip(self.optimizers, rates, (theirs, its), strict=True):
                optimizer.learning_rate = rate * share
                optimizer.apply(found)
            for trained, averaged in self.averages:
                optimizers.average(trained, averaged, step + 1, settings)
        return list(map(scope.get_current_value, self.variables)), terms

    def save(self, state: list[Any], out: Path) -> None:
        values = dict(zip(map(id, self.variables), jax.device_get(state), strict=True))
        if not all(np.isfinite(value).all() for value in values.values()):
            raise FloatingPointError("a weight is not finite")
        for (name, header), network in zip(self.headers.items(), self.exported, strict=True):
            weight_files.write(
                out / f"{name}.npz", header, [values[id(w)] for w in network.weights]
            )


def main() -> None:
    pack, out = Path(PACK.value), Path(OUT.value)
    given = json.loads((pack / "settings.json").read_text()) | json.loads(CHANGES.value)
    settings = Settings(**given)
    keras.config.set_dtype_policy(settings.precision.replace("auto", "mixed_bfloat16"))
    with np.load(pack / "examples.npz") as arrays:
        task = (_retouching if "turns" in arrays else _attribute)(settings, dict(arrays))
    run = Run(settings, task, pack)
    state = [variable.value for variable in run.variables]
    take_step = jax.jit(run.step, donate_argnums=0).lower(state, task.draw(0), 0, 0.0).compile()

    start = saved = time.monotonic()
    for step, drawn in enumerate(threads.in_order(task.draw, itertools.count(), WORKERS.value)):
        left = 1 - (time.monotonic() - start) / SECONDS.value
        share = min((step + 1) / optimizers.WARMUP_STEPS, left / (1 - settings.decay_from), 1.0)
        state, terms = take_step(state, drawn.result(), step, max(share, 0.0))
        if left <= 0 or time.monotonic() > saved + _SAVE_EVERY:
            run.save(state, out)
            saved = time.monotonic()
            print(f"step {step + 1}:", *(f"{k} {v:.3f}" for k, v in terms.items()), flush=True)
        if left <= 0:
            return


if __name__ == "__main__":
    commands.run(main)
