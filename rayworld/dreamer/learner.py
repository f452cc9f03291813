"""One update of the world model, the actor and the critic. It has fixed shapes and reads nothing back to the host."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rayworld.data.tensors import TensorFile
from rayworld.data.torch_state import moments_of, restore_moments
from rayworld.dreamer import losses
from rayworld.dreamer.allocation import keep_freed_memory
from rayworld.dreamer.graphs import Graphed
from rayworld.dreamer.layers import MLP, Ones, draw
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.replay import Batch
from rayworld.dreamer.rssm import State
from rayworld.dreamer.settings import TrainSettings

METRICS = ("image", "reward", "discount", "kl", "imitation", "grounding", "value", "critic", "entropy", "gradient")
DECAY, CLIP, ADAM_EPSILON = 1e-6, 100.0, 1e-5
_MANY_DREAMS = 512  # With fewer, rearranging the weights costs more than it saves.
Terms = dict[str, Tensor]


class Dream(NamedTuple):
    features: Tensor  # [H + 1, N, F]
    logits: Tensor  # [H - 1, N, actions]; only these carry gradients
    actions: Tensor  # [H, N], drawn at each state but the last


class Learner:
    def __init__(self, networks: Networks, settings: TrainSettings, *, device: str) -> None:
        self.networks, self._settings, self._device = networks.to(device), settings, torch.device(device)
        is_accelerated, self.updates = settings.accelerated and device == "cuda", 0
        self._is_mixed = is_accelerated and torch.cuda.is_bf16_supported(including_emulation=False)
        if device == "cpu" and networks.settings.vision == "conv":
            keep_freed_memory()
        parts = {
            "world": (networks.world_parameters(), settings.model_rate),
            "actor": (list(networks.actor.parameters()), settings.actor_rate),
            "critic": (list(networks.critic.parameters()), settings.critic_rate),
        }
        # AdamW multiplies its decay by the rate, and DreamerV2 does not.
        self._optimisers = {
            name: torch.optim.AdamW(
                parameters, rate, eps=ADAM_EPSILON, weight_decay=DECAY / rate, fused=True, capturable=device == "cuda"
            )
            for name, (parameters, rate) in parts.items()
        }
        self._steps: dict[bool, Callable[..., Tensor]] = {
            imagines: functools.partial(self.step, imagines=imagines) for imagines in (False, True)
        }
        if is_accelerated:
            networks.rssm.compile_steps()
            self._steps = {imagines: Graphed(step) for imagines, step in self._steps.items()}

    def update(self, batch: Batch, *, imagines: bool = True) -> Tensor:
        """The `METRICS`, on the device. A GPU is not waited for, so the next batch is drawn while it works."""
        tensors = [torch.from_numpy(column) for column in batch]
        if self._device.type == "cuda":
            tensors = [tensor.pin_memory().to(self._device, non_blocking=True) for tensor in tensors]
        metrics = self._steps[imagines and self._settings.world_model](*tensors)
        if self.updates % self._settings.slow_critic == 0:
            self.networks.slow_critic.load_state_dict(self.networks.critic.state_dict())
        self.updates += 1
        return metrics

    def step(self, *columns: Tensor, imagines: bool) -> Tensor:
        batch: Any = Batch._make(columns)
        weights = self._settings.loss
        self.networks.zero_grad()
        with self._precision():
            terms, states = self.world_terms(batch)
        scales = {"image": 1.0, "reward": weights.reward, "discount": weights.discount, "kl": weights.kl}
        torch.stack([scales.get(name, weights.shaping) * term for name, term in terms.items()]).sum().backward()
        gradient = self._descend("world")
        if imagines:
            with self._precision():
                terms |= self.behaviour_terms(*self._starts(states, batch.is_terminal))
            behaviour = weights.reinforce * terms["actor"] - weights.entropy * terms["entropy"] + terms.get("critic", 0)
            (weights.shaping * behaviour).backward()
        gradient = gradient + self._descend("actor") + self._descend("critic")
        terms["gradient"] = gradient
        return torch.stack([terms.get(name, torch.zeros_like(gradient)).detach() for name in METRICS])

    def world_terms(self, batch: Any) -> tuple[Terms, State]:
        """The losses on a batch of tensors, and its posterior states."""
        networks, settings, shape = self.networks, self._settings, batch.action.shape
        is_first = batch.action < 0
        is_first[0] = True
        with torch.autocast(self._device.type, enabled=False):
            targets = networks.vision.targets(batch.image.flatten(0, 1))
        embeddings = networks.vision.encode(targets).unflatten(0, shape)
        start, uniform = networks.rssm.initial(shape[1]), self._uniform(*shape, networks.rssm.groups)
        states, logits = networks.rssm.observe(start, embeddings, batch.action, is_first, uniform)
        features, terms = states.features(), {}
        if settings.world_model:
            terms = {
                "image": losses.image_loss(networks.vision.decode(features.flatten(0, 1)), targets),
                "reward": losses.reward_loss(_scalar(networks.reward(features)), batch.reward),
                "discount": losses.discount_loss(
                    _scalar(networks.discount(features)), batch.is_terminal, settings.discount
                ),
                "kl": losses.balanced_kl(logits, networks.rssm.prior_logits(states.memory), settings.loss.balance),
            }
        if settings.loss.imitation or settings.loss.self_imitation or settings.loss.grounding:
            terms |= self._replayed_terms(features, batch)
        return terms, states

    def _replayed_terms(self, features: Tensor, batch: Any) -> Terms:
        """What the actor and the critic learn from real steps. It shapes the world model's states too."""
        networks, settings, weights, terms = self.networks, self._settings, self._settings.loss, {}
        with torch.no_grad():
            values = _scalar(networks.slow_critic(features.detach()))
            is_cut = (batch.action[1:] < 0) & ~batch.is_terminal[:-1]
            rewards = torch.where(is_cut, values[:-1], batch.reward[:-1].tanh())
            discounts = settings.discount * ~(batch.is_terminal[:-1] | is_cut)
            returns = losses.lambda_returns(rewards, discounts, values, settings.trace)
            surprise = (torch.maximum(batch.to_go[:-1], returns) - values[:-1].clamp(min=0)).clamp(0, 1)
        if weights.grounding:
            predicted = _scalar(networks.critic(features[:-1]))
            terms["grounding"] = weights.grounding * losses.critic_loss(predicted, returns, ~is_cut)
        if weights.imitation or weights.self_imitation:
            logits = networks.actor(features).float()
            # The choice made at a row is stored in the next.
            own = losses.imitation_loss(logits[:-1], batch.action[1:], weights.self_imitation * surprise)
            terms["imitation"] = own + losses.imitation_loss(logits, batch.advice, weights.imitation)
        return terms

    def _starts(self, states: State, is_terminal: Tensor) -> tuple[State, Tensor]:
        latent, memory, ended = (each.detach().flatten(0, 1) for each in (*states, is_terminal))
        if self._settings.dreams < len(ended):
            chosen = self._uniform(len(ended)).argsort()[: self._settings.dreams]
            latent, memory, ended = latent[chosen], memory[chosen], ended[chosen]
        return State(latent, memory), ended

    def dream(self, state: State) -> Dream:
        """The actor learns by REINFORCE, so no gradient passes through the world model or an action."""
        rssm, features, logits, actions = self.networks.rssm, [state.features()], [], []
        for uniform in self._uniform(self._settings.horizon, len(state.memory), rssm.groups + 1):
            logits.append(self._on_dreamt(self.networks.actor, features[-1]).float())
            with torch.no_grad():
                actions.append(draw(logits[-1].softmax(-1), uniform[:, 0]))
                state = rssm.imagine(state, actions[-1], uniform[:, 1:])
            features.append(state.features())
        return Dream(torch.stack(features), torch.stack(logits[:-1]), torch.stack(actions))

    def behaviour_terms(self, starts: State, is_terminal: Tensor) -> Terms:
        networks, settings, dream = self.networks, self._settings, self.dream(starts)
        with torch.no_grad():
            rewards = _scalar(self._on_dreamt(networks.reward, dream.features[:-1]))
            # Whether the start itself ends the game is known, and need not be predicted.
            predicted = _scalar(self._on_dreamt(networks.discount, dream.features[1:-1])).sigmoid()
            discounts = torch.cat([settings.discount * ~is_terminal[None], predicted])
            values = _scalar(self._on_dreamt(networks.slow_critic, dream.features))
            returns = losses.lambda_returns(rewards, discounts, values, settings.trace)
            weights = losses.survival(discounts)
        actor = losses.actor_loss(dream.logits, dream.actions[:-1], returns, values, weights)
        terms = {"actor": actor.reinforce, "entropy": actor.entropy, "value": returns[0].mean()}
        if imagined := 1 - settings.loss.grounding:
            valued = _scalar(self._on_dreamt(networks.critic, dream.features[:-1]))
            terms["critic"] = imagined * losses.critic_loss(valued, returns, weights)
        return terms

    def _on_dreamt(self, head: MLP, features: Tensor) -> Tensor:
        """No gradient reaches a dreamt latent, so a CPU can skip its zeros."""
        rssm, is_sparse = self.networks.rssm, self._device.type == "cpu" and features.shape[-2] >= _MANY_DREAMS
        return head(features, Ones.of(features[..., : rssm.sizes[0]], rssm.groups) if is_sparse else None)

    def _descend(self, name: str) -> Tensor:
        optimiser = self._optimisers[name]
        norm = torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], CLIP, foreach=True)
        optimiser.step()
        return norm

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._is_mixed, cache_enabled=False)

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self._device)

    def checkpoint(self) -> TensorFile:
        """It can be loaded as weights too."""
        arrays, about = self.networks.export()
        for name, optimiser in self._optimisers.items():
            arrays = {**arrays, **moments_of(optimiser, f"adam.{name}")}
        return TensorFile(arrays, {**about, "updates": self.updates})

    def restore(self, stored: TensorFile) -> None:
        self.networks.load(stored.arrays)
        self.updates = stored.about["updates"]
        for name, optimiser in self._optimisers.items():
            restore_moments(optimiser, stored.arrays, f"adam.{name}")


def _scalar(outputs: Tensor) -> Tensor:
    return outputs[..., 0].float()
