"""A report in one HTML file, which loads nothing from elsewhere."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from streamdiar.results.display import clock, colour, counted
from streamdiar.results.result import Result
from streamdiar.results.subtitles import Cue
from streamdiar.turns import Stretch, Turn, stretches

MOST_AUDIO_HOURS = 8  # 150 MB of page; browsers refuse a few times that


def report(result: Result, paragraphs: Sequence[Sequence[Cue]] = ()) -> str:
    page, style, script = (files(__package__).joinpath(f"report.{x}").read_text("utf-8") for x in ("html", "css", "js"))
    colours = {speaker: colour(number) for number, speaker in enumerate(result.speakers)}
    overlaps, sound, no_sound = result.overlaps, "", "This report has no audio."
    if result.audio and result.duration > MOST_AUDIO_HOURS * 3600:
        no_sound = f"Audio of over {MOST_AUDIO_HOURS} hours is left out."
    elif result.audio and result.duration:
        from streamdiar.audio.listening import listening_copy

        sound = base64.b64encode(listening_copy(result.audio)).decode()
    figures = {
        "Length": clock(round(result.duration)),
        "Speakers": len(colours),
        "Turns": f"{len(result):,}",
        "Speech": _length(_total(stretches(result))),
        "Overlap": _length(_total(overlaps)),
    }
    return Template(page).substitute(
        name=escape(result.name),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        sound=sound,
        duration=result.duration,
        hint="Click the timeline to play from there." if sound else no_sound,
        figures="".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures.items()),
        timeline=_timeline(result, overlaps, colours),
        talk_time=_talk_time(result, overlaps, colours),
        transcript=_transcript(paragraphs, colours),
        turns=_turns(result, colours, is_open=not paragraphs),
    )


def _timeline(result: Result, overlaps: list[Stretch], colours: dict[str, str]) -> str:
    def bar(span: Turn | Stretch) -> str:
        left, width = (100 * seconds / (result.duration or 1) for seconds in (span.start, span.end - span.start))
        return f'<i style="left:{left:.4f}%;width:{width:.4f}%" title="{clock(span.start)} to {clock(span.end)}"></i>'

    bars = defaultdict(list)
    for turn in result:
        bars[turn.speaker].append(bar(turn))
    lanes = [(escape(speaker), colours[speaker], "".join(bars[speaker])) for speaker in colours]
    if overlaps:
        lanes.append(("<em>overlap</em>", "var(--faint)", "".join(map(bar, overlaps))))
    lanes = lanes or [("<em>no speech</em>", "var(--faint)", "")]
    names = "".join(f"<div>{name}</div>" for name, _, _ in lanes)
    rows = "".join(f'<div class="lane" style="--c:{shade}">{spans}</div>' for _, shade, spans in lanes)
    return (
        f'<div id="names">{names}</div><div id="view"><div id="lanes" tabindex="0" role="slider" '
        f'aria-label="Position" aria-valuemin="0" aria-valuenow="0" aria-valuemax="{result.duration:.0f}">'
        f'{rows}<div id="axis"></div><div id="playhead"></div></div></div>'
    )


def _talk_time(result: Result, overlaps: list[Stretch], colours: dict[str, str]) -> str:
    talk_time, turns = result.talk_time, Counter(turn.speaker for turn in result)
    if not talk_time:
        return ""
    total, most = sum(talk_time.values()) or 1, max(talk_time.values()) or 1
    rows = []
    for speaker, seconds in sorted(talk_time.items(), key=lambda entry: -entry[1]):
        meter = f'<i class="meter" style="--c:{colours[speaker]};width:{100 * seconds / most:.1f}%"></i>'
        longest = max(turn.duration for turn in result if turn.speaker == speaker)
        shared = _total(stretch for stretch in overlaps if speaker in stretch.speakers)
        cells = _length(seconds), f"{seconds / total:.0%}", turns[speaker], _length(longest), _length(shared)
        numbers = "".join(f"<td>{cell}</td>" for cell in cells)
        rows.append(f'<tr><th scope="row">{_who(speaker, colours)}</th><td class="wide">{meter}</td>{numbers}</tr>')
    head = _head("Speaker", "", "Time", "Share", "Turns", "Longest", "In overlap")
    return f'<section id="talk"><h2>Talk time</h2><table>{head}<tbody>{"".join(rows)}</tbody></table></section>'


def _transcript(paragraphs: Sequence[Sequence[Cue]], colours: dict[str, str]) -> str:
    blocks = []
    for cues in paragraphs:
        text = " ".join(f'<span data-at="{c.start:.3f}" data-until="{c.end:.3f}">{escape(c.text)}</span>' for c in cues)
        who = _who(cues[0].speaker or "unknown", colours)
        blocks.append(f'<article><header>{who}{_jump(cues[0].start)}</header><p dir="auto">{text}</p></article>')
    return f'<section id="transcript"><h2>Transcript</h2>{"".join(blocks)}</section>' if blocks else ""


def _turns(result: Result, colours: dict[str, str], *, is_open: bool) -> str:
    rows = "".join(
        f'<tr><th scope="row">{_who(turn.speaker, colours)}</th><td>{_jump(turn.start)}</td>'
        f"<td>{clock(turn.end)}</td><td>{_length(turn.duration)}</td></tr>"
        for turn in result
    )
    table = f"<table>{_head('Speaker', 'Start', 'End', 'Length')}<tbody>{rows}</tbody></table>"
    summary = f"<summary><h2>{counted(len(result), 'turn')}</h2></summary>"
    return f'<section id="turns"><details{" open" * is_open}>{summary}{table}</details></section>' if rows else ""


def _head(*names: str) -> str:
    cells = (f'<th scope="col">{name}</th>' if name else '<td class="wide"></td>' for name in names)
    return f"<thead><tr>{''.join(cells)}</tr></thead>"


def _who(speaker: str, colours: dict[str, str]) -> str:
    return f'<bdi class="who" style="--c:{colours.get(speaker, "var(--faint)")}">{escape(speaker)}</bdi>'


def _jump(seconds: float) -> str:
    return f'<button class="jump" data-at="{seconds:.3f}">{clock(seconds)}</button>'


def _length(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 59.95 else clock(round(seconds))


def _total(spans: Iterable[Stretch]) -> float:
    return sum(span.end - span.start for span in spans)
