"""The paper's networks, piece by piece, against torch's own modules and against values worked out directly."""

import itertools

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

from rayworld.data.episodes import setup_of
from rayworld.data.scene import Scene
from rayworld.envs.rtfm.rules import cell_at, valid_moves
from rayworld.reader.agent import Agent, PolicyAgent
from rayworld.reader.experience import Experience
from rayworld.reader.learner import Learner
from rayworld.reader.model import WorldModel
from rayworld.reader.paper import grid
from rayworld.reader.paper.policy import Policy
from rayworld.reader.paper.quantiser import Quantiser
from rayworld.reader.paper.sequences import likely_sequences
from rayworld.reader.paper.transformers import Decoder
from rayworld.reader.paper.txt2pi import EMBEDDING, Bidirectional
from rayworld.reader.parts import MAX_OUTCOMES
from rayworld.reader.settings import ModelSettings, TrainSettings
from rayworld.search.settings import SearchSettings
from tests.support import same_arrays, scene


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def episodes(dataset):
    return list(dataset.read(5_000))


def sample(episodes, count, sampling):
    return Experience(episodes).sample(np.random.default_rng(0), count, sampling, 0, 300)


def trained(episodes, updates, **model):
    model = ModelSettings(**{"width": 16, "feedforward": 16, "vocabulary": 200} | model)
    train = TrainSettings(batch=16, sampling="balanced", learning_rate=3e-3, warm_up=1)
    learner = Learner(model, train, actions=5, seed=0, device="cpu")
    learner.study(episodes)
    return learner, [learner.update() for _ in range(updates)]


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_the_two_way_reader_equals_a_packed_one(kind):
    ours, packed = Bidirectional(kind, 7), kind(EMBEDDING, 7, batch_first=True, bidirectional=True)
    packed.load_state_dict(
        ours.onward.state_dict() | {f"{k}_reverse": v for k, v in ours.backward.state_dict().items()}
    )
    words, lengths = torch.randn(3, 6, EMBEDDING), torch.tensor([6, 4, 1])
    is_word = torch.arange(6) < lengths[:, None]
    expected = nn.utils.rnn.pad_packed_sequence(
        packed(nn.utils.rnn.pack_padded_sequence(words, lengths, True))[0], True
    )
    torch.testing.assert_close(ours(words, is_word)[is_word], expected[0][is_word])


def test_the_decoder_equals_torchs_whole_and_token_by_token():
    ours = Decoder(16, 24, dropout=0)
    layers = [nn.TransformerDecoderLayer(16, 4, 24, 0, "gelu", batch_first=True) for _ in range(2)]
    for layer, own, cross, perceptron in zip(layers, ours.own, ours.cross, ours.perceptrons, strict=True):
        for theirs, mine in ((layer.self_attn, own), (layer.multihead_attn, cross)):
            theirs.in_proj_weight.data = torch.cat([mine.queries.weight, mine.remember.weight])
            theirs.in_proj_bias.data, theirs.out_proj = torch.cat([mine.queries.bias, mine.remember.bias]), mine.out
        layer.linear1, layer.linear2 = perceptron[0], perceptron[3]
    expected = tokens = torch.randn(2, 5, 16)
    encoded, padding = torch.randn(2, 4, 16), torch.arange(4) >= torch.tensor([[4], [2]])
    for layer in layers:
        expected = layer(expected, encoded, torch.ones(5, 5, dtype=bool).triu(1), memory_key_padding_mask=padding)

    memory, past = ours.remember(encoded, padding), None
    torch.testing.assert_close(ours(tokens, memory)[0], expected)
    for position in range(5):
        hidden, past = ours(tokens[:, [position]], memory, past)
        torch.testing.assert_close(hidden[:, 0], expected[:, position])


def test_each_half_is_quantised_by_its_own_codebook():
    quantiser = Quantiser(codebooks=2, codes=2, width=2)
    quantiser.codebooks.data = torch.tensor([[[0.0], [1.0]], [[10.0], [20.0]]])
    codes, vectors, loss = quantiser(latent := torch.tensor([[0.8, 12.0]], requires_grad=True))
    assert (codes.tolist(), vectors.tolist()) == ([[1, 0]], [[1, 10]])
    (loss + vectors.sum()).backward()
    assert latent.grad[0].tolist() == pytest.approx([1 - 0.25 * 0.2, 1 + 0.25 * 2])
    assert quantiser.codebooks.grad.flatten().tolist() == pytest.approx([0, 0.2, -2, 0])


def test_reseeding_finds_every_cluster_however_rare():
    centres, quantiser = torch.tensor([[0.0], [10], [20], [30]]), Quantiser(codebooks=1, codes=4, width=1)
    quantiser.reseed(centres.repeat_interleave(torch.tensor([200, 20, 2, 2]), 0) + 0.01 * torch.randn(224, 1))
    assert sorted(quantiser.codebooks.flatten().tolist()) == pytest.approx([0, 10, 20, 30], abs=0.05)


def test_likely_sequences_have_their_joint_chances():
    first, second = torch.tensor([[0.75, 0.25], [1e-4, 1]]), torch.tensor([[0.5, 0.5], [0.1, 0.9]])
    beam = likely_sequences(2, 2, lambda beam: (second[beam.tokens[:, 0]] if beam.tokens.numel() else first).log())
    found = beam.leading_to(beam.tokens)
    assert (found.starts.tolist(), found.poses.tolist()) == (
        [0, 4, 6],
        [[0, 0], [0, 1], [1, 0], [1, 1], [1, 0], [1, 1]],
    )
    assert found.chance.tolist() == pytest.approx([0.375, 0.375, 0.025, 0.225, 0.1, 0.9])


def test_too_many_sequences_are_cut_to_the_likeliest():
    beam = likely_sequences(2, 1, lambda beam: torch.arange(100).expand(2, -1) / 100)
    assert beam.tokens.view(2, -1).tolist() == [list(range(100 - MAX_OUTCOMES, 100))] * 2


def test_locations_say_all_that_poses_do(episodes):
    frames = sample(episodes, 200, "stretches").steps.frames
    assert set(grid.locate(frames).unique().tolist()) == set(range(18))
    assert grid.poses_at(grid.locate(frames), 4).equal(frames.poses)


def test_balanced_batches_have_each_reward_equally_and_others_do_not(episodes):
    assert sample(episodes, 300, "balanced").results.bincount().tolist() == [100] * 3
    assert sample(episodes, 1000, "steps").results.bincount().max() == pytest.approx(790, abs=50)


def test_the_policy_sees_a_scene_as_it_saw_the_observation():
    env = gymnasium.make("rayworld/RTFM-v0")
    policy, shown, scenes = Policy(env.unwrapped.vocabulary[1:], 5), [], []
    for seed, action in itertools.product(range(12), range(5)):
        observation, _, ended = (env.reset(seed=seed)[0], 0, False) if not action else env.step(action)[:3]
        shown.append(observation)
        scenes.append(env.unwrapped.scene())
        if ended:
            env.reset()
    assert any(each["inventory"] for each in scenes)
    batch = {name: torch.tensor(np.stack([each[name] for each in shown])) for name in shown[0]}
    agent = PolicyAgent(Policy.restore(policy.export()))
    actual = torch.tensor([agent.action_values(each) for each in scenes])
    torch.testing.assert_close(policy.actor(policy.observe(batch, 6)), actual)


def test_the_baselines_outcomes_have_the_chances_that_it_is_trained_on(episodes):
    model = trained(episodes, 30, dynamics="autoregressive")[0].model
    world, parsed = Agent(model, SearchSettings()).imagine(setup_of(Scene.parse(scene()))), Scene.parse(scene())
    node = world.states.number(np.zeros(1, np.int32), parsed.poses.reshape(1, -1))
    starts, child, chance = world.successors(node)
    # The agent's last cell is certain only when planning.
    edges = [edge for edge in range(starts[1]) if world.poses(child[[edge]])[0, 0, :2].tolist() != [4, 4]][:8]
    with torch.inference_mode():
        steps = [world.states.steps(node, np.zeros(1), child[[edge]]) for edge in edges]
        surprise = np.array([model.dynamics.losses(world.contexts.dynamics, each)["transition"] for each in steps])
    assert len(edges) == 8
    assert np.ptp(np.log(chance[edges]) + surprise) < 1e-3


@pytest.mark.parametrize("reward", ["txt2pi", "transformer"])
def test_the_three_heads_give_chances_and_are_taught_the_valid_moves(episodes, reward):
    learner, _ = trained(episodes, 1, reward=reward)
    batch, model = sample(episodes, 200, "steps"), learner.model.eval()
    verdict = model.rewards(model.read(batch.text).rewards, batch.steps)
    assert verdict.logits.exp().sum(1).tolist() == pytest.approx([1] * 200, abs=1e-4)
    assert model.rewards.strides.tolist() == [[0, 0], [0, -1], [0, 1], [-1, 0], [1, 0]]
    moves = [valid_moves(cell_at(x, y), 6) for x, y in batch.steps.after.poses[:, 0, :2].tolist()]
    perfect = verdict._replace(valid=40.0 * (torch.tensor(moves)[:, None] >> torch.arange(5) & 1) - 20)
    assert model.rewards.losses(perfect, batch.steps, batch.results)["valid"] < 1e-6


PARTS = [
    {"dynamics": "vqvae", "reward": "transformer", "codes": 3},
    {"dynamics": "pooled", "codebooks": 1, "matching": False},
    {"dynamics": "cells", "reward": "txt2pi"},
    {"dynamics": "autoregressive"},
]


@pytest.mark.parametrize("parts", PARTS, ids=[each["dynamics"] for each in PARTS])
def test_any_parts_resume_exactly_and_answer_for_odd_scenes(episodes, parts):
    (unbroken, _), (resumed, _) = trained(episodes, 3, **parts), trained(episodes, 0, **parts)
    resumed.restore(unbroken.checkpoint())
    resumed.study(episodes)
    for learner in (unbroken, resumed):
        learner.update()
    assert same_arrays(resumed.checkpoint().arrays, unbroken.checkpoint().arrays)

    agent = Agent(WorldModel.restore(unbroken.model.export()), SearchSettings())
    alone = scene(size=5, manual="", goal="", objects=[{"name": "you", "x": 1, "y": 1}])
    for odd in (alone, scene(goal="zzz 火", inventory="a b c, d")):
        assert sum(outcome.probability for outcome in agent.predict(odd, 0)) == pytest.approx(1)
        assert all(Scene.parse(outcome.scene) for outcome in agent.predict(odd, 0)[:3])
