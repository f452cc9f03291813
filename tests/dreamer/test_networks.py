import math

import numpy as np
import pytest
import torch
from scipy.special import expit

from rayworld.dreamer.backdrops import DenseVision
from rayworld.dreamer.convolutions import ConvVision
from rayworld.dreamer.layers import Ones, draw, mlp
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.rssm import State
from tests.dreaming import learner_for, settings_for


def test_the_paper_preset_has_the_published_parameter_counts():
    with torch.device("meta"):
        networks = Networks(settings_for("paper").model, image=(64, 64, 1), actions=18)

    def count(*modules):
        return sum(parameter.numel() for module in modules for parameter in module.parameters())

    vision = networks.vision
    assert count(vision.encoder) == 1_549_776
    assert count(networks.rssm) == 5_664_848
    assert count(vision.seed, vision.spread, vision.decoder) == 10_497_553
    assert [count(head) for head in (networks.reward, networks.discount, networks.critic)] == [1_131_601] * 3
    assert count(networks.actor) == 1_138_418
    assert sum(parameter.numel() for parameter in networks.world_parameters()) == 19_975_379
    assert sum(parameter.numel() for parameter in networks.parameters() if parameter.requires_grad) == 22_245_398


def test_the_recurrence_is_dreamers_own_gru():
    rssm, rng = learner_for().networks.rssm, np.random.default_rng(0)
    for parameter in rssm.parameters():
        parameter.data.normal_(0, 0.3)
    w = {name: tensor.numpy() for name, tensor in rssm.state_dict().items()}
    latent, memory = (rng.normal(size=size).astype(np.float32) for size in rssm.sizes)
    x = w["from_latent.weight"] @ latent + w["from_latent.bias"] + w["from_action.weight"][:, 2]
    x = w["gates.weight"] @ np.append(np.where(x > 0, x, np.expm1(x)), memory) + w["gates.bias"]
    reset, candidate, update = np.split((x - x.mean()) / np.sqrt(x.var() + 1e-3) * w["norm.weight"] + w["norm.bias"], 3)
    expected = expit(update - 1) * np.tanh(expit(reset) * candidate) + (1 - expit(update - 1)) * memory

    state = State(torch.tensor(latent)[None], torch.tensor(memory)[None])
    after = rssm.imagine(state, torch.tensor([2]), torch.rand(1, rssm.groups))
    assert after.memory[0].tolist() == pytest.approx(expected, abs=1e-5)


def test_a_latent_is_one_hot_with_the_gradient_of_its_probabilities():
    rssm = learner_for(model__sharpness=1).networks.rssm
    state = rssm.imagine(rssm.initial(5), torch.arange(5) % 3, torch.rand(5, rssm.groups))
    assert set(state.latent.flatten().tolist()) == {0, 1}
    assert (state.latent.unflatten(1, (rssm.groups, -1)).sum(-1) == 1).all()
    direction, bias = torch.randn_like(state.latent), rssm.prior[-1].bias
    chances = rssm.prior_logits(state.memory).softmax(-1).flatten(1)
    gradients = [torch.autograd.grad((each * direction).sum(), bias)[0] for each in (state.latent, chances)]
    torch.testing.assert_close(*gradients)


def test_draws_follow_the_probabilities():
    drawn = draw(torch.tensor([0.0, 0.2, 0.0, 0.8]).expand(1000, 4), torch.arange(1000) / 1000)
    assert drawn.bincount().tolist() == [0, 200, 0, 800]


def test_skipping_a_latents_zeros_changes_neither_outputs_nor_gradients():
    head, latent = mlp(17, 8, 2), torch.eye(4)[torch.randint(4, (2, 5, 3))].flatten(2)
    features = torch.cat([latent, torch.randn(2, 5, 5)], 2)
    outputs = head(features), head(features, Ones.of(features[..., :12], groups=3))
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().sum(), list(head.parameters())) for each in outputs))


def test_the_encoders_matrix_product_is_its_last_convolution():
    vision, targets = ConvVision((64, 64, 1), width=2, features=7), torch.randn(3, 1, 64, 64)
    vision.encoder[-2].bias.data.normal_()
    torch.testing.assert_close(vision.encode(targets), vision.encoder(targets).flatten(1))


def test_the_decoders_matrix_product_is_its_first_transposed_convolution():
    vision, features = ConvVision((10, 10, 4), width=2, features=7), torch.randn(3, 7)
    vision.spread.bias.data.normal_()
    expected = vision.decoder(vision.spread(vision.seed(features)[..., None, None]))
    torch.testing.assert_close(vision.decode(features), expected)
    assert expected.shape == (3, 4, 64, 64)


@pytest.mark.parametrize("shape", [(64, 64, 1), (10, 10, 4)])
def test_convolutions_see_pixels_over_255_less_a_half(shape):
    vision, images = ConvVision(shape, width=1, features=1), torch.randint(256, (2, *shape), dtype=torch.uint8)
    assert vision.targets(images)[:, :, 0, 0].flatten().tolist() == pytest.approx(
        (images[:, 0, 0] / 255 - 0.5).flatten()
    )
    torch.testing.assert_close(vision.pixels(vision.targets(images)), images.float(), atol=1e-3, rtol=0)


def test_backdrops_leave_only_the_sprite_and_are_added_as_rooms_are_found():
    rng, vision = np.random.default_rng(0), DenseVision((8, 8, 1), width=4, features=4)
    rooms = rng.integers(100, size=(2, 64), dtype=np.uint8)

    def windows(room):
        places = rng.integers(64, size=(4, 20))
        return torch.tensor(rooms[room] + 100 * np.eye(64, dtype=np.uint8)[places]).reshape(4, 20, 8, 8, 1)

    for room in (0, 1, 0):
        vision.adapt(images := windows(room))
        targets = vision.targets(images[0])
        assert targets[:, :64].count_nonzero(1).tolist() == [1] * 20
        assert targets[:, :64].max() == pytest.approx(math.sqrt(32))
        assert targets[:, 64:].argmax(1).tolist() == [room] * 20
        torch.testing.assert_close(vision.pixels(targets), images[0].float())
    assert vision.known.sum() == 2
