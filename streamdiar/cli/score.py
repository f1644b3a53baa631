"""streamdiar score"""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

from streamdiar.cli.messages import printable, say
from streamdiar.errors import StreamdiarError
from streamdiar.results.rttm import read_rttm, read_uem
from streamdiar.results.scoring import Errors, score

NAMES_SHOWN = 5


def run(arguments: Namespace) -> int:
    if not 0 <= arguments.collar < math.inf:
        raise StreamdiarError(f"the collar must be 0 seconds or more, not {arguments.collar}")
    references = _read(arguments.reference, ".rttm", arguments.encoding, read_rttm)
    hypotheses = _read(arguments.hypothesis, ".rttm", arguments.encoding, read_rttm)
    if len(references) == len(hypotheses) == 1 and not (arguments.reference.is_dir() or arguments.hypothesis.is_dir()):
        [name], [(given_name, turns)] = references, hypotheses.items()  # two named files: the pairing is plain
        if turns and given_name != name:
            say(f"warning: scoring the recording {given_name} against the reference of {name}")
        hypotheses = {name: turns}
    _require(references, hypotheses, f"{arguments.hypothesis} has no hypothesis")
    _require(hypotheses, references, f"{arguments.reference} has no reference")
    spans = {}
    if arguments.uem:
        spans = _read(arguments.uem, ".uem", arguments.encoding, read_uem)
        _require(references, spans, f"{arguments.uem} has no span")

    options = {"collar": arguments.collar, "skip_overlap": arguments.skip_overlap}
    scores = {name: score(references[name], hypotheses[name], spans=spans.get(name), **options) for name in references}
    total = sum(scores.values(), Errors())
    if arguments.json:
        recordings = {name: _record(errors) for name, errors in scores.items()}
        print(json.dumps({"recordings": recordings, "total": _record(total)}, indent=2))
    else:
        _print_table([*sorted(scores.items()), ("TOTAL", total)])
    return 0


def _read[Content](
    path: Path, suffix: str, encoding: str | None, read_file: Callable[[Path, str | None], dict[str, Content]]
) -> dict[str, Content]:
    files = [path]
    if path.is_dir():
        # macOS leaves a ._name beside each file that it copies to a foreign disk.
        files = sorted(f for f in path.iterdir() if f.suffix.lower() == suffix and not f.name.startswith("._"))
        if not files:
            raise StreamdiarError(f"{path} holds no {suffix} file")
    recordings: dict[str, Content] = {}
    for file in files:
        found = read_file(file, encoding)
        if repeated := found.keys() & recordings.keys():
            raise StreamdiarError(f"{file}: another file in that folder also holds the recording {min(repeated)}")
        recordings |= found
    return recordings


def _require(names: Collection[str], present: Collection[str], lack: str) -> None:
    if missing := sorted(set(names).difference(present)):
        more = f" and {len(missing) - NAMES_SHOWN} more" if len(missing) > NAMES_SHOWN else ""
        raise StreamdiarError(f"{lack} for {', '.join(missing[:NAMES_SHOWN])}{more}")


def _record(errors: Errors) -> dict[str, float]:
    return {name: round(value, 6) for name, value in ({"der": errors.der} | asdict(errors)).items()}


def _print_table(rows: list[tuple[str, Errors]]) -> None:
    width = max(len("recording"), *(len(printable(name)) for name, _ in rows))
    headings = "DER %", "missed %", "false %", "confused %", "speech s"
    print("recording".ljust(width), *(heading.rjust(10) for heading in headings))
    for name, errors in rows:
        rates = errors.der, *map(errors.rate, (errors.missed, errors.false_alarm, errors.confusion))
        print(printable(name).ljust(width), *(f"{100 * rate:10.2f}" for rate in rates), f"{errors.speech:10.2f}")
