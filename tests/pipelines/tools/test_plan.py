import json
from xml.etree import ElementTree

import PIL.Image
import pytest

from tests.figures import FIGURES
from tests.support import MANUAL, MARKUP, scene


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "given.json").write_text(json.dumps(scene()))
    return file


@pytest.mark.slow
def test_a_default_run_reproduces_the_papers_figures(commands, call, file, tmp_path):
    commands.reader("--eval-episodes", "25", "--out", out := tmp_path / "out").succeed()
    for changes, item, monster in FIGURES.values():
        output = call("plan", out, file, *(word for name, text in changes.items() for word in (f"--{name}", text)))
        assert f"take {item}, meet {monster}, win in" in " ".join(output.rpartition("Plan:")[2].split())


def test_a_dealt_scene_is_saved_without_overwriting_and_gives_the_same_plan(unbroken, call, tmp_path):
    (tmp_path / "scene.yaml").write_text("mine")
    dealt = call("plan", unbroken, "--seed", "3")
    assert (tmp_path / "scene.yaml").read_text() == "mine"
    assert dealt.partition("\nThe scene")[0] == call("plan", unbroken, "scene-2.yaml").partition("\n--out")[0]
    assert dealt.partition("Manual")[2].count("  0.") + dealt.count("> 0.") >= 7


def test_a_scene_as_people_type_it_gives_the_same_plan(unbroken, call, file, tmp_path):
    objects = [
        f"  - {{ Name: {each['name'].title()},  X: {each['x']} , Y: {each['y']}}}" for each in scene()["objects"]
    ]
    lines = ["\ufeffSize:  6e0 ", f"MANUAL: {MANUAL.upper()}", "Goal: Destroy  the Rebel Enclave", "Objects:", *objects]
    (tmp_path / "typed.yaml").write_bytes("\r\n".join(lines).encode())
    assert call("plan", unbroken, "typed.yaml").lower().split() == call("plan", unbroken, file).lower().split()


def test_markup_stays_text_and_the_change_is_drawn_beside_the_original(unbroken, call, file, tmp_path):
    changed = ("--manual", f"{MARKUP}. {MANUAL}", "--goal", "$\\frac$")
    output, shown = call("plan", unbroken, file, *changed, "--out", "pair.SVG"), MARKUP.replace("\x1b", r"\x1b")
    assert shown in output and "\x1b" not in output
    texts = [node.text for node in ElementTree.parse(tmp_path / "pair.SVG").findall(".//{*}text")]
    assert {f"{shown}.", "Goal: $\\frac$", "Goal: destroy the rebel enclave"} <= set(texts)
    call("plan", unbroken, file, *changed, "--out", "pair.png")
    call("plan", unbroken, file, "--out", "one.png")
    assert PIL.Image.open(tmp_path / "pair.png").width == 2 * PIL.Image.open(tmp_path / "one.png").width


@pytest.mark.parametrize(
    ("changes", "flags", "cause"),
    [
        ({"size": 5}, (), "y of 'fire wolf' in a room of size 5 must be a whole number from 1 to 3"),
        ({"objects": []}, (), "exactly one object named 'you', found 0"),
        ({"inventroy": ""}, (), "did you mean 'inventory'"),
        ({"goal": " " * 2**20}, (), "larger than the limit of 1,048,576 bytes"),
        ({}, ("--out", "given.json"), "ends in .png or .svg"),
        ({}, ("--manual", "given.json"), "takes the text itself, not a file"),
        ({}, ("--goal", "hunt", "them"), "unexpected 'them'; put paths before the flags, and quote text"),
        ({}, ("--size", "10"), "cannot go with a scene's file"),
        ({}, ("--goal", "go " * 101), "goal is longer than the limit of 100"),
        ({}, ("--search.planner", "absent:Planner"), "No module named 'absent'"),
    ],
)
def test_bad_input_is_named(unbroken, call, file, changes, flags, cause):
    file.write_text(json.dumps(scene(**changes)))
    assert cause in call("plan", unbroken, file, *flags, status=2)


def test_it_needs_no_ray(unbroken, commands, file):
    output = (
        commands.start("python", "-X", "importtime", "-m", "rayworld.launch", "plan", unbroken, file).succeed().output
    )
    imported = {line.split("|")[-1].strip() for line in output.splitlines()}
    assert "torch" in imported and not imported & {"ray", "matplotlib"}
