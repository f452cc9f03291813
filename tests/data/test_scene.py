import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rayworld import InputError
from rayworld.data.scene import Scene
from rayworld.data.text import split_sentences, split_words
from tests.support import scene


@given(st.permutations(scene()["objects"]))
def test_order_of_objects_makes_no_difference(objects):
    assert Scene.parse(scene(objects=objects)).as_dict() == Scene.parse(scene()).as_dict()


def test_case_spacing_and_invisible_characters_make_no_difference():
    assert (
        split_words("Blessed\u00a0beat FIRE .\u200b\n")
        == split_words("blessed beat fire.")
        == [
            "blessed",
            "beat",
            "fire",
            ".",
        ]
    )


def test_inventory_is_an_object_held_at_the_agents_position():
    parsed = Scene.parse(scene(inventory="arcane spear"))
    assert parsed.poses[parsed.names.index("arcane spear")].tolist() == [2, 1, 2]
    assert parsed.as_dict() == Scene.parse(scene(inventory=["arcane spear"])).as_dict()
    assert parsed.as_dict()["inventory"] == "arcane spear"


def test_json_escapes_beyond_the_basic_plane(tmp_path):
    (tmp_path / "scene.json").write_text(json.dumps(scene(goal="slay the 🐺")))
    assert Scene.parse(tmp_path / "scene.json").goal == "slay the 🐺"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(scene()).encode(),
        json.dumps(scene(), indent="\t").encode(),
        json.dumps(scene(), indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(scene()).encode("utf-16"),
        b"# a comment\n" + yaml.safe_dump(scene()).encode(),
    ],
    ids=["json", "tabs", "windows", "utf-16", "yaml"],
)
def test_a_file_as_editors_save_it(tmp_path, content):
    (tmp_path / "scene").write_bytes(content)
    assert Scene.parse(tmp_path / "scene").as_dict() == Scene.parse(scene()).as_dict()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"size": 6.5}, "size must be a whole number from 3 to 64"),
        ({"size": 5}, "y of 'fire wolf' in a room of size 5 must be a whole number from 1 to 3"),
        ({"objects": []}, "exactly one object named 'you', found 0"),
        ({"objects": [{"name": "you", "x": 1}]}, "an object lacks 'y'"),
        ({"objects": [{"name": "you", "x": 1, "y": 1}] * 65}, "at most 64 objects"),
        ({"inventory": "None"}, "leave it empty for no object"),
        ({"manaul": ""}, "did you mean 'manual'"),
        ({"manual": ["a"]}, "manual must be text"),
        ({"manual": "a " * 2001}, "limit of 2,000 words"),
    ],
)
def test_a_bad_scene_names_its_fault(changes, cause):
    with pytest.raises(InputError, match=cause):
        Scene.parse(scene(**changes))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"size": 6,\n "goal": ', "not valid JSON or YAML"),
        (b"size: 6\nsize: 7", r"'size' is given twice \(line 2\)"),
        ("goal: café".encode("latin-1"), "save it as UTF-8"),
        (b"[" * 5000 + b"]" * 5000, "nested more than 16"),
        (b"a: &a [*a]", "nested more than 16|not valid"),
        (b" " * 2_000_000, "larger than the limit"),
        (b"!!python/object/apply:os.getcwd []", "must be a mapping"),
    ],
    ids=["cut", "twice", "latin-1", "deep", "cycle", "large", "python"],
)
def test_a_bad_file_names_its_fault(tmp_path, content, cause):
    (tmp_path / "scene.yaml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Scene.parse(tmp_path / "scene.yaml")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("a b. c d! e", ["a b.", "c d!", "e"]),
        ("a b.\nc d\ne f.\n", ["a b.", "c d", "e f."]),
        ("a b. c\nd. e\nf.", ["a b.", "c d.", "e f."]),
        (" ", []),
    ],
)
def test_a_line_ends_a_sentence_unless_the_text_is_wrapped(text, sentences):
    assert split_sentences(text) == sentences


def test_lines_with_no_full_stops_are_sentences_and_wrapped_ones_are_left_alone():
    assert Scene.parse(scene(manual="a beats b\r\nc beats d\n")).manual == "a beats b.\nc beats d."
    assert Scene.parse(scene(manual="a beats\nb.\nc beats d.")).manual == "a beats\nb.\nc beats d."


def test_other_scripts_and_soft_hyphens_keep_their_words_whole(tmp_path):
    (file := tmp_path / "scene.yaml").write_text(Scene.parse(scene(goal="बाघ 三")).as_yaml(), "utf-16")
    assert split_words(Scene.parse(file).goal + " wo\u00adlf") == ["बाघ", "三", "wolf"]
