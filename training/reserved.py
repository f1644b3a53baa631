"""The speakers that evaluations are made of. No recipe may hear them."""

# LibriSpeech dev-clean, dev-other and test-other.
READERS = """
    84 116 174 251 367 422 533 652 700 777 1255 1272 1462 1585 1630 1650 1651 1673 1686 1688 1701 1919 1988 1993
    1998 2033 2035 2078 2086 2277 2412 2414 2428 2506 2609 2803 2902 3000 3005 3080 3081 3170 3331 3528 3536 3538
    3576 3660 3663 3752 3764 3853 3915 3997 4153 4198 4294 4323 4350 4515 4570 4572 4831 4852 5338 5442 5484 5536
    5543 5694 5764 5849 5895 6070 6123 6128 6241 6267 6295 6313 6319 6345 6432 6455 6467 6599 6841 6938 7018 7105
    7601 7641 7697 7850 7902 7975 7976 8131 8173 8188 8254 8280 8288 8297 8461 8842
"""
CONVERSATION_CORPORA = ("ami", "gap", "marg", "spokenwoz", "voxconverse")


def refuse_if_reserved(speaker: str) -> None:
    """`speaker` is the name of a folder of voices: <corpus>-<id>."""
    corpus, _, identity = speaker.lower().partition("-")
    if corpus in CONVERSATION_CORPORA or (corpus == "librispeech" and identity.lstrip("0") in READERS.split()):
        raise ValueError(f"{speaker} is in an evaluation set, so it cannot be trained on")
