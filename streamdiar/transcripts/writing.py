"""Segments in the forms that are written."""

from collections.abc import Sequence

from streamdiar.results.display import clock, one_line
from streamdiar.results.records import rounded
from streamdiar.results.subtitles import Cue
from streamdiar.transcripts.segments import Item, Span, spans_of, speaker_of, spelling, text_of, word_spans, words_of

PARAGRAPH_SECONDS = 60


def as_cues(segments: Sequence[Item]) -> list[Cue]:
    pairs = zip(spans_of(segments), segments, strict=True)
    return [Cue(*span, speaker_of(segment), one_line(text_of(segment))) for span, segment in pairs]


def as_text(cues: Sequence[Cue]) -> str:
    """A paragraph for each speaker in turn, broken about once a minute."""
    paragraphs: list[list[Cue]] = []
    for cue in (cue for cue in cues if cue.text):
        first = paragraphs[-1][0] if paragraphs else None
        if not first or cue.speaker != first.speaker or cue.start - first.start > PARAGRAPH_SECONDS:
            paragraphs.append([])
        paragraphs[-1].append(cue)
    return "\n".join(
        f"[{clock(own[0].start)}] {one_line(own[0].speaker or '')}".rstrip() + f"\n{' '.join(c.text for c in own)}\n"
        for own in paragraphs
    )


def bare_segments(segments: Sequence[Item]) -> list[Item]:
    """With every time filled in, and only the fields that a report shows."""

    def times(span: Span) -> Item:
        return {"start": rounded(span[0]), "end": rounded(span[1])}

    bare = []
    for segment, whole in zip(segments, spans_of(segments), strict=True):
        timed = zip(words_of(segment), word_spans(words_of(segment), whole), strict=True)
        words = [{"word": spelling(word)} | times(span) | {"speaker": speaker_of(word)} for word, span in timed]
        own = {"text": text_of(segment), "speaker": speaker_of(segment)}
        bare.append(times(whole) | own | ({"words": words} if words else {}))
    return bare
