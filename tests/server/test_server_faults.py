"""Servers that die, stop, fill up and fall behind, and servers that are locked."""

import asyncio
import contextlib
import json
import re
import socket
import ssl
import subprocess
import time

import psutil
import pytest
import soxr
from command_line import PATIENCE_SECONDS, run, wait_until
from helpers import RATE, ROOT, cut, final_pieces, stream
from serving import (
    END,
    TOKEN,
    Server,
    as_int16,
    collect,
    finals,
    free_port,
    interrupted_stream,
    read_all,
    read_until,
    usual_server,
)

from streamdiar.server.backlog import Backlog
from streamdiar.server.options import Format
from streamdiar.server.protocol import ServerError


@pytest.fixture(scope="module")
def talk(demo):
    samples = as_int16(cut(demo[0], 0, 15))
    return samples, final_pieces(stream([samples]))


@pytest.fixture(scope="module")
def small():
    with Server("--max-streams", 2, "--idle-timeout", 2, "--method", "bic") as server:
        yield server


@contextlib.contextmanager
def nginx(program, folder, ports):
    """With the manual's configuration, but for its addresses."""
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "deployment.md").read_text(), re.DOTALL)[1]
    port = free_port()
    for documented, used in zip(("127.0.0.1:7001", "127.0.0.1:7002", "127.0.0.1:8080"), (*ports, port), strict=True):
        assert documented in site
        site = site.replace(documented, f"127.0.0.1:{used}")
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {paths}\n{site} }}"
    (folder / "nginx.conf").write_text(whole)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("nginx"), "-c", folder / "nginx.conf", "-e", folder / "errors"]) as process:
        try:
            wait_until(is_listening)
            yield f"ws://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_behind_nginx_a_stream_survives_the_killing_of_its_server(demo, program, tmp_path, rate):
    samples, survivor = as_int16(soxr.resample(cut(demo[0], 0, 15), RATE, rate)), usual_server()
    wait_until(lambda: survivor.metric("streams") == 0)
    resumes = survivor.metric("resumes_total")
    with Server() as doomed, nginx(program, tmp_path, (doomed.port, survivor.port)) as url:
        workers = doomed.workers

        def kill():
            assert doomed.metric("streams") == 1
            doomed.kill()

        updates, summary = interrupted_stream(url, samples, rate, kill)
    expected = final_pieces(stream([samples], rate))
    assert final_pieces(updates) == expected
    assert sum(summary["talk_time"].values()) == pytest.approx(sum(turn.duration for turn in expected))
    assert survivor.metric("resumes_total") == resumes + 1
    wait_until(lambda: not any(map(is_alive, workers)))


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_a_stream_survives_its_one_server_restarting_and_then_its_worker_dying(talk):
    samples, expected = talk
    with contextlib.ExitStack() as stack:
        first, later = stack.enter_context(Server()), []

        def restart():
            first.kill()
            later.append(Server(port=first.port))
            stack.push(later[0])

        assert final_pieces(interrupted_stream(first.url, samples, RATE, restart)[0]) == expected
        second = later[0].__enter__()
        assert final_pieces(interrupted_stream(first.url, samples, RATE, second.workers[0].kill)[0]) == expected
        assert second.metric("worker_restarts_total") == second.metric('errors_total{code="worker_lost"}') == 1


def test_sigterm_to_the_whole_group_sends_a_last_checkpoint_that_another_server_takes(talk):
    samples, expected = talk
    with Server("--workers", 2) as server, server.connect("live=false") as websocket:
        websocket.send(samples[: RATE // 100 * 98].tobytes())  # one step, which makes nothing final
        read_until(websocket, "update")
        workers = server.workers
        for process in (*workers, server.process):
            process.terminate()
        saved, error = read_all(websocket)
        assert (error["code"], error["retry"], websocket.close_code) == ("shutting_down", True, 1012)
        assert server.process.wait(PATIENCE_SECONDS) == 0 and server.log.splitlines()[1:] == ["streamdiar: stopped"]
        assert len(workers) == 2 and not any(map(is_alive, workers))
    rest = samples.tobytes()[saved["offset"] :]
    messages, _ = usual_server().exchange("live=false&resume=true", json.dumps(saved), rest, END)
    assert finals(messages) == expected


def test_a_live_stream_falls_back_when_its_worker_is_slow_and_a_recording_does_not(talk):
    (samples, expected), server = talk, usual_server()
    (worker,), fallbacks = server.workers, server.metric("fallbacks_total")
    with server.connect("latency=0.5") as live, server.connect("live=false") as recording:
        for websocket in (live, recording):
            read_until(websocket, "ready")
        deadline = time.monotonic() + PATIENCE_SECONDS
        for websocket in (recording, live):
            websocket.send(samples.tobytes())
        while server.metric("fallbacks_total") == fallbacks:
            assert time.monotonic() < deadline
            worker.suspend()
            time.sleep(0.3)
            worker.resume()
        assert server.metric("streams_in_fallback") == 1
        for websocket in (recording, live):
            websocket.send(END)
        told, exact = read_all(live), read_all(recording)
    assert {"type": "fallback", "active": True} in told and told[-2]["fallback"] and told[-2]["final_until"] == 15
    assert finals(exact) == expected
    wait_until(lambda: server.metric("streams_in_fallback") == 0)


def test_lag_runs_from_the_arrival_of_a_steps_last_byte():
    backlog = Backlog(Format())
    for now, size in ((1.0, 6), (2.0, 6), (3.0, 100)):
        backlog.add(bytes(size), now)
    assert (backlog.arrival(6), backlog.arrival(7)) == (1.0, 2.0)
    backlog.take(12)
    assert backlog.arrival(1) == backlog.arrival(100) == 3.0


def test_past_the_limit_a_stream_is_told_to_try_later_until_idle_ones_are_dropped(small):
    with small.connect() as first, small.connect() as second:
        read_until(first, "ready"), read_until(second, "ready")
        (error,), close_code = small.exchange("")
        assert (error["code"], error["retry"], close_code) == ("busy", True, 1013)
        assert "try again later" in error["message"] and small.get("/healthz")[0] == 503
        assert [read_all(websocket)[-1]["code"] for websocket in (first, second)] == ["idle"] * 2
    assert small.exchange("", END)[0][-1]["type"] == "summary"


def test_a_client_that_stops_reading_harms_no_other_and_is_dropped(small, talk):
    samples, deaf = talk[0], socket.socket()
    deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    deaf.connect(("127.0.0.1", small.port))
    before = small.metric("audio_seconds_total")
    query = "sample_rate=4000&encoding=mulaw&live=false&checkpoint_every=1"
    with deaf, small.connect(query, sock=deaf, max_queue=1, close_timeout=0) as websocket:
        websocket.send(b"\xff" * 4000 * 2000)
        updates = asyncio.run(collect(small.url, [samples.tobytes()]))
        assert final_pieces(updates) == final_pieces(stream([samples], method="bic"))
        wait_until(lambda: small.metric("streams") == 0)
        assert small.metric("audio_seconds_total") - before < 1800  # its audio waited, and its messages did not pile up


def test_a_token_and_tls_guard_the_streams(program, tmp_path):
    key, certificate, token_file = tmp_path / "key.pem", tmp_path / "cert.pem", tmp_path / "token"
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    token_file.write_bytes(f"\ufeff{TOKEN}\r\n".encode())  # as Notepad saves it
    tls = ssl.create_default_context(cafile=certificate)
    options = "--token-file", token_file, "--tls-cert", certificate, "--tls-key", key, "--method", "bic"
    with Server(*options, "--allow-origin", "https://App.example/") as server:
        assert asyncio.run(collect(server.url, [bytes(2 * RATE)], token=TOKEN, tls=tls))[-1].final_until == 1
        for token in (None, TOKEN[:-1], TOKEN + "x"):
            with pytest.raises(ServerError) as refusal:
                asyncio.run(collect(server.url, [], token=token, tls=tls))
            assert refusal.value.code == "unauthorized"
        with pytest.raises(ServerError, match="CERTIFICATE_VERIFY_FAILED"):
            asyncio.run(collect(server.url, [], token=TOKEN))
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with server.connect(ssl=tls, origin="https://app.example", additional_headers=headers) as websocket:
            assert read_until(websocket, "ready")["model"] == "bic"
        assert TOKEN[:-1] not in server.log


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--host", "0.0.0.0"], "set a token"),
        (["--host", ""], "set a token"),
        (["--workers", 0], "--workers must be from 1"),
        (["--allow-origin", "*"], "--allow-origin"),
        (["--allow-host", "example.org:80"], "no port"),
        (["--tls-cert", __file__], "not a PEM certificate"),
        (["--token-file", __file__], "the token must be"),
    ],
)
def test_serve_refuses_bad_options_before_it_listens(monkeypatch, options, phrase):
    monkeypatch.delenv("STREAMDIAR_TOKEN", raising=False)
    monkeypatch.setattr("streamdiar.cli.serve.Server", None)
    run("serve", *options).failed_with(phrase)


def test_serve_names_a_port_that_is_taken_and_a_model_that_is_missing():
    run("serve", "--port", usual_server().port).failed_with("cannot listen", "in use")
    run("serve", "--port", 0, "--model", "missing.onnx").failed_with("missing.onnx")
