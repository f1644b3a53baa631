"""Microphones, through PortAudio."""

import queue
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from streamdiar.audio.sources import Source
from streamdiar.errors import StreamdiarError

BLOCK_SECONDS = 0.05
BACKLOG_SECONDS = 120  # audio that waits for a stalled engine before any is dropped
SILENT_DEVICE_SECONDS = 5
MOST_CHANNELS = 2  # sound servers offer dozens of virtual ones


@dataclass(frozen=True)
class Device:
    id: int
    name: str
    rate: int
    channels: int
    is_default: bool
    host_api: int = 0


class Capture:
    """Carries blocks from PortAudio's thread to the engine's. Lost audio becomes silence, so later times hold."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        # Unlike Queue, a SimpleQueue can be put to by a signal handler. None ends the stream.
        self._blocks: queue.SimpleQueue[tuple[int, np.ndarray] | None] = queue.SimpleQueue()
        self._position = 0  # samples since the start, lost ones included
        self._next_time: float | None = None

    def backlog(self) -> float:
        return self._blocks.qsize() * BLOCK_SECONDS

    def stop(self) -> None:
        self._blocks.put(None)

    def receive(self, samples: np.ndarray, count: int, times: Any, status: Any) -> None:
        # Some host APIs give no capture time, and then the callback's own is the best that there is.
        time = times.inputBufferAdcTime or times.currentTime
        if status.input_overflow and self._next_time is not None:
            self._position += max(1, round((time - self._next_time) * self._rate))
        self._next_time = time + count / self._rate
        if self.backlog() < BACKLOG_SECONDS:
            self._blocks.put((self._position, samples.copy()))
        self._position += count

    def chunks(self) -> Iterator[np.ndarray]:
        delivered = 0
        for position, samples in iter(self._next_block, None):
            if lost := position - delivered:
                at, seconds = delivered / self._rate, lost / self._rate
                warnings.warn(f"microphone overflow at {at:.1f} s: {seconds:.2f} s of audio lost", stacklevel=1)
                for start in range(0, lost, self._rate):
                    yield np.zeros((min(self._rate, lost - start), samples.shape[1]), samples.dtype)
            delivered = position + len(samples)
            yield samples

    def _next_block(self) -> tuple[int, np.ndarray] | None:
        # Two waits, because the first runs out when this process is suspended, though the device is well.
        for _ in range(2):
            with suppress(queue.Empty):
                return self._blocks.get(timeout=SILENT_DEVICE_SECONDS / 2)
        raise StreamdiarError("the microphone has stopped sending audio; is it unplugged?")


def list_microphones() -> list[Device]:
    sounddevice = _sounddevice()
    default = sounddevice.default.device[0]
    return [
        Device(
            index,
            info["name"],
            round(info["default_samplerate"]),
            info["max_input_channels"],
            index == default,
            info["hostapi"],
        )
        for index, info in enumerate(sounddevice.query_devices())
        if info["max_input_channels"]
    ]


@contextmanager
def open_microphone(wanted: str) -> Generator[Source]:
    """The microphone with this number or name, or the default one for "", at its own rate."""
    device, sounddevice = _find(wanted), _sounddevice()
    capture = Capture(device.rate)
    try:
        with sounddevice.InputStream(
            samplerate=device.rate,
            blocksize=round(BLOCK_SECONDS * device.rate),
            device=device.id,
            channels=(channels := min(device.channels, MOST_CHANNELS)),
            dtype="float32",
            callback=capture.receive,
        ):
            yield Source(device.rate, capture.chunks(), backlog=capture.backlog, stop=capture.stop, channels=channels)
    except sounddevice.PortAudioError as error:
        raise StreamdiarError(f"cannot record from {device.name}: {error.args[0]}") from error


def _find(wanted: str) -> Device:
    devices = list_microphones()
    if not wanted:
        matches = [device for device in devices if device.is_default]
    elif wanted.isdecimal():
        matches = [device for device in devices if device.id == int(wanted)]
    else:
        matches = [device for device in devices if wanted == device.name]
        matches = matches or [device for device in devices if wanted.casefold() in device.name.casefold()]
        # Windows lists a microphone once for each of its sound systems.
        matches = [device for device in matches if device.host_api == matches[0].host_api]
    if len(matches) != 1:
        which = f"matches {wanted!r}" if wanted else "is the default"
        count = "more than one" if matches else "no"
        raise StreamdiarError(f"{count} microphone {which}; `streamdiar devices` lists them")
    return matches[0]


def _sounddevice() -> ModuleType:
    try:
        import sounddevice
    except OSError as error:
        raise StreamdiarError(
            "microphones need PortAudio: `sudo apt install libportaudio2` (Debian, Ubuntu), "
            "`sudo dnf install portaudio` (Fedora) or `brew install portaudio` (macOS)"
        ) from error
    except Exception as error:  # its PortAudioError, which cannot be named while the import fails
        raise StreamdiarError(f"PortAudio cannot start: {error}") from error
    return sounddevice
