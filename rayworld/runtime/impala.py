"""Model-free txt2π, trained by RLlib's IMPALA on the Gymnasium environment.

RLlib's own checkpoints are pickles, so the weights and the optimiser are stored as those of the other learners are.
"""

import math
import queue
import threading
from typing import Any

import torch
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.algorithms.impala.torch.impala_torch_learner import IMPALATorchLearner
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor

from rayworld.base.devices import device_for
from rayworld.base.errors import RayworldError
from rayworld.base.pacing import Pace
from rayworld.data.study import WEIGHTS
from rayworld.data.tensors import TensorFile, read_if_whole, write_tensors
from rayworld.data.torch_state import load_arrays, moments_of, restore_moments
from rayworld.envs.rtfm.env import RTFMEnv
from rayworld.reader.paper.policy import Policy
from rayworld.reader.training import CHECKPOINT_SECONDS, LATEST
from rayworld.runtime.impala_jobs import ImpalaJob

DISCOUNT = 0.99
MOST_PLAYERS = 24


class Environment(RTFMEnv):
    def __init__(self, options: dict[str, Any]) -> None:  # As RLlib calls it.
        super().__init__(**options)


class Module(TorchRLModule, ValueFunctionAPI):
    model_config: Any

    def setup(self) -> None:
        self.policy = Policy(self.model_config["vocabulary"], self.model_config["actions"])

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        features = self.policy.observe(batch[Columns.OBS], self.model_config["size"])
        return {Columns.ACTION_DIST_INPUTS: self.policy.actor(features), Columns.EMBEDDINGS: features}

    def _forward_exploration(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        with torch.no_grad():
            return {Columns.ACTION_DIST_INPUTS: self._forward(batch)[Columns.ACTION_DIST_INPUTS]}

    def compute_values(self, batch: dict[str, Any], embeddings: Tensor | None = None) -> Tensor:
        return self.policy.critic(self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings)[:, 0]


class Learner(IMPALATorchLearner):
    def compute_loss_for_module(self, *, batch: dict[str, Any], **others: Any) -> Any:
        """RLlib ends each piece of an episode with a dummy step, whose target is 0, so that lasting until then would
        be worth 0. With no importance weight, its target is the critic's own value.
        """
        certain = batch[Columns.ACTION_LOGP].masked_fill(~batch[Columns.LOSS_MASK].bool(), math.inf)
        return super().compute_loss_for_module(batch={**batch, Columns.ACTION_LOGP: certain}, **others)


def _configure(job: ImpalaJob) -> Any:
    game, train = job.game, job.train
    options = {"variant": game.variant, "size": game.size, "wording": game.wording}
    env: Any = Environment(options)
    network = {"vocabulary": env.vocabulary[1:], "actions": int(env.action_space.n), "size": game.size}
    config: Any = IMPALAConfig()
    config.environment(Environment, env_config=options, disable_env_checking=True)
    config.rl_module(rl_module_spec=RLModuleSpec(Module, model_config=network))
    config.training(lr=train.learning_rate, gamma=DISCOUNT, entropy_coeff=train.entropy)
    config.training(train_batch_size_per_learner=train.batch)
    config.learners(num_learners=0, learner_class=Learner)
    config.learners(num_gpus_per_learner=int(device_for(gpu=job.gpu) == "cuda"))
    config.env_runners(
        num_env_runners=min(max(job.spare_cores, 0), MOST_PLAYERS),
        num_envs_per_env_runner=train.batch // train.unroll,
        rollout_fragment_length=train.unroll,
    )
    config.training(timeout_s_sampler_manager=0.1)  # Or waiting for them takes a core.
    return config.reporting(min_time_s_per_iteration=1).debugging(seed=job.seed % 2**31)


class Impala:
    def __init__(self, job: ImpalaJob) -> None:
        torch.set_num_threads(job.train.threads)
        self._job, self._algorithm = job, _configure(job).build_algo()
        learner = self._algorithm.learner_group._learner
        self._policy, self._optimiser = learner.module[DEFAULT_MODULE_ID].policy, learner.get_optimizer()
        self._earlier = 0
        if checkpoint := self._usable_checkpoint():
            load_arrays(self._policy, checkpoint.arrays)
            restore_moments(self._optimiser, checkpoint.arrays)
            self._earlier = checkpoint.about["frames"]
            self._algorithm.env_runner_group.sync_weights(from_worker_or_learner_group=self._algorithm.learner_group)
        self._frames, self._pace = self._earlier, Pace(CHECKPOINT_SECONDS)

    def _usable_checkpoint(self) -> TensorFile | None:
        job, usable = self._job, []
        for folder in (job.folder, *job.relatives):
            stored = read_if_whole(folder / LATEST)
            if stored and stored.about["lineage"] == job.lineage and stored.about["budget"] <= job.until:
                usable.append(stored)
        return max(usable, key=lambda stored: stored.about["frames"], default=None)

    def advance(self) -> tuple[int, dict[str, float]]:
        """The frames played so far, and the recent episodes' mean return. The last spell writes the weights."""
        job, figures = self._job, {}
        if self._frames < job.until:
            played = self._iterate().get("env_runners", {})
            self._frames = self._earlier + int(played.get("num_env_steps_sampled_lifetime", 0))
            if math.isfinite(mean := played.get("episode_return_mean", math.nan)):
                figures["return"] = float(mean)
        if self._frames >= job.until or self._pace.is_due:
            self._save()
        return self._frames, figures

    def _iterate(self) -> dict[str, Any]:
        """RLlib waits for ever on a learner thread that has failed, so it is kept off this one."""
        answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.excepthook = lambda failure: answers.put(failure.exc_value)
        threading.Thread(target=lambda: answers.put(self._algorithm.train()), daemon=True).start()
        answer = answers.get()
        if not all(parameter.isfinite().all() for parameter in self._policy.parameters()):
            raise RayworldError(f"training diverged after frame {self._frames:,}; lower train.learning_rate")
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def _save(self) -> None:
        job, (arrays, about) = self._job, self._policy.export()
        place = {"lineage": job.lineage, "budget": job.until, "frames": self._frames}
        with self._pace.saving():
            write_tensors(
                job.folder / LATEST, TensorFile({**arrays, **moments_of(self._optimiser)}, {**about, **place})
            )
        if self._frames >= job.until:
            summary = {"frames": self._frames, "simulator_calls": 0, "device": self._policy.actor.weight.device.type}
            write_tensors(job.folder / WEIGHTS, TensorFile(arrays, {**about, **job.about, "summary": summary}))
