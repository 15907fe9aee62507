"""The tokenizer by itself, through `token_probe`, against Hugging Face's `tokenizers`."""

import base64
import json
import random
import struct
import subprocess

import numpy as np
import pytest
from support import CLI
from texts import TEXTS, downloaded, trained
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    trainers,
)

PROBE = CLI.parents[1] / "tests/token_probe"
pytestmark = pytest.mark.skipif(not PROBE.exists(), reason=f"{PROBE} has not been built")

FRAGMENTS = [
    *" ".join(TEXTS).split(),
    *"     \t\n\r\0\x01\x85\xa0\xad\u200b\u200d\u2028\u3000\ufeff\ufe0f\u0301\u3099▁.ae",
    *"\uff21\uff76\uff9e²™ﬁﷺ각\u1100\u1161\u0e33\u0e48\u093e\u094d\u0959\u0600🏽🇫",
    *["\r\n", "``", "''", "." * 23, "0" * 17, "مرحباً", "क्षत्रिय", "น้ำใจ", "<unk>", "[UNK]"],
]
MIXED = [
    *TEXTS,
    "",
    *("".join(random.Random(seed).choices(FRAGMENTS, k=seed % 12 + 1)) for seed in range(500)),
]
# These cross the windows in which text is normalized, and are cut short for their first tokens.
LONG = ["".join(MIXED), "." * 9_001, "²" + "\u0301" * 9_000 + "🇫" * 301 + " " * 17_000 + "fox"]
REPLACEMENTS = {
    "\x01": "",
    "\t": " ",
    "\r": " ",
    "\n": " ",
    "\ufeff": " ",
    "²": "2",
    "™": "the",
    "\uff21": "a",
    "e\u0301": "é",
    "\u0959": "x",
    "\uff76": "t",
    "\uff76\uff9e": "s",
}


def charsmap(replacements):
    """SentencePiece's table, in which each node of the trie has 256 units for its children."""
    units, texts, blocks = {0: 256 << 10}, b"", {b"": 256}
    for text, replacement in replacements.items():
        key = text.encode()
        for end in range(1, len(key) + 1):
            place = blocks[key[: end - 1]] + key[end - 1]
            block = blocks.setdefault(key[:end], 256 * (len(blocks) + 1))
            units.setdefault(place, (place ^ block) << 10 | key[end - 1])
        units[place] |= 1 << 8
        units[block] = 1 << 31 | len(texts)
        texts += replacement.encode() + b"\0"
    trie = [units.get(place, 0) for place in range(256 * (len(blocks) + 1))]
    return struct.pack(f"<{len(trie) + 1}I", 4 * len(trie), *trie) + texts


TABLE = charsmap(REPLACEMENTS)
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
LLAMA_DECODER = decoders.Sequence(
    [
        decoders.Replace("▁", " "),
        decoders.ByteFallback(),
        decoders.Fuse(),
        decoders.Strip(" ", left=1),
    ]
)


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


def unigram(extra=(), byte_fallback=False):
    """The scores are float32, as SentencePiece's are, so that many paths tie exactly."""
    words = ["▁" + word for word in " ".join(TEXTS).split()]
    pieces = {word[i : i + size] for word in words for size in (1, 2, 4) for i in range(len(word))}
    pieces = ["<unk>", "..", "...", "." * 7, "00", "▁▁", *extra, *sorted(pieces), "a"]
    scores = np.random.default_rng(0).uniform(-14, -6, len(pieces)).astype(np.float32).tolist()
    tokenizer = Tokenizer(models.Unigram([*zip(pieces, scores, strict=True)], 0, byte_fallback))
    tokenizer.add_special_tokens(["</s>", AddedToken("<mask>", lstrip=True)])
    tokenizer.add_tokens(["brown"])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


PRECOMPILED = normalizers.Precompiled(TABLE)
ONE_SPACE = normalizers.Replace(Regex(" {2,}"), " ")
NORMALIZERS = {
    "t5": [PRECOMPILED, normalizers.Strip(left=False), ONE_SPACE],
    "albert": [
        normalizers.Replace("``", '"'),
        normalizers.NFKD(),
        normalizers.StripAccents(),
        normalizers.Lowercase(),
        PRECOMPILED,
    ],
    "nmt": [normalizers.Strip(), normalizers.Nmt(), normalizers.NFKC(), ONE_SPACE],
}


@pytest.mark.parametrize("name", NORMALIZERS)
def test_unigram_after_each_normalizer(name, tmp_path):
    tokenizer = unigram(byte_fallback=True, extra=BYTES)  # No character hides in an unknown token.
    tokenizer.normalizer = normalizers.Sequence(NORMALIZERS[name])
    tokenizer.decoder = LLAMA_DECODER
    assert_same_as_the_peer(saved(tmp_path, tokenizer), MIXED + LONG)


@pytest.mark.parametrize("scheme", ["always", "first", "never"])
@pytest.mark.parametrize("words", ["marks", "white space", "none"])
def test_unigram_after_each_metaspace(scheme, words, tmp_path):
    tokenizer = unigram(byte_fallback=scheme == "never", extra=BYTES[:0xE0])
    steps = [pre_tokenizers.WhitespaceSplit()] if words == "white space" else []
    steps.append(pre_tokenizers.Metaspace(prepend_scheme=scheme, split=words != "none"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.decoder = decoders.Metaspace(prepend_scheme=scheme)
    assert_same_as_the_peer(saved(tmp_path, tokenizer), MIXED)


@pytest.mark.parametrize(("fallback", "fuses"), [(256, True), (0xE0, True), (0, False)])
def test_bpe_over_characters(fallback, fuses, tmp_path):
    model = models.BPE(unk_token="<unk>", fuse_unk=fuses, byte_fallback=fallback > 0)
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    tokenizer.decoder = LLAMA_DECODER
    special = ["<unk>", "</s>", *BYTES[:fallback]]
    tokenizer.train_from_iterator(
        TEXTS, trainers.BpeTrainer(vocab_size=450, special_tokens=special)
    )
    file = json.loads(tokenizer.to_str())
    del file["added_tokens"][2:]  # The bytes stay as ordinary tokens.
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    assert_same_as_the_peer(tmp_path / "tokenizer.json", MIXED + LONG)


def test_pieces_are_shown_with_spaces_for_their_marks(tmp_path):
    tokenizer = unigram(extra=BYTES)
    ids = [tokenizer.token_to_id(piece) for piece in ["▁fox", "ox", "<0x0A>", "<0xE6>"]]
    assert probe(saved(tmp_path, tokenizer), [ids])[0]["shown"] == [" fox", "ox", "\n", "\ufffd"]


def precompiled(table):
    text = base64.b64encode(table).decode() if isinstance(table, bytes) else table
    return {"normalizer": {"type": "Precompiled", "precompiled_charsmap": text}}


DAMAGE = {
    "no table": (precompiled(None), "charsmap"),
    "not base64": (precompiled("?!"), "charsmap"),
    "cut in the trie": (precompiled(TABLE[:1000]), "charsmap"),
    "cut in the replacements": (precompiled(TABLE[:-9]), "charsmap"),
    "root leads outside": (precompiled(TABLE[:4] + b"\xff" * 4 + TABLE[8:]), "charsmap"),
    "not UTF-8": (precompiled(TABLE + b"\xff"), "charsmap"),
    "inside a character": (precompiled(TABLE.replace(b"the\0a\0", "theé\0".encode())), "charsmap"),
    "no mark": ({"pre_tokenizer": {"type": "Metaspace", "replacement": ""}}, "one character"),
    "no pieces": ({"model": {"vocab": []}}, "empty"),
    "no score": ({"model": {"vocab": [["a"]]}}, "wrong type"),
    "unknown id outside": ({"model": {"vocab": [["a", 0]], "unk_id": 1}}, "unknown token"),
    "no unknown id": ({"model": {"vocab": [["▁", 0], ["a", 0]]}}, "no piece for 'b'"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_file_is_refused_by_its_cause(name, tmp_path):
    parts, cause = DAMAGE[name]
    (tmp_path / "tokenizer.json").write_text(json.dumps(json.loads(unigram().to_str()) | parts))
    assert cause in probe(tmp_path, ["ab"], expect=1)


@pytest.mark.parametrize("name", ["openai/whisper-tiny", "google-t5/t5-small"])
def test_published_tokenizers_encode_and_decode(name):
    assert_same_as_the_peer(downloaded(name), MIXED + LONG)
