"""Whiten a trained network's embedding and write it as ONNX.

python -m training.export DATA RUN_FOLDER streamdiar/speakers/network/weights/builtin.onnx
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn

from streamdiar.frontend.features import BANDS
from training.augment import EXCERPT_FRAMES, Batches
from training.corpus import load_corpus
from training.network import EMBEDDING_SIZE, SpeakerNetwork, pool

WHITENING_BATCHES = 60
WHITENING_FLOOR = 0.2  # of the mean variance, so that the quietest directions are not blown up


def load_network(run: Path) -> SpeakerNetwork:
    weights = torch.load(run / "checkpoint.pt")["model"]
    network = SpeakerNetwork()
    network.load_state_dict({name: weights[f"network.{name}"] for name in network.state_dict()})
    return network.eval()


def whitening(network: SpeakerNetwork, batches: Batches) -> nn.Linear:
    """Centre the embedding, and make the difference between two halves of one excerpt equal in all directions.

    That difference is the words alone, which is the noise that the engine's speaker model takes to be round.
    """
    rng, halves = np.random.default_rng(0), []
    for _ in range(WHITENING_BATCHES):
        frames = network.trunk(torch.from_numpy(batches.draw(100, rng)[0]))
        halves.append(torch.stack([network.head(pool(half)) for half in frames.chunk(2, 1)]))
    embeddings = torch.cat(halves, 1)
    variances, directions = torch.linalg.eigh(torch.cov((embeddings[0] - embeddings[1]).T))
    layer = nn.Linear(EMBEDDING_SIZE, EMBEDDING_SIZE)
    layer.weight.copy_((directions / (variances + WHITENING_FLOOR * variances.mean()).sqrt()).T)
    layer.bias.copy_(-layer.weight @ embeddings.mean((0, 1)))
    return layer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds voices/, noise/ and rir/")
    parser.add_argument("run", type=Path, help="folder of the checkpoint")
    parser.add_argument("out", type=Path, help="ONNX file to write")
    arguments = parser.parse_args()
    network = load_network(arguments.run)
    with torch.no_grad():
        network.head.append(whitening(network, Batches(load_corpus(arguments.data, held_out=False))))
    torch.onnx.export(
        network,
        (torch.zeros(1, EXCERPT_FRAMES, BANDS),),
        arguments.out,
        input_names=["features"],
        output_names=["embedding"],
        dynamic_axes={"features": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
