"""Where torch computes."""


def use_one_thread() -> None:
    """An agent's batches are too small to share, and its answers then match a rollout actor's bit for bit."""
    import torch  # Deferred: callers refuse bad input without it.

    torch.set_num_threads(1)


def device_for(*, gpu: bool) -> str:
    """Ray may grant a GPU that this build of torch cannot use. A run's results say which device it had."""
    import torch

    return "cuda" if gpu and torch.cuda.is_available() else "cpu"
