"""Train the built-in speaker network for one stage. Run it again with the same arguments to resume.

python -m training.train DATA BANK RUN_FOLDER --steps 10000

A stage starts from exported weights (by default the shipped ones), or from an earlier stage's checkpoint.pt.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from streamdiar.speakers.catalogue import SHIPPED
from training.augment import EXCERPT_FRAMES, Batches
from training.bank import SPEEDS
from training.muon import Muon
from training.network import SpeakerNetwork
from training.shipped import load_shipped
from training.student import Student, teacher_targets

BATCH_SIZE = 192
WARM_UP_STEPS = 60
SHORT_FRAMES = 15  # 0.6 s: the engine often has to decide on this little
CHECKPOINT_STEPS = 100


def load_student(checkpoint: Path) -> Student:
    weights = torch.load(checkpoint)["model"]
    student = Student(SpeakerNetwork(), len(weights["centres"]))
    student.load_state_dict(weights)
    return student


def first_student(start: Path, batches: Batches, targets: np.ndarray) -> Student:
    if start.suffix == ".pt":
        return load_student(start)
    rng = np.random.default_rng(0)
    network = load_shipped(start, torch.from_numpy(batches.draw(2 * BATCH_SIZE, rng).features))
    student = Student(network, (batches.clips.speakers.max() + 1) * len(SPEEDS)).to(memory_format=torch.channels_last)
    student.fit_heads(batches, targets, rng)
    return student


def train(data: Path, bank: Path, run: Path, start: Path, steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    batches, checkpoint = Batches(data, bank), run / "checkpoint.pt"
    targets = teacher_targets(batches.clips)
    student = first_student(checkpoint if checkpoint.exists() else start, batches, targets)
    optimisers = make_optimisers(student.to(memory_format=torch.channels_last).train())
    done, seconds = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done, seconds = saved["step"], saved["seconds"]

    compiled = torch.compile(student)
    started, history = time.process_time() - seconds, []
    for step in range(done + 1, steps + 1):
        rng = np.random.default_rng([seed, step])  # so that a resumed run draws the same batches
        features, clips, speeds = batches.draw(BATCH_SIZE, rng)
        classes = batches.clips.speakers[clips] * len(SPEEDS) + speeds
        short_part = np.arange(SHORT_FRAMES) + rng.integers(EXCERPT_FRAMES // 4 - SHORT_FRAMES + 1)
        losses = compiled(*map(torch.from_numpy, (features, classes, targets[clips, speeds], short_part)))
        student.zero_grad()
        losses.sum().backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * schedule(step, steps)
            optimiser.step()
        student.centres.data = functional.normalize(student.centres.data)
        history.append(losses.tolist())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            seconds = time.process_time() - started
            states = [optimiser.state_dict() for optimiser in optimisers]
            saved = {"model": student.state_dict(), "optimisers": states, "step": step, "seconds": seconds}
            torch.save(saved, run / "checkpoint.partial")
            (run / "checkpoint.partial").replace(checkpoint)
            speaker, teacher = np.mean(history, 0)
            print(f"step {step}  speaker {speaker:.3f}  teacher {teacher:.3f}  {seconds / 60:.1f} CPU min", flush=True)
            history = []


def make_optimisers(student: Student) -> list[torch.optim.Optimizer]:
    trained = [weights for weights in student.parameters() if weights.requires_grad and weights is not student.centres]
    matrices = [weights for weights in trained if weights.ndim == 2]
    others = [weights for weights in trained if weights.ndim != 2]
    return [
        Muon(matrices, lr=1.5e-3, weight_decay=0.1),
        torch.optim.AdamW(others, lr=2e-3, weight_decay=0.02, fused=True),
        # A class appears once in a hundred steps. Adam would amplify the noise in between and collapse the embedding.
        torch.optim.SGD([student.centres], lr=1.5),
    ]


def schedule(step: int, steps: int) -> float:
    """Warm up, hold, and decay over the second half: until then a run can be resumed with more steps."""
    decay = max(0.0, 2 * step / steps - 1)
    return min(step / WARM_UP_STEPS, 1 - 0.995 * math.sqrt(decay))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds noise/ and rir/")
    parser.add_argument("bank", type=Path, help="folder that training.teach wrote")
    parser.add_argument("run", type=Path, help="folder for the checkpoint")
    parser.add_argument("--start", type=Path, default=SHIPPED["builtin"], help="an .onnx file or a checkpoint.pt")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0, help="give each stage its own")
    parser.add_argument("--threads", type=int, default=1)
    arguments = vars(parser.parse_args())
    torch.set_num_threads(arguments.pop("threads"))
    arguments["run"].mkdir(parents=True, exist_ok=True)
    train(**arguments)


if __name__ == "__main__":
    main()
