import kaldi_native_fbank as kaldi
import numpy as np
import pytest
from helpers import RATE, cut

from streamdiar.frontend.features import log_mel

KALDI_FLOOR = np.log(np.finfo(np.float32).eps)


def kaldi_log_mel(samples):
    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bank = kaldi.OnlineFbank(options)
    bank.accept_waveform(RATE, samples)
    return np.stack([bank.get_frame(frame) for frame in range(bank.num_frames_ready)])


def noise(length):
    return np.random.default_rng(0).normal(0, 0.1, length).astype(np.float32)


@pytest.mark.parametrize("scale", [1, 32768])
def test_log_mel_of_speech_is_kaldis(demo, scale):
    samples = cut(demo[0], 0, 8) * scale
    np.testing.assert_allclose(np.maximum(log_mel(samples), KALDI_FLOOR), kaldi_log_mel(samples), atol=0.01)


@pytest.mark.parametrize("length", [400, 559, 560, RATE])
def test_log_mel_of_noise_with_an_offset_is_kaldis_at_any_length(length):
    samples = noise(length) + 0.3
    np.testing.assert_allclose(log_mel(samples), kaldi_log_mel(samples), atol=0.01)


def test_a_quiet_signal_keeps_its_shape_below_kaldis_floor():
    samples = noise(RATE)
    np.testing.assert_allclose(log_mel(samples / 2**12), log_mel(samples) - 24 * np.log(2), atol=1e-3)


def test_digital_silence_has_finite_features():
    assert np.isfinite(log_mel(np.zeros(RATE, np.float32))).all()


def test_a_batch_gives_each_signal_its_own_features():
    batch = noise((3, 4000))
    np.testing.assert_allclose(log_mel(batch), [log_mel(samples) for samples in batch], atol=1e-4)
