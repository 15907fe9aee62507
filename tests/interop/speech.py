"""A tiny speech recognizer, whose language spells each token as one level of the waveform."""

import json
import wave

import numpy as np
from support import node, open_model

RATE = 16000
STEP = 400
TOKENS = ["<pad>", "|", "A", "B", "C", "<i>"]


def write_wav(path, sound, rate=RATE):
    """`sound` has a column for each channel, or is one channel."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1 if sound.ndim == 1 else sound.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(32768 * sound).astype("<i2").tobytes())


def say(path, text):
    """Each character lasts two steps and is followed by two of silence, so it takes 0.1 s."""
    numbers = [TOKENS.index(each) for each in text.replace(" ", "|")]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_wav(path, np.repeat(np.outer(numbers, [1, 1, 0, 0]).ravel() / 8, STEP))


def recognizer(path, length="samples", hears_c_as="C"):
    """The score 2 * level * n - n * n is highest for the token n that is nearest to the level."""
    numbers = np.arange(len(TOKENS), dtype=np.float32)
    numbers[[4, TOKENS.index(hears_c_as)]] = numbers[[TOKENS.index(hears_c_as), 4]]
    nodes = [
        node("Slice", "input_values start end axis step", "levels"),
        node("Unsqueeze", "levels last", "steps"),
        node("MatMul", "steps slopes", "products"),
        node("Add", "products offsets", "logits"),
    ]
    weights = {"start": [0], "end": [2**31], "axis": [1], "step": [STEP], "last": [2]}
    weights |= {"slopes": 160 * numbers[None], "offsets": -10 * numbers**2}
    path.parent.mkdir(exist_ok=True)
    settings = {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "do_normalize": False}
    (path.parent / "preprocessor_config.json").write_text(json.dumps(settings))
    (path.parent / "vocab.json").write_text(json.dumps({t: n for n, t in enumerate(TOKENS)}))
    return open_model(path, {"input_values": (1, [1, length])}, nodes, weights)
