"""What `streamdiar serve` decides before its workers start."""

import pickle
from unittest import mock

import pytest
import soundfile
from command_line import run
from helpers import RATE, cut, labels
from serving import END, Server, as_int16, finals


@pytest.fixture
def config_of(monkeypatch):
    def config(*options):
        monkeypatch.setattr("streamdiar.cli.serve._serve", serve := mock.AsyncMock())
        assert run("serve", *options).status == 0
        return pickle.loads(pickle.dumps(serve.call_args.args[0]))

    return config


def test_the_stream_limit_follows_the_models_cost(config_of):
    options = ["--model=campplus"], ["--model=own.onnx"], ["--model=builtin"], ["--method=bic"], ["--max-streams=7"]
    assert [config_of("--workers", 2, *given).max_streams for given in options] == [90, 90, 180, 360, 7]


def test_workers_are_told_what_auto_came_to_and_a_client_may_still_choose_bic(config_of, monkeypatch):
    monkeypatch.setenv("STREAMDIAR_MODEL", "ivector")
    offer = config_of().offer
    assert (offer.request("").settings.model, offer.request("").is_model_automatic) == ("ivector", True)
    assert offer.request("method=bic").settings.method == "bic"
    assert not config_of("--model", "builtin").offer.is_model_automatic


def test_the_voices_folder_is_read_once(demo, tmp_path):
    (folder := tmp_path / "voices").mkdir()
    soundfile.write(folder / "Ana.wav", cut(demo[0], 31.8, 36.8), RATE)
    with Server("--voices", folder) as server:
        folder.rename(tmp_path / "gone")
        assert "Ana" in labels(finals(server.exchange("latency=1", as_int16(cut(demo[0], 0, 6)).tobytes(), END)[0]))
