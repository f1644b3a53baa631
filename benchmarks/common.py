"""What the benchmarks share: their arguments, their recordings and their tables."""

import os
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path

from streamdiar import StreamdiarError
from streamdiar.cli.main import BLAS_THREADS

SETS = ("real", "simulated")


def new_parser(description: str | None, *, recordings: bool = True, model: bool = False) -> ArgumentParser:
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the folder that holds eval/, train/, models/ and peers/")
    if recordings:
        meaning = "sets, folders, or patterns in real and simulated, as in long 'far4_*'"
        add("--recordings", nargs="+", default=["*"], metavar="NAME", help=meaning)
    if model:
        add("--model", default="campplus", help="the speaker model (default: campplus)")
    add("--campplus", type=Path, metavar="FILE", help="what model=campplus runs (default: DATA/models/campplus.onnx)")
    return parser


def run(parser: ArgumentParser, benchmark: Callable[[Namespace], None]) -> None:
    arguments = parser.parse_args()
    arguments.campplus = arguments.campplus or arguments.data / "models" / "campplus.onnx"
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))  # for the processes that do the work
    try:
        benchmark(arguments)
    except (StreamdiarError, OSError) as error:
        sys.exit(str(error))


def model_of(arguments: Namespace) -> str:
    return str(arguments.campplus if arguments.model == "campplus" else arguments.model)


def find_recordings(data: Path, patterns: Sequence[str]) -> list[Path]:
    """Audio files that have a reference RTTM beside them. A file's folder names its set."""
    chosen = []
    for pattern in patterns:
        folder = next((path for path in (data / "eval" / pattern, Path(pattern)) if path.is_dir()), None)
        usual = (path for name in SETS for path in (data / "eval" / name).glob("*") if fnmatch(path.stem, pattern))
        files = sorted(folder.iterdir() if folder else usual)
        labelled = [path for path in files if path.suffix != ".rttm" and path.with_suffix(".rttm").is_file()]
        if not labelled:
            raise StreamdiarError(f"no labelled recording in {data / 'eval'} matches {pattern!r}")
        chosen += labelled
    return list(dict.fromkeys(chosen))


def print_header(columns: Sequence[str]) -> None:
    print_row(columns)
    print("|---|" + "--:|" * (len(columns) - 1))


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
