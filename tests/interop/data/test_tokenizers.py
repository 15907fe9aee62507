"""The tokenizer by itself, through `token_probe`, against Hugging Face's `tokenizers`."""

import json
import random
import subprocess

import pytest
from support import CLI
from texts import TEXTS, downloaded, trained
from tokenizers import AddedToken, Tokenizer, decoders

PROBE = CLI.parents[1] / "tests/token_probe"
pytestmark = pytest.mark.skipif(not PROBE.exists(), reason=f"{PROBE} has not been built")


def probe(path, requests, expect=0):
    """Returns the answers, or the message if a failure is expected."""
    result = subprocess.run(
        [PROBE, path],
        input=json.dumps(requests),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert result.returncode == expect, result.stderr
    return result.stderr if expect else json.loads(result.stdout)


def saved(folder, tokenizer):
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder / "tokenizer.json"


def assert_same_as_the_peer(path, texts):
    """Encodes the texts, and decodes their ids and random ones, some outside the vocabulary."""
    peer = Tokenizer.from_file(str(path))
    peer.no_padding()
    peer.no_truncation()
    rows = [each.ids for each in peer.encode_batch(texts, add_special_tokens=False)]
    rng, size = random.Random(0), peer.get_vocab_size()
    drawn = [rng.choices(range(top), k=9) for top in [size + 5, min(size, 300)] * 200]
    answers = probe(path, [*texts, *rows, *drawn, []])
    for text, row, answer in zip(texts, rows, answers, strict=False):
        assert answer == {"ids": row, "first": row[:3]}, ascii(text[:200])
    for row, answer in zip([*rows, *drawn, []], answers[len(texts) :], strict=True):
        assert answer["text"] == peer.decode(row), row[:200]


@pytest.mark.parametrize(
    ("kind", "decoder"),
    [
        ("WordPiece", None),
        ("WordPiece", decoders.WordPiece()),
        ("WordPiece", decoders.WordPiece(cleanup=False)),
        ("BPE", decoders.ByteLevel()),
    ],
)
def test_ids_are_decoded(kind, decoder, tmp_path):
    tokenizer = trained(tmp_path, kind)
    tokenizer.decoder = decoder
    tokenizer.add_tokens(["Éa b", "do not", "n't", AddedToken("東Ġ", normalized=False)])
    assert_same_as_the_peer(saved(tmp_path, tokenizer), TEXTS)


def test_ids_far_outside_the_vocabulary_are_skipped(tmp_path):
    tokenizer = trained(tmp_path, "WordPiece")
    (answer,) = probe(tmp_path, [[-1, tokenizer.token_to_id("a"), 2**31 - 1]])
    assert answer == {"text": "a", "shown": ["", " a", ""]}


def test_an_unknown_decoder_stops_only_decoding(tmp_path):
    tokenizer = trained(tmp_path, "WordPiece")
    tokenizer.decoder = decoders.CTC()
    assert probe(saved(tmp_path, tokenizer), ["fox"])[0]["ids"]
    assert "'CTC'" in probe(tmp_path, [[5]], expect=1)


@pytest.mark.parametrize("name", ["openai/whisper-tiny"])
def test_published_tokenizers_encode_and_decode(name):
    assert_same_as_the_peer(downloaded(name), TEXTS)
