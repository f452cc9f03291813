"""The CPU's fused kernels against the plain torch that a GPU runs."""

import torch
import torch.nn.functional as F

from rayworld.reader.fast import messages, windows


def assert_same_with_gradients(fused, plain, floats, indices):
    answers = []
    for function in (fused, plain):
        leaves = [each.clone().requires_grad_() for each in floats]
        outputs = function(*leaves, *indices)
        flat = torch.cat([each.flatten() for each in (outputs if isinstance(outputs, tuple) else [outputs])])
        answers.append((flat, *torch.autograd.grad(flat @ torch.arange(len(flat)).cos(), leaves)))
    torch.testing.assert_close(*answers, atol=1e-4, rtol=1e-4)


def test_messages_sum_as_in_torch():
    torch.manual_seed(0)
    floats, indices = (
        (torch.randn(3, 4, 4, 9), torch.randn(11, 9)),
        (torch.randint(3, (7,)), torch.randint(11, (7, 4, 4))),
    )
    assert_same_with_gradients(messages._Fused.apply, messages.in_torch, floats, indices)


def test_windows_are_read_as_in_torch_with_padding_and_a_blank_manual():
    torch.manual_seed(0)
    manual = torch.randint(1, 12, (3, 10)) * (torch.arange(10) < torch.tensor([[10], [6], [0]]))
    floats, indices = (
        (torch.randn(12, windows.WINDOW, 9), torch.randn(9)),
        (F.pad(manual, (2, 2)), torch.randint(10, (3, 6))),
    )
    assert_same_with_gradients(windows._Fused.apply, windows.in_torch, floats, indices)
