"""The options of `streamdiar models`."""

from argparse import ArgumentParser


def add_options(parser: ArgumentParser) -> None:
    meaning = "fetch and prepare those that are missing, for an image or a machine that will have no network"
    parser.add_argument("--download", action="store_true", help=meaning)
