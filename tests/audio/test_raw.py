import io

import av
import numpy as np
import pytest
import soundfile

from streamdiar import StreamdiarError
from streamdiar.audio.raw import RawDecoder

SUBTYPES = {"s16le": "PCM_16", "s32le": "PCM_32", "f32le": "FLOAT", "mulaw": "ULAW", "alaw": "ALAW"}


def in_container(container_format, codec):
    file = io.BytesIO()
    with av.open(file, "w", container_format) as container:
        stream = container.add_stream(codec, 48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.int16), "s16", "mono")
        frame.rate = 48_000
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


@pytest.mark.parametrize("encoding", SUBTYPES)
def test_bytes_cut_anywhere_give_the_samples_that_libsndfile_reads(encoding):
    random, file = np.random.default_rng(0), io.BytesIO()
    form = {"samplerate": 8000, "format": "RAW", "subtype": SUBTYPES[encoding], "endian": "LITTLE"}
    soundfile.write(file, random.uniform(-1, 1, (300, 3)), **form)
    data, decoder = file.getvalue(), RawDecoder(encoding, 3)
    cuts = [0, *sorted(random.integers(0, len(data), 200)), len(data)]
    samples = np.concatenate([decoder.decode(memoryview(data)[a:b]) for a, b in zip(cuts, cuts[1:], strict=False)])
    expected, _ = soundfile.read(io.BytesIO(data), dtype=samples.dtype.name, channels=3, **form)
    assert np.array_equal(samples, expected) and not decoder.held


@pytest.mark.parametrize(
    ("container_format", "codec", "kind"),
    [
        ("wav", "pcm_s16le", "WAV"),
        ("webm", "libopus", "WebM"),
        ("ogg", "libopus", "Ogg"),
        ("flac", "flac", "FLAC"),
        ("mp3", "libmp3lame", "MP3"),
        ("mp4", "aac", "MP4"),
        ("aiff", "pcm_s16be", "AIFF"),
        ("caf", "pcm_s16le", "CAF"),
        ("au", "pcm_s16be", "AU"),
    ],
)
@pytest.mark.parametrize("size", [1, 4096])
def test_a_containers_header_is_refused_with_what_to_send(container_format, codec, kind, size):
    data, decoder = in_container(container_format, codec), RawDecoder()
    with pytest.raises(StreamdiarError, match=f"{kind}.* raw s16le samples with no header"):
        for start in range(0, 8, size):
            decoder.decode(data[start : start + size])


def test_a_headers_bytes_are_only_audio_later_in_a_stream():
    decoder = RawDecoder()
    assert [len(decoder.decode(data)) for data in (bytes(8), b"RIFF")] == [4, 2]


@pytest.mark.parametrize("form", [{"encoding": "pcm"}, {"encoding": None}, {"channels": 0}, {"channels": 1.5}])
def test_an_impossible_form_is_refused(form):
    with pytest.raises(StreamdiarError, match=f"{next(iter(form))} must be"):
        RawDecoder(**form)
