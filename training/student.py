"""The network as it trains: one head names the speaker, and another says what Resemblyzer would."""

import numpy as np
import scipy.linalg
import torch
from torch import Tensor, nn
from torch.nn import functional

from streamdiar.frontend.features import log_mel
from training.augment import SCENE_SPEAKERS, Batches
from training.bank import SPEEDS, Clips, group_means, unit
from training.network import EMBEDDING_SIZE, SpeakerNetwork, pool

LOGIT_SCALE = 30
MARGIN = 0.2
TEACHER_WEIGHT = 60  # its gradient is then about twice the speaker loss's
TAUGHT_SCALE = 0.05  # from a batch norm's outputs to about the length of the best guess at a unit vector
FORGIVEN = 0.5
SHORT_WEIGHT = 0.4
FIRST_EXCERPTS = 2  # of each class, from which its centre starts


class Student(nn.Module):
    def __init__(self, network: SpeakerNetwork, classes: int) -> None:
        super().__init__()
        self.network, pooled = network, network.head.in_features
        network.stem[0].requires_grad_(False)  # it is learnt, and its gradient costs a tenth of a step
        network.head.requires_grad_(False)  # export makes a new one from the two heads
        self.heads = nn.Sequential(
            nn.BatchNorm1d(pooled, affine=False),
            nn.Linear(pooled, 2 * EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(2 * EMBEDDING_SIZE),
        )
        self.centres = nn.Parameter(torch.zeros(classes, EMBEDDING_SIZE))

    def forward(self, features: Tensor, classes: Tensor, targets: Tensor, short_part: Tensor) -> Tensor:
        """The speaker loss and the teacher's, each on whole excerpts and on a short part of them."""
        frames = self.network.trunk(features)
        outputs = self.heads(torch.cat([pool(frames), pool(frames[:, short_part])]))
        own, taught = functional.normalize(outputs[:, :EMBEDDING_SIZE]), outputs[:, EMBEDDING_SIZE:]
        whole, short = (own @ self.centres.T).chunk(2)
        whole = whole - MARGIN * (classes[:, None] == torch.arange(len(self.centres)))
        # The others in an excerpt's scene compete with its centre, so that sounding alike by channel has a cost.
        scenes, who = own[: len(classes)].unflatten(0, (-1, SCENE_SPEAKERS)), classes.view(-1, SCENE_SPEAKERS, 1)
        others = (scenes @ scenes.mT).masked_fill(who == who.mT, -1).flatten(0, 1)
        speaker = functional.cross_entropy(LOGIT_SCALE * torch.cat([whole, others + MARGIN], 1), classes)
        speaker = speaker + SHORT_WEIGHT * functional.cross_entropy(LOGIT_SCALE * short, classes)
        # An error that a whole scene shares is mostly forgiven. So this head may use a voice's long-term spectrum,
        # which a channel shifts but which still tells apart the people on it.
        errors = (TAUGHT_SCALE * taught.unflatten(0, (2, -1)) - targets).unflatten(1, (-1, SCENE_SPEAKERS))
        misses = (errors - FORGIVEN * errors.mean(2, keepdim=True)).square().sum(3).mean((1, 2))
        return torch.stack([speaker, TEACHER_WEIGHT * (misses[0] + SHORT_WEIGHT * misses[1])])

    @torch.no_grad()
    def fit_heads(self, batches: Batches, targets: np.ndarray, rng: np.random.Generator) -> None:
        """Start the heads and the centres where they suit the trunk, so that the first steps do not wreck it."""
        speakers = batches.clips.speakers
        own_clips = np.split(np.argsort(speakers), np.cumsum(np.bincount(speakers))[:-1])
        clips = np.concatenate([rng.choice(own, len(SPEEDS) * FIRST_EXCERPTS) for own in own_clips])
        speeds = np.arange(len(clips)) // FIRST_EXCERPTS % len(SPEEDS)
        parts = []
        for rows in np.array_split(np.arange(len(clips)), 1 + len(clips) // 64):
            features = np.stack([log_mel(batches.voice(clips[row], speeds[row], rng)) for row in rows])
            parts.append(pool(self.network.eval().trunk(torch.from_numpy(features))))
        pooled = torch.cat(parts)
        spread = (pooled.var(0) + 1e-5).sqrt()
        inputs = (pooled - pooled.mean(0)) / spread
        ridge = inputs.T @ inputs + 0.05 * len(inputs) * torch.eye(len(spread))
        taught = torch.linalg.solve(ridge, inputs.T @ torch.from_numpy(targets[clips, speeds])).T
        weights = torch.cat([self.network.head.weight * spread, taught])
        outputs = (inputs @ weights.T).unflatten(1, (2, -1))
        gains = outputs.std(0) / outputs.std(0).mean(1, keepdim=True)
        self.heads[1].load_state_dict({"weight": functional.normalize(weights)})
        self.heads[2].load_state_dict({"weight": gains.flatten()}, strict=False)
        self.centres.copy_(functional.normalize(outputs[:, 0].unflatten(0, (-1, FIRST_EXCERPTS)).mean(1)))


def teacher_targets(clips: Clips) -> np.ndarray:
    """(clips, speeds, EMBEDDING_SIZE): Resemblyzer's view, in the directions that tell speakers apart best."""
    points = clips.resemblyzer - clips.resemblyzer.mean((0, 1))
    voices = group_means(clips.resemblyzer, clips.speakers)[clips.speakers] - clips.resemblyzer.mean((0, 1))
    within, total = (np.cov(part.reshape(-1, points.shape[2]).T) for part in (points - voices, points))
    directions = scipy.linalg.eigh(total, within + np.diag(within).mean() * np.eye(len(within)))[1]
    # Half the clip and half its speaker: one clip is a noisy view of a voice, and one speaker is too few targets.
    return unit((points + voices) @ directions[:, -EMBEDDING_SIZE:].astype(np.float32))
