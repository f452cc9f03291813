"""Mistakes that ports of DreamerV2 have made, or invite: one test each."""

import math

import numpy as np
import pytest
import torch

from rayworld.dreamer import losses
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.replay import Batch, Replay
from tests.dreaming import IMAGE, as_tensors, episode, learner_for, play_job, random_batch, settings_for


def replayed(recording, **settings):
    chosen = settings_for(train__length=len(recording.actions), **settings)
    replay = Replay(chosen.replay, chosen.train, recording.images.shape[1:])
    replay.add(recording)
    return Batch.of(replay.windows(1, np.random.default_rng(0)))


def hold(head, value):
    head[-1].weight.data.zero_()
    head[-1].bias.data.fill_(value)


def steady_learner(*, reward=0.0, chance=0.5, value=0.0, **settings):
    """Its heads say the same in every state, so its returns can be worked out."""
    learner = learner_for(**settings)
    networks = learner.networks
    for head, said in ((networks.reward, reward), (networks.slow_critic, value), (networks.critic, 0)):
        hold(head, said)
    hold(networks.discount, math.log(chance / (1 - chance)))
    return learner


def behaviour(learner, is_terminal=False, count=1):
    return learner.behaviour_terms(learner.networks.rssm.initial(count), torch.full((count,), is_terminal))


def test_an_action_is_paired_with_the_frame_that_it_led_to(tmp_path):
    recording, *_ = play_job(tmp_path).start().play(None, 100).recordings
    batch = replayed(recording)
    cues = batch.image[:, 0, 0, ::2, 0].argmax(1)
    assert (batch.action[0, 0], batch.reward[0, 0]) == (-1, 0)
    assert batch.reward[1:, 0].tolist() == (batch.action[1:, 0] == cues[:-1]).tolist()

    networks, tensors = learner_for().networks, as_tensors(random_batch())
    other = tensors.action.clone()
    other[3] = (other[3] + 1) % 3
    start, uniform = networks.rssm.initial(4), torch.rand(6, 4, networks.rssm.groups)
    first, second = (
        networks.perceive(start, tensors.image, each, each < 0, uniform) for each in (tensors.action, other)
    )
    assert (first.memory != second.memory).any(2).any(1).tolist() == [False] * 3 + [True] * 3


def test_a_return_counts_the_reward_for_arriving_and_an_action_is_judged_by_the_next():
    rewards, discounts, values = torch.tensor([[0.0], [5], [0]]), torch.full((3, 1), 0.5), torch.zeros(4, 1)
    returns = losses.lambda_returns(rewards, discounts, values, 1)
    assert returns[:, 0].tolist() == [2.5, 5, 0]
    logits = torch.zeros(2, 1, 2, requires_grad=True)
    losses.actor_loss(logits, torch.zeros(2, 1).long(), returns, values, torch.ones(3, 1)).reinforce.backward()
    assert logits.grad[:, 0, 0].tolist() == [-5 * 0.5 / 2, 0]


def test_a_first_row_forgets_the_state_and_the_action_before_it():
    networks, uniform = learner_for().networks, torch.rand(6, 4, 6)
    first, second = as_tensors(random_batch(seed=0)), as_tensors(random_batch(seed=1))
    second.image[3:], second.action[4:] = first.image[3:], first.action[4:]
    is_first = (torch.arange(6) == 3)[:, None].expand(6, 4)
    states = [networks.perceive(networks.rssm.initial(4), *each[:2], is_first, uniform) for each in (first, second)]
    assert (states[0].features() == states[1].features()).all(2).all(1).tolist() == [False] * 3 + [True] * 3


def test_the_reset_reaches_the_state_that_a_policy_carries(tmp_path):
    policy, images = play_job(tmp_path).start()._policy, random_batch().image
    policy.act(np.arange(4), images[0], np.full(4, -1))
    fresh = policy._state.memory.clone()
    policy.act(np.arange(4), images[1], np.ones(4, int))
    policy.act(np.array([1, 2]), images[2, :2], np.array([-1, 1]))
    assert policy._state.memory.isclose(fresh, atol=1e-6).all(1).tolist() == [False, True, False, False]


def test_the_end_of_time_is_not_terminal(tmp_path):
    for settings in ({}, {"game__time_limit": 5}):  # The game's own limit, and ours.
        recordings = play_job(tmp_path, **settings).start().play(None, 100).recordings
        assert {len(each.actions) - 1 for each in recordings} == {settings.get("game__time_limit", 12)}
        assert not any(replayed(each).is_terminal.any() for each in recordings)
    assert replayed(episode(4, terminated=True, lost=[1])).is_terminal[:, 0].tolist() == [False, False, False, True]


def test_nothing_is_learned_from_what_is_imagined_after_a_terminal_start():
    learner = steady_learner(reward=1, train__horizon=15)
    terms = behaviour(learner, is_terminal=True)
    assert terms["value"] == 1
    assert terms["critic"].item() == pytest.approx(1 / 15 / 2)


def test_imagination_goes_fifteen_steps():
    horizon = settings_for("paper").train.horizon
    learner = steady_learner(reward=1, chance=0.9, train__horizon=horizon, train__trace=1, train__discount=0.9)
    dream = learner.dream(learner.networks.rssm.initial(2))
    assert (len(dream.features), len(dream.actions), len(dream.logits)) == (16, 15, 14)
    assert behaviour(learner)["value"] == pytest.approx((1 - 0.9**15) / (1 - 0.9))


def test_the_actors_gradient_passes_only_through_its_log_probabilities():
    learner = learner_for()
    dream = learner.dream(learner.networks.rssm.initial(2))
    assert not dream.actions.requires_grad and not dream.features.requires_grad
    behaviour(learner, count=8)["actor"].backward()
    moved = {name.partition(".")[0] for name, each in learner.networks.named_parameters() if each.grad is not None}
    assert moved == {"actor"}


def test_fractional_loss_scales_are_not_rounded():
    loss = settings_for("paper", train__loss__discount="0.5", train__loss__reward=0.25).train.loss
    assert (loss.discount, loss.reward, loss.kl) == (0.5, 0.25, 0.1)

    def gradient(scale):
        learner = learner_for(train__loss__reward=scale)
        learner.update(random_batch(), imagines=False)
        return learner.networks.reward[-1].bias.grad / learner.networks.discount[-1].bias.grad

    assert gradient(0.25) == pytest.approx(gradient(1) / 4, rel=1e-4)


def test_the_image_loss_is_summed_over_pixels():
    assert losses.image_loss(torch.zeros(3, 1, 64, 64), torch.ones(3, 1, 64, 64)) == 4_096 / 2


def test_the_predicted_discount_is_used_as_it_is():
    learner = steady_learner(chance=0.3, value=1, train__horizon=3, train__trace=1, train__discount=0.9)
    assert behaviour(learner)["value"] == pytest.approx(0.9 * 0.3 * 0.3)


def test_the_discount_head_takes_a_soft_target():
    logit = torch.tensor([math.log(99)], requires_grad=True)
    losses.discount_loss(logit, torch.tensor([False]), 0.99).backward()
    assert logit.grad.item() == pytest.approx(0, abs=1e-6)


def test_initial_weights_and_the_norms_epsilon_are_those_of_keras():
    networks = Networks(settings_for(model__vision="conv", model__width=8).model, image=IMAGE, actions=3)
    assert not any(each.any() for name, each in networks.named_parameters() if name.endswith("bias"))
    fans = {"vision.encoder.2": 16 * (8 + 16), "vision.decoder.1": 25 * (32 + 16), "rssm.from_latent": 48 + 3 + 32}
    for name, fan in fans.items():
        assert networks.get_submodule(name).weight.abs().max().item() == pytest.approx(math.sqrt(6 / fan), rel=0.01)
    assert networks.rssm.norm.eps == 1e-3


def test_weight_decay_is_not_scaled_by_the_rate_and_takes_biases_too():
    learner = learner_for(train__loss__reward=0)  # So decay is all that moves this head.
    bias = learner.networks.reward[0].bias
    bias.data.fill_(1_000)
    learner.update(random_batch())
    assert bias.tolist() == pytest.approx([999.999] * len(bias), abs=1e-4)


def test_the_paper_preset_follows_the_released_code_and_not_another_port():
    paper = settings_for("paper", env="ALE/Pong-v5")
    train, loss = paper.train, paper.train.loss
    assert (train.batch, train.length, train.dreams, train.every, train.slow_critic) == (16, 50, 800, 16, 100)
    assert (train.model_rate, train.actor_rate, train.critic_rate, train.trace) == (2e-4, 4e-5, 1e-4, 0.95)
    assert (loss.reward, loss.discount, loss.kl, loss.balance, loss.entropy, loss.shaping) == (1, 5, 0.1, 0.8, 1e-3, 1)
    assert (train.discount, settings_for("paper").train.discount) == (0.999, 0.99)
    assert (paper.game.sticky, paper.game.noops, paper.game.time_limit) == (0.25, 30, 27_000)
    additions = (loss.imitation, loss.self_imitation, loss.grounding, paper.collect.starts)
    assert not any((*additions, paper.replay.rewarded, paper.replay.progress, paper.replay.mortal))
