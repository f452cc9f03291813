"""Dealing episodes of RTFM: a key decides the rule set, the text and the starting state."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.base.keys import below, fork
from rayworld.data import scene
from rayworld.data.episodes import SETUP_SCHEMA, nest
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.rule_sets import ELEMENTS, FOLDS, ITEMS, MODIFIERS, MONSTERS, SPLIT_FOLDS, TEAMS, assignments
from rayworld.envs.rtfm.spec import GameSpec

SENTENCES = len(ELEMENTS) + len(TEAMS)
Indices = NDArray[np.int64]


class Deals(NamedTuple):
    """Episodes at their start. Text is given as indices into `Game.phrases`."""

    manual: Indices  # [E, SENTENCES]
    goal: Indices  # [E]
    names: Indices  # [E, N]
    pieces: NDArray[np.int8]  # [E, N]; the agent, then the rest in random order, so that no slot gives away a role
    states: rules.States  # [E]


class Deck(NamedTuple):
    """What the dealing kernel draws from. The five tables hold indices of phrases."""

    size: int
    monsters: int
    shuffled: bool
    first_fold: int
    folds: int
    team_members: Indices  # [assignment, team, member]
    element_modifiers: Indices  # [assignment, element, member]
    beats: Indices  # [template, element, list of modifiers]
    teams: Indices  # [template, team, list of monsters]
    goals: Indices  # [template, team, 1]
    monster_names: Indices  # [1, element, monster]
    item_names: Indices  # [1, modifier, item]


class Game:
    def __init__(self, spec: GameSpec) -> None:
        self.spec = spec
        self.phrases = [scene.AGENT]
        per_team, per_element = (3, 2) if spec.groups else (1, 1)
        wording, folds = spec.templates, SPLIT_FOLDS[spec.split]
        elements, teams, items = map(wording.called, (ELEMENTS, TEAMS, ITEMS))
        monsters = wording.called(MONSTERS[: per_team * len(teams)])
        modifiers = wording.called(MODIFIERS[: per_element * len(elements)])
        self.deck = Deck(
            size=spec.size,
            monsters=spec.monsters,
            shuffled=spec.shuffled,
            first_fold=folds.start,
            folds=len(folds),
            team_members=assignments(len(TEAMS), per_team),
            element_modifiers=assignments(len(ELEMENTS), per_element),
            beats=self._add_phrases(wording.beats, element=elements, modifiers=_lists(modifiers, per_element)),
            teams=self._add_phrases(wording.team, team=teams, monsters=_lists(monsters, per_team)),
            goals=self._add_phrases(wording.goal, team=teams, unused=("",)),
            monster_names=self._add_phrases(("{element} {monster}",), element=elements, monster=monsters),
            item_names=self._add_phrases(("{modifier} {item}",), modifier=modifiers, item=items),
        )
        self._phrase_array = pa.array(self.phrases)

    def _add_phrases(self, templates: tuple[str, ...], **fillers: tuple[str, ...]) -> Indices:
        first = len(self.phrases)
        for template, *words in itertools.product(templates, *fillers.values()):
            self.phrases.append(template.format_map(dict(zip(fillers, words, strict=True))))
        return np.arange(first, len(self.phrases)).reshape(len(templates), *map(len, fillers.values()))

    def deal(self, keys: NDArray[np.int64]) -> Deals:
        return _deal(keys, self.deck)

    def setups(self, deals: Deals) -> pa.Table:
        """The deals' text, as an agent gets it."""

        def lists(indices: Indices) -> pa.ListArray:
            return nest(self._phrase_array.take(indices.ravel()), np.full(len(indices), indices.shape[1]))

        sizes = np.full(len(deals.states), self.spec.size, np.int16)
        manuals = pc.binary_join(lists(deals.manual), " ")
        return pa.table([sizes, manuals, self._phrase_array.take(deals.goal), lists(deals.names)], schema=SETUP_SCHEMA)

    def scene(self, deals: Deals, episode: int, between: str = " ") -> scene.Scene:
        row = slice(episode, episode + 1)
        return scene.Scene(
            size=self.spec.size,
            manual=between.join(self.phrases[sentence] for sentence in deals.manual[episode]),
            goal=self.phrases[deals.goal[episode]],
            names=[self.phrases[name] for name in deals.names[episode]],
            poses=rules.poses_of(deals.states[row], deals.pieces[row])[0],
        )


game_of = functools.lru_cache(maxsize=8)(Game)


def _lists(names: tuple[str, ...], length: int) -> tuple[str, ...]:
    """Every list of names, ordered so that its names' indices are the digits of its own."""
    return tuple(", ".join(chosen) for chosen in itertools.product(names, repeat=length))


@kernel
def _draw(stream: NDArray[np.int64], count: int) -> int:
    stream[0] = fork(stream[0], 0)
    return below(stream[0], count)


@kernel
def _shuffle(stream: NDArray[np.int64], values: NDArray[np.integer]) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = _draw(stream, last + 1)
        values[last], values[other] = values[other], values[last]


@kernel
def _write_sentences(stream: NDArray[np.int64], assignment: Indices, phrases: Indices, out: Indices) -> None:
    """One sentence for each team or element, listing its names in random order."""
    names = assignment[0].copy()
    for owner in range(len(assignment)):
        for member in range(len(names)):
            names[member] = assignment[owner, member]
        _shuffle(stream, names)
        listed = 0
        for name in names:
            listed = listed * assignment.size + name
        out[owner] = phrases[_draw(stream, len(phrases)), owner, listed]


@kernel
def _place(stream: NDArray[np.int64], pieces: NDArray[np.int8], size: int) -> int:
    state = 0
    for piece in pieces:
        cell, taken = 0, True
        while taken:
            cell, taken = rules.cell_at(1 + _draw(stream, size - 2), 1 + _draw(stream, size - 2)), False
            for other in range(rules.PIECES):
                taken |= rules.cell_of(state, other) == cell
        state = rules.put(state, piece, cell)
    return state


@kernel
def _deal(keys: NDArray[np.int64], deck: Deck) -> Deals:
    count, objects = len(keys), 3 + deck.monsters
    manuals, goals = np.empty((count, SENTENCES), np.int64), np.empty(count, np.int64)
    names, pieces = np.empty((count, objects), np.int64), np.empty((count, objects), np.int8)
    states = np.empty(count, np.int64)
    stream, piece_names = np.empty(1, np.int64), np.zeros(rules.PIECES, np.int64)
    elements, teams = deck.element_modifiers.shape[1], deck.team_members.shape[1]
    for row in range(count):
        stream[0] = keys[row]
        team_index = _draw(stream, len(deck.team_members))
        fold = deck.first_fold + _draw(stream, deck.folds)
        modifier_index = FOLDS * _draw(stream, len(deck.element_modifiers) // FOLDS) + (fold - team_index) % FOLDS
        members, modifiers = deck.team_members[team_index], deck.element_modifiers[modifier_index]

        team, element = _draw(stream, teams), _draw(stream, elements)
        goal_team = team
        for monster, item in ((rules.TARGET, rules.GOOD_ITEM), (rules.DISTRACTOR, rules.BAD_ITEM)):
            piece_names[monster] = deck.monster_names[0, element, members[team, _draw(stream, members.shape[1])]]
            modifier = modifiers[element, _draw(stream, modifiers.shape[1])]
            piece_names[item] = deck.item_names[0, modifier, _draw(stream, deck.item_names.shape[2])]
            team = (team + 1 + _draw(stream, teams - 1)) % teams
            element = (element + 1 + _draw(stream, elements - 1)) % elements

        for slot in range(objects):
            pieces[row, slot] = slot if slot <= deck.monsters else slot + rules.PIECES - objects
        states[row] = _place(stream, pieces[row], deck.size)
        _shuffle(stream, pieces[row, 1:])
        for slot in range(objects):
            names[row, slot] = piece_names[pieces[row, slot]]

        goals[row] = deck.goals[_draw(stream, len(deck.goals)), goal_team, 0]
        _write_sentences(stream, modifiers, deck.beats, manuals[row, :elements])
        _write_sentences(stream, members, deck.teams, manuals[row, elements:])
        if deck.shuffled:
            _shuffle(stream, manuals[row])
    return Deals(manuals, goals, names, pieces, states)
