"""Train the built-in speaker network. Run it again with the same arguments to resume.

python -m training.train DATA RUN_FOLDER --steps 26000
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.augment import Batches
from training.corpus import load_corpus
from training.network import EMBEDDING_SIZE, SpeakerNetwork, pool

BATCH_SIZE = 96
WARM_UP_STEPS = 100
LOGIT_SCALE = 30
MARGIN = 0.2
SHORT_FRAMES = 15  # 0.6 s: the engine often has to decide on this little
CHECKPOINT_STEPS = 250


class MarginLoss(nn.Module):
    """Additive-margin softmax on each excerpt, and with no margin on a short part of it."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.network = SpeakerNetwork()
        self.centres = nn.Parameter(functional.normalize(torch.randn(classes, EMBEDDING_SIZE)))

    def forward(self, features: Tensor, classes: Tensor, short_part: Tensor, margin: Tensor) -> Tensor:
        frames = self.network.trunk(features)
        embeddings = self.network.head(torch.cat([pool(frames), pool(frames[:, short_part])]))
        cosines = (functional.normalize(embeddings) @ functional.normalize(self.centres).T).float()
        whole, short = cosines.chunk(2)
        own = functional.one_hot(classes, len(self.centres))
        whole_loss = functional.cross_entropy(LOGIT_SCALE * (whole - margin * own), classes)
        return whole_loss + 0.5 * functional.cross_entropy(LOGIT_SCALE * short, classes)


def train(data: Path, run: Path, steps: int) -> None:
    torch.manual_seed(0)
    batches = Batches(load_corpus(data, held_out=False))
    model = MarginLoss(batches.classes).to(memory_format=torch.channels_last)
    optimisers = make_optimisers(model)
    checkpoint = run / "checkpoint.pt"
    done, seconds = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done, seconds = saved["step"], saved["seconds"]

    compiled = torch.compile(model)
    started, losses = time.monotonic() - seconds, []
    for step in range(done + 1, steps + 1):
        rng = np.random.default_rng(step)  # so that a resumed run draws the same batches
        features, classes = map(torch.from_numpy, batches.draw(BATCH_SIZE, rng))
        short_part = torch.arange(SHORT_FRAMES) + int(rng.integers(features.shape[1] // 4 - SHORT_FRAMES + 1))
        with torch.autocast("cpu", torch.bfloat16):
            loss = compiled(features, classes, short_part, torch.tensor(MARGIN * min(1, step / 5000)))
        model.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * schedule(step, steps)
            optimiser.step()
        model.centres.data = functional.normalize(model.centres.data)
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            seconds = time.monotonic() - started
            states = [optimiser.state_dict() for optimiser in optimisers]
            saved = {"model": model.state_dict(), "optimisers": states, "step": step, "seconds": seconds}
            torch.save(saved, run / "checkpoint.partial")
            (run / "checkpoint.partial").replace(checkpoint)
            print(f"step {step}  loss {np.mean(losses):.3f}  {seconds / 60:.1f} min", flush=True)
            losses = []


def make_optimisers(model: MarginLoss) -> list[torch.optim.Optimizer]:
    matrices = [weights for weights in model.network.parameters() if weights.ndim == 2]
    others = [weights for weights in model.network.parameters() if weights.ndim != 2]
    return [
        torch.optim.Muon(matrices, lr=1e-3, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, lr=3e-3, weight_decay=0.02, fused=True),
        # A class appears once in a hundred steps. Adam would amplify the noise in between and collapse the embedding.
        torch.optim.SGD([model.centres], lr=0.8),
    ]


def schedule(step: int, steps: int) -> float:
    """Warm up, hold, and decay over the last 40%: until then a run can be resumed with more steps."""
    decay = max(0.0, (step / steps - 0.6) / 0.4)
    return min(step / WARM_UP_STEPS, 1 - 0.995 * math.sqrt(decay))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds voices/, noise/ and rir/")
    parser.add_argument("run", type=Path, help="folder for the checkpoint")
    parser.add_argument("--steps", type=int, default=26_000)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    arguments.run.mkdir(parents=True, exist_ok=True)
    train(arguments.data, arguments.run, arguments.steps)


if __name__ == "__main__":
    main()
