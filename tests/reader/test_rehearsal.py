import subprocess
import sys

COUNT_KERNELS = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from rayworld.data.dataset import Dataset
from rayworld.data.storage import Location
from rayworld.envs.rtfm.game import game_of
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.reader import rehearsal
from rayworld.reader.rehearsal import Agent, Learner, ModelSettings, SearchSettings, TrainSettings, np, pa
from rayworld.rollout.play import play
from rayworld.rollout.policies import agent_policy

def count():
    kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
    ours = ("rayworld.reader", "rayworld.search")
    print(sum(len(each.signatures) for each in kernels if each.__module__.startswith(ours)))

rehearsal.rehearse_learning()
count()
learner = Learner(ModelSettings(), TrainSettings(), actions=5, seed=0, device="cpu")
learner.study(Dataset.open(Location(sys.argv[1])).read(1000))
for _ in range(30):
    learner.update()
count()
rehearsal.rehearse_planning()
count()
policy = agent_policy(Agent(learner.model, SearchSettings(simulations=2)))
play(game_of(GameSpec()), np.arange(2), policy, pa.repeat("", 2))
count()
"""


def test_the_real_work_needs_no_kernel_that_its_rehearsal_did_not(dataset):
    answer = subprocess.run([sys.executable, "-c", COUNT_KERNELS, str(dataset.folder)], capture_output=True, text=True)
    rehearsed, trained, rehearsed_planning, played = map(int, answer.stdout.split() or [answer.stderr])
    assert 0 < rehearsed == trained < rehearsed_planning == played
