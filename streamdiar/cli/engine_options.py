"""The fields of `Settings` as options of a command."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from streamdiar.cli.messages import say
from streamdiar.settings import LIVE_METHODS, Mode, Settings

EVERYDAY_SETTINGS = (
    "latency",
    "speakers",
    "min_speakers",
    "max_speakers",
    "voices",
    "method",
    "model",
    "activity",
    "activity_model",
    "context",
    "threads",
)


def add_settings_options(parser: argparse.ArgumentParser, mode: Mode) -> None:
    """An option for each field of `Settings` that has an effect in that mode."""
    parser.set_defaults(mode=mode)
    engine = parser.add_argument_group("engine", "Times are in seconds.")
    tuning = parser.add_argument_group("fine tuning")
    for setting in fields(Settings):
        rules = setting.metadata
        if rules.get("mode", mode) != mode:
            continue
        choices = LIVE_METHODS if (setting.name, mode) == ("method", "live") else rules.get("choices")
        usual = rules.get("usual", setting.default)
        (engine if setting.name in EVERYDAY_SETTINGS else tuning).add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=rules["type"],
            default=argparse.SUPPRESS,
            choices=rules.get("choices"),
            metavar="|".join(choices) if choices else {int: "N", float: "X", str: "PATH"}[rules["type"]],
            help=rules["help"] + ("" if usual is None else f" (default: {usual})"),
        )


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Only those that the user typed."""
    return {setting.name: getattr(arguments, setting.name) for setting in fields(Settings) if setting.name in arguments}


def settings_from(arguments: argparse.Namespace) -> Settings:
    """The checked settings of a command that has `add_settings_options`."""
    settings = Settings.for_mode(arguments.mode, None, given_settings(arguments))
    if isinstance(settings.voices, str) and (folder := Path(settings.voices)).is_dir():
        from streamdiar.speakers.voices import find_clips

        if not find_clips(folder):
            say(f"warning: no clip in {folder} has a person's name, such as Ana.wav, so nobody will be named")
    return settings
