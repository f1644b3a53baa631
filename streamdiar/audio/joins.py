"""Files that were joined end to end, or that outgrew their header. FFmpeg stops at the first end that is stated."""

import re
from collections.abc import Iterator
from copy import replace
from typing import Literal, NamedTuple

from streamdiar.audio.spans import Span

OGG, MATROSKA, MP4 = rb"OggS\0\x02\0{8}", rb"\x1aE\xdf\xa3.{1,8}B\x86\x81\x01", rb"\0\0\0.ftyp"
WAV, AIFF, CAF, FLAC = rb"R(?:IFF|F64)....WAVE", rb"FORM....AIF[FC]", rb"caff\0\x01\0\0", rb'fLaC[\0\x80]\0\0"'
WAVE64 = rb"riff\.\x91\xcf\x11\xa5\xd6"
ASF, FLV = rb"0&\xb2u\x8ef\xcf\x11\xa6\xd9", rb"FLV\x01.\0\0\0\x09"
AU, AMR, SPHERE = rb"\.snd\0\0.{6}\0\0\0[\x01-\x1b]", rb"#!AMR(?:-WB)?\n", rb"NIST_1A\n"
BEGINNINGS = OGG, MATROSKA, MP4, WAV, WAVE64, AIFF, CAF, FLAC, ASF, FLV, AU, AMR, SPHERE
ID3 = rb"ID3[\x02-\x04]\0.[\0-\x1f][\0-\x7f]{3}[\0A-Z]{3}"  # MP3 and AAC have no beginning but this tag
ID3_FOOTER = 0x10
MOST_TAG_PADDING = 4096  # that its size leaves out
LONGEST_BEGINNING = 16
SEARCH_BYTES = 1 << 20
MOST_CHUNKS = 1000
MOST_STRAY_BYTES = 512  # padding, or an ID3v1 tag


class Layout(NamedTuple):
    """Of a format that is a row of chunks, each with a name that begins with four letters, and a size."""

    first: int
    sound: bytes
    size_bytes: int
    order: Literal["little", "big"]
    alignment: int
    name_bytes: int = 4
    counted: int = 0  # bytes of a chunk's header that its size includes


LAYOUTS = {
    WAV: Layout(12, b"data", 4, "little", 2),
    WAVE64: Layout(40, b"data", 8, "little", 8, name_bytes=16, counted=24),
    AIFF: Layout(12, b"SSND", 4, "big", 2),
    CAF: Layout(8, b"data", 8, "big", 1),
}


def parts(whole: Span) -> Iterator[Span]:
    """The files that were joined to make this one, each with a header that covers all its sound."""
    tags = _tag_bytes(whole)
    head = whole.read(tags, LONGEST_BEGINNING)
    kind = next((kind for kind in BEGINNINGS if re.match(kind, head, re.DOTALL)), ID3 if tags and head else None)
    if kind is None:
        yield whole
        return
    rest = whole if kind == ID3 else _from(whole, tags)
    while rest.size:
        size = _find(rest, kind, _surely_own(rest, kind))
        part = whole if size == whole.size else replace(rest, size=size, path=None)
        if kind != ID3 or rest is whole or size - _tag_bytes(part) > MOST_STRAY_BYTES:  # a tag may also come last
            yield _lengthened(part, LAYOUTS[kind]) if kind in LAYOUTS else part
        rest = _from(rest, size)


def _from(span: Span, position: int) -> Span:
    return replace(span, start=span.start + position, size=span.size - position)


def _tag_bytes(span: Span) -> int:
    """Of the ID3v2 tags that it begins with. Taggers put them before any kind of file."""
    position = 0
    while re.match(ID3, header := span.read(position, LONGEST_BEGINNING), re.DOTALL):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:10])))
        position += size + (20 if header[5] & ID3_FOOTER else 10)
    return position


def _find(span: Span, pattern: bytes, start: int) -> int:
    count = 1 << 14  # grows, so that many short parts cost as little as one long one
    while start < span.size:
        if found := re.search(pattern, span.read(start, count + LONGEST_BEGINNING), re.DOTALL):
            return start + found.start()
        start, count = start + count, min(2 * count, SEARCH_BYTES)
    return span.size


def _surely_own(span: Span, kind: bytes) -> int:
    """The bytes in which no other file begins. Videos are too large to search, and state their size."""
    position = 0
    if kind == ID3:
        position = _tag_bytes(span) + MOST_TAG_PADDING
    elif kind == OGG:  # each of its streams has a first page
        while re.match(OGG, page := span.read(position, 27 + 255)) and len(page) >= 27:
            position += 27 + page[26] + sum(page[27 : 27 + page[26]])
    elif kind == MP4:
        while re.fullmatch(rb"....[a-z]{4}", box := span.read(position, 8), re.DOTALL):
            size = int.from_bytes(box[:4]) if box[:4] != b"\0\0\0\1" else int.from_bytes(span.read(position + 8, 8))
            if size < 8 or (position and box.endswith(b"ftyp")):
                break
            position += size
    elif kind == MATROSKA and (segment := re.search(rb"\x18S\x80g\x01(.{7})", span.read(0, 128), re.DOTALL)):
        position = 0 if segment[1] == b"\xff" * 7 else segment.end() + int.from_bytes(segment[1])
    return max(1, position)


def _lengthened(span: Span, layout: Layout) -> Span:
    """A recorder that crashes leaves the size that it wrote last. All that follows is sound, unless it is tags."""
    sound = next((chunk for chunk in _chunks(span, layout, layout.first) if chunk.name == layout.sound), None)
    if sound is None:
        return span
    field, width = sound.start - layout.size_bytes, layout.size_bytes
    if span.read(0, 4) == b"RF64":  # whose sizes are in its first chunk
        field, width = 28, 8
    end = sound.start + int.from_bytes(span.read(field, width), layout.order) - layout.counted
    if end >= span.size or any(_is_only_tags(span, layout, start) for start in (end + -end % layout.alignment, end)):
        return span
    size = min(span.size - sound.start + layout.counted, 256**width - 1)  # the largest means "to the end"
    return replace(span, path=None, correction=(field, size.to_bytes(width, layout.order)))


def _is_only_tags(span: Span, layout: Layout, start: int) -> bool:
    for chunk in _chunks(span, layout, start):
        if chunk.end > span.size and chunk.name not in (b"LIST", b"id3 ", b"ID3 "):  # which may be cut short
            break
        start = chunk.end
    return span.size - start <= MOST_STRAY_BYTES or span.read(start, 8).startswith((b"ID3", b"APETAGEX"))


class _Chunk(NamedTuple):
    name: bytes
    start: int  # of its content
    end: int


def _chunks(span: Span, layout: Layout, position: int) -> Iterator[_Chunk]:
    length = layout.name_bytes + layout.size_bytes
    for _ in range(MOST_CHUNKS):
        header = span.read(position, length)
        if len(header) < length or not re.match(rb"[ -~]{4}", header):
            return
        start = position + length
        position = start + max(0, int.from_bytes(header[layout.name_bytes :], layout.order) - layout.counted)
        yield _Chunk(header[:4], start, position)
        position += -position % layout.alignment
        if position >= span.size:
            return
