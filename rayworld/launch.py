"""The command line: `rayworld …` and `python -m rayworld.launch …`."""

import argparse
import dataclasses
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from rayworld.base.errors import InputError, RayworldError, brief, require_choice
from rayworld.base.escaping import visible_lines
from rayworld.base.interrupts import interrupt_on_signals
from rayworld.pipelines.explore.pipeline import Explore
from rayworld.pipelines.pipeline import Pipeline, Placement, Tool
from rayworld.pipelines.reader.pipeline import Reader
from rayworld.pipelines.request import read_request
from rayworld.pipelines.study import run_study
from rayworld.pipelines.tools.bench import Bench
from rayworld.pipelines.tools.evaluate import Evaluate
from rayworld.pipelines.tools.plan import Plan
from rayworld.pipelines.tools.play import Play
from rayworld.pipelines.tools.report import Report
from rayworld.pipelines.wodid.pipeline import Wodid

PIPELINES = {pipeline.name: pipeline for pipeline in (Reader(), Explore(), Wodid())}
TOOLS = {tool.name: tool for tool in (Plan(), Play(), Evaluate(), Report(PIPELINES), Bench())}
EXIT_FAILED, EXIT_BAD_INPUT, EXIT_INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _parser() -> _Parser:
    parser = _Parser(prog="rayworld", description="Model-based reinforcement learning on Ray.", allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    for pipeline in PIPELINES.values():
        command = commands.add_parser(
            pipeline.name,
            help=pipeline.purpose,
            usage=f"%(prog)s {pipeline.usage} [--config FILE] [--out DIR] [--SETTING VALUE…]",
            description=f"{pipeline.purpose} A setting given several values is an axis of a grid of runs. "
            "The same command again resumes.",
            allow_abbrev=False,
        )
        _add_settings(command, pipeline)
    for tool in TOOLS.values():
        command = commands.add_parser(tool.name, help=tool.purpose, description=tool.purpose, allow_abbrev=False)
        _add_tool_settings(command, tool)
    return parser


def _add_settings(command: argparse.ArgumentParser, pipeline: Pipeline) -> None:
    command.add_argument(
        "--config", action="append", metavar="FILE", help="YAML or JSON settings, which flags override"
    )
    groups = {"": command.add_argument_group("the study")}
    for name, field in (*Placement.leaves(), *pipeline.settings.leaves()):
        title = name.rpartition(".")[0]
        if title not in groups:
            groups[title] = command.add_argument_group(title)
        metavar = "N" if not isinstance(field.default, str) else "PATH" if name in (*pipeline.paths, "out") else "NAME"
        meaning = _meaning(field, shows_default=True)
        count: int | str = 1 if hasattr(Placement, name) else "+"
        groups[title].add_argument(_flag(name), dest=name, nargs=count, action="extend", metavar=metavar, help=meaning)


def _add_tool_settings(command: argparse.ArgumentParser, tool: Tool) -> None:
    """A tool that works on a run takes its defaults from there."""
    for operand in tool.operands:
        command.add_argument(operand.name, metavar=operand.name.upper(), nargs=operand.number, help=operand.meaning)
    for name, field in tool.settings.leaves():
        meaning = _meaning(field, shows_default=not any(each.name == "run" for each in tool.operands))
        several: dict[str, Any] = {"nargs": "+", "action": "extend"} if name in tool.axes else {}
        command.add_argument(_flag(name), dest=name, metavar="VALUE", help=meaning, **several)


def _meaning(field: dataclasses.Field[Any], *, shows_default: bool) -> str:
    choices = f": {', '.join(field.metadata['choices'])}" if field.metadata["choices"] else ""
    default = f" (default: {field.default})" if shows_default and field.default != "" else ""
    return f"{field.metadata['meaning']}{choices}{default}".replace("%", "%%")


def _run(arguments: Sequence[str]) -> None:
    parsed, unknown = _parser().parse_known_args(arguments)
    flags = vars(parsed)
    command = flags.pop("command")
    operands = {each.name: flags.pop(each.name) for each in TOOLS[command].operands} if command in TOOLS else {}
    stated = {name: values for name, values in flags.items() if values is not None}
    if unknown and not unknown[0].startswith("-"):
        raise InputError(f"unexpected {brief(unknown[0])}; put paths before the flags, and quote text that has spaces")
    if unknown:
        require_choice("flag", unknown[0].partition("=")[0], [_flag(name) for name in flags])
        raise InputError(f"put {brief(unknown[0])} after the command")
    if command in TOOLS:
        print(visible_lines(TOOLS[command].run(stated, **operands)), end="")
        return
    config, *others = stated.pop("config", [None])
    if others:
        raise InputError("--config is given more than once; merge the files")
    run_study(read_request(PIPELINES[command], stated, config), arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    interrupt_on_signals()
    try:
        _run(sys.argv[1:] if arguments is None else arguments)
    except RayworldError as error:
        print(visible_lines(f"rayworld: {error}"), file=sys.stderr)
        return EXIT_BAD_INPUT if isinstance(error, InputError) else EXIT_FAILED
    except KeyboardInterrupt:
        print("rayworld: interrupted", file=sys.stderr)
        return EXIT_INTERRUPTED
    return 0


if __name__ == "__main__":
    sys.exit(main())
