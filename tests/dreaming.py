"""Small Dreamers, and their training in one process."""

import numpy as np
import torch

from rayworld.data.recordings import Recording
from rayworld.data.storage import Location
from rayworld.dreamer.learner import Learner
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.replay import Batch
from rayworld.pipelines.pipeline import Home, Placement
from rayworld.pipelines.wodid.recipes import read_recipes, stacked_defaults
from rayworld.pipelines.wodid.run import WodidRun
from rayworld.pipelines.wodid.settings import WodidSettings

CUE, IMAGE, ACTIONS = "tests.games:Cue-v0", (6, 6, 1), 3


def dotted(settings):
    return {name.replace("__", "."): value for name, value in settings.items()}


def settings_for(preset="tiny", method="plain", **settings):
    return WodidSettings.from_flat(stacked_defaults({"preset": preset, "method": method, **dotted(settings)}))


def learner_for(device="cpu", **settings):
    torch.manual_seed(0)
    chosen = settings_for(**settings)
    networks = Networks(chosen.model, image=IMAGE, actions=ACTIONS)
    networks.vision.adapt(torch.from_numpy(random_batch().image))
    return Learner(networks, chosen.train, device=device)


def random_batch(length=6, size=4, seed=0):
    rng, shape = np.random.default_rng(seed), (length, size)
    actions, advice = rng.integers(ACTIONS, size=(2, *shape))
    rewards, to_go = rng.normal(size=(2, *shape)).astype(np.float32)
    images = rng.integers(256, size=(*shape, *IMAGE), dtype=np.uint8)
    return Batch(images, actions, rewards, to_go, np.zeros(shape, bool), advice)


def as_tensors(batch):
    return Batch(*map(torch.from_numpy, batch))


def episode(rows, *, first=0, terminated=False, rewarded=(), lost=()):
    """Each row's pixels hold its number, from `first`, in two digits of base 256."""
    numbers, images = np.arange(first, first + rows), np.zeros((rows, *IMAGE), np.uint8)
    images[:, 0, 0, 0], images[:, 0, 1, 0] = divmod(numbers, 256)
    actions = np.append(-1, numbers[1:] % ACTIONS).astype(np.int16)
    rewards, lost_life = np.isin(np.arange(rows), rewarded) * 1.0, np.isin(np.arange(rows), lost)
    return Recording(images, actions, rewards, lost_life, terminated, 0, actions[:0])


def numbers_of(windows):
    return 256 * windows["image"][..., 0, 0, 0].astype(int) + windows["image"][..., 0, 1, 0]


def run_for(folder, relatives=(), **settings):
    chosen = {"preset": "tiny", "env": CUE, "prefill": "random", "probe_steps": 0} | dotted(settings)
    (recipe,) = read_recipes([chosen], Placement())
    return WodidRun(
        recipe, Home(Location.parse(folder), "run", tuple(Location.parse(each) / "run" for each in relatives))
    )


def play_job(folder, relatives=(), **settings):
    return run_for(folder, relatives, **settings).play_job(is_guided=False, guide_steps=0)


def train_here(play, until=None):
    """Returns the training and each of its statuses."""
    job, training, collector = play.learner, play.learner.start(), play.start()
    statuses = [training.learn([])]
    while (status := statuses[-1]).steps < (until or job.steps) or status.updates < job.updates_by(status.steps):
        if status.steps < job.prefill_steps:
            experiences = [collector.play(None, job.prefill_steps - status.steps, flush=True)]
        elif status.updates < job.updates_by(status.steps):
            experiences = []
        else:
            experiences = [collector.play(training.briefing(), min(play.collect.round, job.steps - status.steps))]
        statuses.append(training.learn(experiences))
    return training, statuses
