"""The papers' own figures."""

from collections.abc import Mapping
from typing import Any

from rayworld.envs.rtfm.spec import PAPER_SIZE, PAPER_VARIANTS

# Dainese, Marttinen and Ilin (2023), tables 1 and 2, in the order of PAPER_VARIANTS.
_WIN_RATES = {
    "reader": (0.99, 0.85, 0.79, 0.63, 0.50, 0.47, 0.24, 0.24),
    "transformer": (0.97, 0.90, 0.75, 0.59, 0.50, 0.39, 0.23, 0.23),
    "txt2pi": (0.38, 0.41, 0.39, 0.42, 0.09, 0.09, 0.07, 0.08),
    "oracle": (0.97,) * 4 + (0.83,) * 4,
    "random": (0.173,) * 4 + (0.046,) * 4,  # Table 3.
}
_TXT2PI_AFTER_100M = (0.99, 0.68, 0.50, 0.50, 0.24, 0.24, 0.24, 0.24)
_MAIN_TABLES = {"collect.planned": 0.5, "model.codebooks": 2, "model.codes": 32, "model.reward": "txt2pi"}
_RETURNS = {"archive": "2,080", "random": "1,080"}  # WODID's table 1.


def published(command: str, settings: Mapping[str, Any]) -> str:
    """For the same game and method, if a paper's main tables have that."""
    if command != "reader":
        if "MontezumaRevenge" not in settings["env"]:
            return ""
        return "500 after 10M steps" if command == "explore" else f"{_RETURNS[settings['prefill']]} at full size"
    if settings["size"] != PAPER_SIZE or settings["variant"] not in PAPER_VARIANTS:
        return ""
    is_ablation = any(settings[name] != value for name, value in _MAIN_TABLES.items())
    if settings["collect.planned"] != _MAIN_TABLES["collect.planned"] or (
        settings["preset"] == "paper" and is_ablation
    ):
        return ""
    index, method = PAPER_VARIANTS.index(settings["variant"]), settings["method"]
    later = f" after 1M frames; {_TXT2PI_AFTER_100M[index]:.2f} after 100M" * (method == "txt2pi")
    return f"{_WIN_RATES[method][index]:.2f}{later}"
