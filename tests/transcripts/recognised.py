"""The same six words as each recogniser would give them. Ana speaks until 2 s, and Bo from 3 s."""

from streamdiar import Diarization, Turn

TURNS = Diarization((Turn(0, 2, "Ana"), Turn(3, 5, "Bo")), 6)
WORDS = [
    ("Good", 0.2, 0.8),
    ("morning,", 0.8, 1.4),
    ("Bo.", 1.4, 1.9),
    ("The", 3.1, 3.4),
    ("paths", 3.4, 4.2),
    ("dried.", 4.2, 4.9),
]
TEXT = " ".join(text for text, _, _ in WORDS)
SPEAKERS = ["Ana"] * 3 + ["Bo"] * 3


def bare(text):
    return text.strip(",.").lower()


def words(key="word", spell=bare, **more):
    return [{key: spell(text), "start": start, "end": end} | more for text, start, end in WORDS]


def offsets(start, end):
    stamps = {"from": f"00:00:{start:06.3f}".replace(".", ","), "to": f"00:00:{end:06.3f}".replace(".", ",")}
    return {"timestamps": stamps, "offsets": {"from": round(start * 1000), "to": round(end * 1000)}}


_TOKENS = [
    {"text": piece, "p": 0.9} | offsets(start, end)
    for text, start, end in WORDS
    for piece in filter(None, (f" {text[:3]}", text[3:]))
]
_DEEPGRAM = [word | {"punctuated_word": text, "speaker": 0} for word, (text, _, _) in zip(words(), WORDS, strict=True)]
_ASSEMBLYAI = [
    {"text": text, "start": round(start * 1000), "end": round(end * 1000), "confidence": 0.9, "speaker": "A"}
    for text, start, end in WORDS
]
_VOSK = [{"result": part, "text": " ".join(w["word"] for w in part)} for part in (words()[:4], words()[4:])]

PUNCTUATED = {
    "whisper": {"segments": [{"id": 0, "start": 0.2, "end": 4.9, "text": TEXT, "words": words(spell=" {}".format)}]},
    "transformers": {"chunks": [{"text": f" {text}", "timestamp": [start, end]} for text, start, end in WORDS]},
    "openai": {
        "text": TEXT,
        "words": words(),
        "segments": [
            {"start": 0.2, "end": 3.4, "text": " Good morning, Bo. The"},
            {"start": 3.4, "end": 4.9, "text": " paths dried."},
        ],
    },
    "openai-words": {"task": "transcribe", "text": TEXT, "words": words(), "segments": None},
    "whisper.cpp": {
        "model": {"type": "tiny"},
        "result": {"language": "en"},
        "transcription": [
            offsets(0.2, 1.9) | {"text": " Good morning, Bo."},
            offsets(3.1, 4.9) | {"text": " The paths dried."},
        ],
    },
    "whisper.cpp-full": {
        "transcription": [offsets(0.2, 4.9) | {"text": f" {TEXT}", "tokens": [{"text": "[_BEG_]"}, *_TOKENS]}]
    },
    "whisper.cpp-max-len-1": {"transcription": [offsets(0, 0.2) | {"text": ""}, *_TOKENS]},
    "deepgram": {
        "metadata": {"duration": 6.0},
        "results": {
            "channels": [{"alternatives": [{"transcript": TEXT, "words": _DEEPGRAM}]}],
            "utterances": [{"start": 3.1, "end": 4.9, "transcript": "The paths dried.", "words": _DEEPGRAM[3:]}],
        },
    },
    "deepgram-channels": {
        "results": {"channels": [{"alternatives": [{"words": part}]} for part in (_DEEPGRAM[3:], _DEEPGRAM[:3])]}
    },
    "assemblyai": {"status": "completed", "text": TEXT, "words": _ASSEMBLYAI, "utterances": None},
    "assemblyai-sentences": {"sentences": [{"text": TEXT, "start": 200, "end": 4900, "words": _ASSEMBLYAI}]},
}
UNPUNCTUATED = {
    "vosk": {"result": words(conf=1.0), "text": bare(TEXT)},
    "word-list": words(conf=1.0),
    "vosk-list": [{"partial": "good"}, *_VOSK, {"text": ""}],
    "vosk-alternatives": [{"alternatives": [{"confidence": 200.0, "result": words()}, {"result": words()[:1]}]}],
    "vosk-transcriber": {"monologues": [{"speaker": {"id": "unknown"}, "terms": words("text", type="WORD")}]},
}
SHAPES = PUNCTUATED | UNPUNCTUATED
