"""Whether a transcript's times are on the recording's clock."""

import warnings
from collections.abc import Sequence
from itertools import groupby, pairwise

from streamdiar.errors import StreamdiarError
from streamdiar.results.result import Result
from streamdiar.transcripts.attribution import SpeakerIndex
from streamdiar.transcripts.segments import Item, Span, spans_of, word_spans, words_of

LEAST_DELAY_SECONDS = 0.1  # less is a codec's own, and less than a word's time is good to
CLEAR_SHARE = 0.25  # of the delay: by this much more speech must one clock fit, to overrule what is usual
RESTART_SECONDS = 5  # further back than overlapping speech goes
FIRST_WORD_SECONDS = 2  # windows that are one segment each begin within this of each other


def missing_delay(segments: Sequence[Item], result: Result, *, is_usual: bool) -> float:
    """What to add to times that count from the first sample of a video whose sound starts late; otherwise 0.

    Recognisers count that way and subtitles follow the picture, as a rule. Where the words lie on speech decides.
    """
    delay = _sound_start(result)
    if delay < LEAST_DELAY_SECONDS:
        return 0.0
    index, spans = SpeakerIndex(result), _finest_spans(segments)
    gain = sum(index.speech_in((start + delay, end + delay)) - index.speech_in((start, end)) for start, end in spans)
    margin = CLEAR_SHARE * min(delay, sum(end - start for start, end in spans))
    return delay if gain > (-margin if is_usual else margin) else 0.0


def refuse_restarts(segments: Sequence[Item], result: Result, source: object, *, is_edited: bool) -> None:
    """Nothing in such a file says where each window began. One channel after another is fine: each runs to the end.

    In a file that people edit, one cue out of order is a slip, and costs only a warning.
    """
    spans = [span for span, _ in groupby(_finest_spans(segments))]  # words with no times share a span
    last = max((end for _, end in spans), default=0)
    if max((turn.end for turn in result), default=0) <= last + max(1, 0.05 * last):
        return
    slips = []
    for number, ((before, end), (start, _)) in enumerate(pairwise(spans)):
        if start >= min(before + FIRST_WORD_SECONDS, end - RESTART_SECONDS, end / 2):
            continue
        is_lasting = 0 < number < len(spans) - 2 and start < spans[number - 1][1] and spans[number + 2][0] < end
        if is_lasting or not is_edited:
            raise StreamdiarError(
                f"the times of {source} start again after {end:.1f} s, as if each window were a recording of its own, "
                "so the true times are lost. Make it again with times that run on, as `streamdiar transcribe` does"
            )
        slips.append(f"the times of {source} go back from {end:.1f} s to {start:.1f} s; they are trusted")
    if slips:
        warnings.warn(slips[0], stacklevel=1)


def _finest_spans(segments: Sequence[Item]) -> list[Span]:
    pairs = zip(segments, spans_of(segments), strict=True)
    return [span for segment, whole in pairs for span in word_spans(words_of(segment), whole) or [whole]]


def _sound_start(result: Result) -> float:
    if not (result.audio and result.audio.is_file()):
        return 0.0
    from streamdiar.audio.sources import reopen_file

    with reopen_file(result.audio, result.track) as source:
        return source.start
