"""Which clips the network trains on, and who speaks in each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.cluster import hierarchy

from training.bank import Clips, group_means, unit
from training.corpus import held_out_speakers, list_voices, visible

CLUSTER_COSINE = 0.47  # between two clips: three in four lie further than this from every clip of another speaker
SAME_VOICE_COSINE = 0.6  # between the means of two groups of clips
UNLABELLED, HELD_OUT = "", "held out "


def list_clips(data: Path, more: Path | None) -> Iterator[tuple[str, Path]]:
    voices = list_voices(data)
    voices |= {HELD_OUT + name: voices.pop(name) for name in held_out_speakers(voices)}
    if more:
        added = list_voices(more)
        replaced = {name.partition("-")[0] for name in added}
        voices = {name: paths for name, paths in voices.items() if name.partition("-")[0] not in replaced}
        voices |= {name: paths for name, paths in added.items() if HELD_OUT + name not in voices}
        voices[UNLABELLED] = visible(more / "unlabelled") if (more / "unlabelled").is_dir() else []
    return ((name, path) for name, paths in voices.items() for path in paths)


def number_speakers(heard: Clips) -> Clips:
    """Give unlabelled clips to the voice that they sound like, and leave out whoever sounds like a held-out one.

    Copies of a corpus name their speakers differently, so only the sound shows that two are one person.
    """
    alone = np.char.add("~", np.arange(len(heard.speakers)).astype(str))
    names, owners = np.unique(np.where(heard.speakers == UNLABELLED, alone, heard.speakers), return_inverse=True)
    views = [unit(own - own.mean(0)) for own in (heard.resemblyzer[:, 0], heard.shipped)]
    voices = group_means(np.hstack(views), owners)
    unlabelled, held_out = np.char.startswith(names, "~"), np.char.startswith(names, HELD_OUT)
    speakers = np.arange(len(names))
    if unlabelled.sum() > 1:
        tree = hierarchy.linkage(voices[unlabelled], "average", "cosine")
        clusters = hierarchy.fcluster(tree, 1 - CLUSTER_COSINE, "distance") - 1
        cosines = group_means(voices[unlabelled], clusters) @ voices[~unlabelled].T
        nearest = np.flatnonzero(~unlabelled)[cosines.argmax(1)]
        new = len(names) + np.arange(len(cosines))
        speakers[unlabelled] = np.where(cosines.max(1) > SAME_VOICE_COSINE, nearest, new)[clusters]
    suspects = speakers[(voices @ voices[held_out].T > SAME_VOICE_COSINE).any(1)]
    kept = ~np.isin(speakers[owners], suspects)
    numbers = np.unique(speakers[owners][kept], return_inverse=True)[1]
    return Clips(heard.spans[kept], numbers, heard.resemblyzer[kept], heard.shipped[kept])
