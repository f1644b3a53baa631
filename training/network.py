"""The built-in speaker network: a small 2-D stem, a residual TDNN, statistics pooling and a linear head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamdiar.frontend.features import BANDS

EMBEDDING_SIZE = 128
REACHES = (1, 1, 1, 2, 1)  # with the stem and the level, 0.46 s on each side
LEVEL_FRAMES = 21
RELATIVE_FLOOR = 1e-5
VARIANCE_FLOOR = 1e-4


def _layer(inputs: int, outputs: int, kernel: int, stride: tuple[int, int] = (1, 1)) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class TimeDelay(nn.Module):
    """A convolution over (batch, frames, channels), as one matrix product: on a CPU that trains twice as fast."""

    def __init__(self, inputs: int, outputs: int, *, reach: int = 0) -> None:
        super().__init__()
        self.reach = reach  # how far away the two other frames that it sees are
        self.linear = nn.Linear(inputs * (3 if reach else 1), outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, frames: Tensor) -> Tensor:
        if self.reach:
            padded = functional.pad(frames, (0, 0, self.reach, self.reach))
            frames = torch.cat([padded[:, : -2 * self.reach], frames, padded[:, 2 * self.reach :]], 2)
        return self.norm(self.linear(frames.flatten(0, 1))).relu().view(frames.shape[0], frames.shape[1], -1)


class Residual(nn.Sequential):
    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + super().forward(inputs)


class SpeakerNetwork(nn.Module):
    def __init__(self, width: int = 256, pooled: int = 512) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            _layer(1, 32, 5, (2, 2)),
            _layer(32, 32, 3, (2, 2)),
            Residual(_layer(32, 32, 3)),
            Residual(_layer(32, 32, 3)),
        )
        self.tdnn = nn.Sequential(
            TimeDelay(32 * BANDS // 4, width),
            *(Residual(TimeDelay(width, width, reach=reach)) for reach in REACHES),
            TimeDelay(width, pooled),
        )
        self.head = nn.Linear(2 * pooled, EMBEDDING_SIZE)

    def trunk(self, features: Tensor) -> Tensor:
        """(batch, frames, BANDS) log mel features to (batch, frames / 4, pooled)."""
        # Only the level is removed. The average spectrum stays: within one recording it tells voices apart.
        power = features.exp()
        level = functional.avg_pool1d(
            power.mean(2).unsqueeze(1), LEVEL_FRAMES, 1, LEVEL_FRAMES // 2, count_include_pad=False
        )
        image = (torch.log(power / level.transpose(1, 2) + RELATIVE_FLOOR) + 4) / 3
        maps = self.stem(image.unsqueeze(1)).permute(0, 2, 3, 1).flatten(2)
        return self.tdnn(maps)

    def forward(self, features: Tensor) -> Tensor:
        # Exported graphs have time last, as the engine expects of every speaker network.
        return self.head(pool(self.trunk(features).transpose(1, 2), time_axis=2))


def pool(frames: Tensor, time_axis: int = 1) -> Tensor:
    mean = frames.mean(time_axis)
    variance = (frames * frames).mean(time_axis) - mean * mean
    return torch.cat([mean, variance.clamp(min=VARIANCE_FLOOR).sqrt()], 1)
