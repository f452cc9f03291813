"""Every learner on a GPU, whose weights then play on a CPU. Needs no Ray."""

import pytest
import torch

import rayworld
from rayworld.data.storage import Location
from rayworld.data.tensors import read_tensors
from rayworld.dreamer.graphs import WARM_UP_CALLS
from rayworld.explore.jobs import PolicyJob
from rayworld.reader.agent import Agent
from rayworld.reader.jobs import TrainJob
from rayworld.reader.model import WorldModel
from rayworld.reader.settings import ModelSettings, TrainSettings
from rayworld.search.settings import SearchSettings
from tests import exploring
from tests.dreaming import learner_for, play_job, random_batch, train_here
from tests.support import scene

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()  # Each test's shapes would count against one limit of recompilations.


@pytest.mark.parametrize("settings", [{"method": "guided"}, {"model__vision": "conv", "model__width": 2}])
def test_a_captured_update_learns_as_an_eager_one_does(settings):
    last = []
    for accelerated in (True, False):
        learner = learner_for("cuda", train__accelerated=accelerated, **settings)
        images = [learner.update(random_batch())[0].item() for _ in range(WARM_UP_CALLS + 100)]
        assert images[-1] < 0.98 * images[WARM_UP_CALLS]
        last.append(images[-1])
    assert last[0] == pytest.approx(last[1], rel=0.1)


def test_a_dreamer_learns_and_resumes(tmp_path):
    def train(steps):
        play = play_job(tmp_path, steps=steps, prefill_steps=500, train__every=10, train__discount=0.5)
        object.__setattr__(play.learner, "gpu", True)
        training, statuses = train_here(play)
        assert training.finish()["device"] == "cuda" and statuses[-1].metrics["return"] > 10
        return statuses[0].updates

    assert train(4_000) == 0 and 350 <= train(4_500) < 375
    assert rayworld.load(tmp_path / "run").act(random_batch().image[0, 0]) in range(3)


@pytest.mark.parametrize(
    ("dynamics", "reward"),
    [
        ("objects", "objects"),
        ("cells", "objects"),
        ("pooled", "objects"),
        ("vqvae", "txt2pi"),
        ("autoregressive", "transformer"),
    ],
)
def test_a_reader_learns_and_resumes(dynamics, reward, dataset, tmp_path):
    folder, model = Location.parse(tmp_path), ModelSettings(dynamics=dynamics, reward=reward)
    job = {"folder": folder, "weights": folder / "weights", "about": {}, "lineage": "", "data": dataset.folder}
    job |= {"frames": 20_000, "model": model, "train": TrainSettings(updates=150, learning_rate=0.002), "seed": 0}
    _, first = TrainJob(**job, until=50, gpu=True).start().advance()
    resumed = TrainJob(**job, until=150, gpu=True).start()
    (middle, _), (_, last) = resumed.advance(), resumed.advance()
    assert (resumed.device, middle) == ("cuda", 100) and last["reward"] < 0.9 * first["reward"]
    agent = Agent(WorldModel.restore(read_tensors(folder / "weights")), SearchSettings())
    assert sum(outcome.probability for outcome in agent.predict(scene(), 0)) == pytest.approx(1)


def test_the_returning_policy_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(exploring, "PolicyJob", lambda **job: PolicyJob(**job, gpu=True))
    settings = {"steps": 8_000, "return_by": "policy", "policy__batch": 128, "policy__width": 64}
    status = exploring.explore_here(exploring.job_for(tmp_path, env=exploring.CORRIDOR, **settings)).status()
    assert status.best_score == 2.5 and status.return_rate > 0.7
