import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from command_line import outcome, posix_only, run, started, wait_until
from helpers import cut
from media import encode

from streamdiar import Settings, diarize
from streamdiar.audio.folders import name_recordings
from streamdiar.batch import cluster
from streamdiar.batch.jobs import Job
from streamdiar.batch.many import run_jobs

DIARIZE = "diarize", "--activity", "energy"


@pytest.fixture(autouse=True)
def folder(demo, tmp_path, monkeypatch):
    """calls/ holds a.wav, b.FLAC and old/c.mp3, among things that are not recordings."""
    monkeypatch.chdir(tmp_path)
    Path("calls/old").mkdir(parents=True)
    for name, start, end in (("a.wav", 0, 3), ("b.flac", 3, 10), ("old/c.mp3", 12, 16)):
        encode(Path("calls", name), cut(demo[0], start, end))
    Path("calls/b.flac").rename("calls/b.FLAC")
    for name in ("notes.txt", "a.rttm", "._a.wav"):
        Path("calls", name).write_text("not audio")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def test_a_bad_file_stops_no_other_and_sets_the_status():
    Path("calls/0.wav").write_text("not audio")
    result = run(*DIARIZE, "calls", "--out", "out")
    assert result.status == 1
    assert all(said in result.err for said in ("0.wav: it is not audio", "[4/4]", "1 of 4 recordings failed"))
    assert sorted(contents("out")) == ["a.rttm", "b.rttm", "c.rttm"] and all(contents("out").values())


def test_two_cores_print_what_one_does_in_the_same_order():
    one, two = (run(*DIARIZE, "calls", "--jobs", jobs) for jobs in (1, 2))
    assert (two.status, two.out) == (0, one.out)
    assert list(dict.fromkeys(line.split()[1] for line in two.out.splitlines())) == ["a", "b", "c"]


def test_a_rerun_replaces_results_unless_told_to_keep_the_finished_ones():
    options = "calls", "--out", "out", "--format", "rttm,csv"
    run(*DIARIZE, *options)
    first = contents("out")
    for name in ("a.rttm", "b.rttm"):
        Path("out", name).write_text("edited")
    Path("out/b.csv").unlink()
    assert "kept the finished results of 2" in run(*DIARIZE, *options, "--skip-existing").err
    assert contents("out") == first | {"a.rttm": b"edited", "b.rttm.~1~": b"edited"}
    run(*DIARIZE, *options)
    assert contents("out") == first | {"a.rttm.~1~": b"edited", "b.rttm.~1~": b"edited"}


def test_saved_voices_are_not_taken_for_recordings():
    for _ in range(2):
        assert run(*DIARIZE, "calls", "--out", "out", "--save-voices", "calls/voices").status == 0
    assert contents("calls/voices") and len(contents("out")) == 3


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("x/a.wav x/a.mp3 x/b.wav", "a-wav a-mp3 b"),
        ("x/1/A.wav x/2/a.wav x/a.wav", "1-A 2-a a"),
        ("x/a.wav y/a.wav x-a.wav", "x-a-2 y-a x-a"),
    ],
)
def test_names_differ_on_any_disk(paths, names):
    assert name_recordings(list(map(Path, paths.split()))) == names.split()


@pytest.mark.parametrize("method", ["bic", "distance", "pitch"])
def test_each_classic_method_runs_from_the_command(method):
    out = run("diarize", "calls/b.FLAC", "--method", method).out
    assert out.startswith("SPEAKER b 1 ")
    assert out == diarize("calls/b.FLAC", method=method).render("rttm").decode()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("calls --jobs 0", "jobs must be"),
        ("calls --skip-existing", "needs --out"),
        ("calls --jobs 2 --scheduler x", "not allowed with"),
        ("calls --model gone.onnx", "gone.onnx"),
        ("calls --out calls/notes.txt", "is a file"),
        ("calls/a.wav --speakers 40", "a.wav: "),
        ("empty", "empty holds no audio"),
        ("gone", "gone: No such file"),
    ],
)
def test_bad_arguments_get_one_line(arguments, cause):
    Path("empty").mkdir()
    run(*DIARIZE, *arguments.split()).failed_with(cause)


def test_a_folder_in_python_gives_each_result_and_each_failure():
    Path("calls/bad.wav").touch()
    with pytest.warns(UserWarning, match="bad.wav"):
        batch = diarize("calls", activity="energy")
    assert [result.name for result in batch.values()] == ["a", "b", "c"]
    assert batch[Path("calls/a.wav")] == diarize("calls/a.wav", activity="energy")
    assert list(batch.failures) == [Path("calls/bad.wav")]


@posix_only
def test_the_death_of_a_worker_costs_only_its_own_recording():
    os.mkfifo("stuck.wav")  # which its worker waits on for ever
    jobs = [Job(Path(path), path, Settings(activity="energy")) for path in ("calls/a.wav", "stuck.wav")]
    outcomes = run_jobs(jobs, 2, None)
    assert next(outcomes)[1].result.turns
    for worker in multiprocessing.active_children():
        worker.kill()
    assert ["stuck.wav: its worker died" in outcome.error for _, outcome in outcomes] == [True]


@posix_only
def test_ctrl_c_stops_the_workers_and_keeps_what_is_finished():
    os.mkfifo("stuck.wav")
    with started(*DIARIZE, "calls/a.wav", "stuck.wav", "--jobs", 2, "--out", "out", process_group=0) as process:
        wait_until(Path("out/a.rttm").exists)
        children = [child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline())]
        os.killpg(process.pid, signal.SIGINT)
        result = outcome(process)
    assert result.status == 130 and "Traceback" not in result.err
    assert len(children) == 2 and not any(child.is_running() for child in children)
    assert list(contents("out")) == ["a.rttm"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_dask_cluster_gives_the_same_files_when_a_worker_is_killed_in_mid_job(tmp_path):
    from distributed import Client, LocalCluster

    options = "calls", "--format", "rttm,json"
    run(*DIARIZE, *options, "--out", "local")
    # The worker that takes a.wav waits on a pipe in its place, and so is sure to be killed inside the job.
    Path("calls/a.wav").rename("a.wav")
    os.mkfifo("calls/a.wav")
    with ExitStack() as stack:
        quiet = {"dashboard_address": "127.0.0.1:0", "silence_logs": 50}
        address = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", **quiet)).scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker"]
        flags = address, "--no-nanny", "--no-dashboard", "--nthreads", 1, "--host", "127.0.0.1"
        elsewhere = {"command": command, "cwd": tmp_path.parent, "stderr": subprocess.DEVNULL}
        workers = [stack.enter_context(started(*flags, **elsewhere)) for _ in range(2)]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        process = stack.enter_context(started(*DIARIZE, *options, "--out", "out", "--scheduler", address))

        def holders_of_the_pipe():
            return [w for w in workers if any(map(is_pipe, Path(f"/proc/{w.pid}/fd").iterdir()))]

        def is_pipe(link):
            return "calls/a.wav" in os.path.realpath(link)

        wait_until(lambda: any(client.processing().values()))
        with open("calls/a.wav", "wb"):  # returns once a worker has opened it
            wait_until(holders_of_the_pipe)
            [victim] = holders_of_the_pipe()
            Path("a.wav").replace("calls/a.wav")
            victim.kill()
            result = outcome(process)
    assert result.status == 0, result.err
    assert contents("out") == contents("local")


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        run(*DIARIZE, "calls", "--scheduler", address).failed_with("cannot reach a Dask scheduler", address)
