"""The Reader paper's figures 4, 7 and 8, in our vocabulary: changes to `scene()`, and what each should lead to."""

from tests.support import MANUAL


def swapped(first, second):
    return MANUAL.replace(first, "\0").replace(second, first).replace("\0", second)


FIGURES = {
    "as given": ({}, "blessed axe", "fire wolf"),
    "4, another goal": ({"goal": "destroy the star alliance"}, "gleaming sword", "cold jaguar"),
    "7, swapped modifiers": ({"manual": swapped("blessed", "gleaming")}, "gleaming sword", "fire wolf"),
    "8, swapped teams": ({"manual": swapped("wolf", "jaguar")}, "gleaming sword", "cold jaguar"),
}
