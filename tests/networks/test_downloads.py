"""First-use downloads, from a stand-in for the hub on this machine."""

import socket

import pytest
from command_line import run_process
from mock_hub import environment, mock_hub

from streamdiar.frontend.segmenter import SEGMENTATION


@pytest.fixture
def hub():
    with mock_hub({SEGMENTATION: SEGMENTATION.fetch().read_bytes()}) as server:
        yield server


@pytest.fixture
def stream(tmp_path):
    return lambda port, *options: run_process("stream", "-", *options, env=environment(tmp_path, port))


def test_the_pinned_model_is_downloaded_with_no_token_and_then_the_hub_is_left_alone(hub, stream):
    assert stream(hub.server_port).status == 0
    pinned = f"/{SEGMENTATION.repository}/resolve/{SEGMENTATION.revision}/{SEGMENTATION.name}"
    assert ("GET", pinned, None) in hub.requests
    hub.requests.clear()
    again = stream(hub.server_port)
    assert (again.status, again.err, hub.requests) == (0, "", [])


def test_a_wrong_checksum_is_refused_and_the_next_run_downloads_afresh(hub, stream):
    intact = hub.files[SEGMENTATION]
    hub.files[SEGMENTATION] = intact[:-1] + b"?"
    stream(hub.server_port).failed_with("checksum")
    hub.files[SEGMENTATION] = intact
    assert stream(hub.server_port).status == 0


def test_a_refusal_names_the_mirror_the_cause_and_the_ways_out_and_earns_no_token(hub, stream):
    hub.status = 403
    refused = stream(hub.server_port)
    refused.failed_with(f"download http://127.0.0.1:{hub.server_port}/", "403", "--activity-model", "--activity energy")
    assert {token for *_, token in hub.requests} == {None}


def test_a_private_mirror_gets_the_token_once_it_has_asked(hub, stream):
    hub.is_private = True
    assert stream(hub.server_port).status == 0
    first, *later = (token for *_, token in hub.requests)
    assert (first, set(later)) == (None, {"Bearer secret"})


def test_a_token_that_the_user_holds_back_is_not_sent_even_on_request(hub, tmp_path):
    hub.is_private = True
    env = environment(tmp_path, hub.server_port) | {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    run_process("stream", "-", env=env).failed_with("401")
    assert {token for *_, token in hub.requests} == {None}


def test_an_unreachable_hub_names_the_cause_and_the_ways_out(stream):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        stream(deaf.getsockname()[1]).failed_with("refused", "--activity-model", "--activity energy")


def test_a_local_copy_needs_no_download(hub, stream):
    assert stream(hub.server_port, "--activity-model", SEGMENTATION.fetch()).status == 0
    assert hub.requests == []
