"""Fold a trained network's two heads into one embedding, and write it as ONNX.

python -m training.export DATA BANK RUN_FOLDER builtin.onnx --former old.onnx

With --former, it also writes builtin-from-1.npy: the matrix that carries that network's embeddings over to this one's.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from streamdiar.frontend.features import BANDS
from training.augment import EXCERPT_FRAMES, SCENE_SPEAKERS, Batches
from training.network import EMBEDDING_SIZE, SpeakerNetwork, pool
from training.student import Student
from training.teachers import Shipped
from training.train import load_student

BATCHES = 100
WHITENING_FLOOR = 3  # of the mean variance, so that the quietest directions are not blown up
TEACHER_SHARE = 0.4


def fold_heads(student: Student, features: list[Tensor]) -> nn.Linear:
    """Whiten each head, set them side by side, and keep the directions that vary most.

    What is whitened is the difference between two halves of one excerpt. That is the words alone, which is the noise
    that the engine's speaker model takes to be round.
    """
    trunks = map(student.network.trunk, features)
    pooled = torch.cat([torch.stack([pool(half) for half in frames.chunk(2, 1)]) for frames in trunks], 1)
    outputs = student.heads(pooled.flatten(0, 1)).unflatten(0, (2, -1))
    mean, blocks = outputs.mean((0, 1)), []
    for (first, second), share in zip((outputs - mean).chunk(2, 2), (1 - TEACHER_SHARE, TEACHER_SHARE), strict=True):
        variances, directions = torch.linalg.eigh(torch.cov((first - second).T))
        whitening = directions / (variances + WHITENING_FLOOR * variances.mean()).sqrt()
        blocks.append(whitening * share**0.5 / ((first + second) @ whitening).std())
    both = torch.block_diag(*blocks)
    projection = both @ torch.linalg.eigh(torch.cov((outputs.mean(0) @ both).T))[1][:, -EMBEDDING_SIZE:]
    head, size = nn.Linear(pooled.shape[2], EMBEDDING_SIZE), pooled.shape[2]
    origin = student.heads(torch.zeros(1, size))
    head.weight.copy_(((student.heads(torch.eye(size)) - origin) @ projection).T)
    head.bias.copy_((origin[0] - mean) @ projection)
    return head


def write_network(network: SpeakerNetwork, path: Path) -> None:
    torch.onnx.export(
        network,
        (torch.zeros(1, EXCERPT_FRAMES, BANDS),),
        path,
        input_names=["features"],
        output_names=["embedding"],
        dynamic_axes={"features": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def fit_map(former: Shipped, network: SpeakerNetwork, features: list[Tensor]) -> np.ndarray:
    """The matrix that takes the former unit embeddings nearest to the new ones."""
    old = np.concatenate([former.from_features(batch.numpy()) for batch in features])
    new = torch.cat([functional.normalize(network(batch)) for batch in features]).numpy()
    return np.linalg.lstsq(old, new)[0].astype(np.float16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds noise/ and rir/")
    parser.add_argument("bank", type=Path, help="folder that training.teach wrote")
    parser.add_argument("run", type=Path, help="folder of the checkpoint")
    parser.add_argument("out", type=Path, help="ONNX file to write")
    parser.add_argument("--former", type=Path, help="the builtin.onnx that checkpoints of format 1 were made with")
    arguments = parser.parse_args()
    student, batches = load_student(arguments.run / "checkpoint.pt").eval(), Batches(arguments.data, arguments.bank)
    rng = np.random.default_rng(0)
    features = [torch.from_numpy(batches.draw(8 * SCENE_SPEAKERS, rng).features) for _ in range(BATCHES)]
    with torch.no_grad():
        student.network.head = fold_heads(student, features)
        write_network(student.network, arguments.out)
        if arguments.former:
            matrix = fit_map(Shipped(arguments.former), student.network, features)
            np.save(arguments.out.with_name(f"{arguments.out.stem}-from-1.npy"), matrix)


if __name__ == "__main__":
    main()
