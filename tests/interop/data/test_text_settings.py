"""The settings for text in a model's folder, against `tokenizers`, ONNX Runtime and NumPy."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper
from support import cli, cli_json, node, normal, open_model, refusal, session
from texts import DECODER, IDS, MARKED, TEXTS, marked, share_with_the_same_ids, trained
from tokenizers import AddedToken, Regex, Tokenizer, models, pre_tokenizers

LONG = " ".join(TEXTS * 5)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))


def is_fed_as(folder, tokenizer, text, inputs=IDS):
    write_files(folder, {"t.jsonl": text})
    encoding = tokenizer.encode(text)
    row = marked(encoding) if "attention_mask" in inputs else encoding.ids
    return share_with_the_same_ids(folder, [row], inputs, "--data", folder / "t.jsonl") == 100


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r" ?\p{L}++|\p{N}{1,3}+", "in 1234567 years"),
        (r"\p{Han}+| ?[\p{L}&&[^\p{Han}]]+", "the film 电影 was"),
        (r"\h+|^.|(?m:z.)", "cafe 12 xy\nxyz\nw"),
        (r"x*|\b", "axxb éa"),
    ],
)
def test_patterns_mean_what_they_do_in_oniguruma(pattern, text, tmp_path):
    """Every stretch of the text is a token, so that each other way to cut it gives other ids."""
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    spelled = as_bytes.pre_tokenize_str(text)[0][0]
    stretches = {spelled[i:j] for j in range(len(spelled) + 1) for i in range(j)}
    vocabulary = {token: i for i, token in enumerate(sorted(stretches))}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], ignore_merges=True))
    split = pre_tokenizers.Split(Regex(pattern), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, as_bytes])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    assert is_fed_as(tmp_path, tokenizer, text)


@pytest.mark.parametrize("kind", ["WordPiece", "BPE", "Unigram"])
def test_huge_words_are_tokenized_exactly(kind, tmp_path):
    words = np.random.default_rng(0).choice(["the", "quick", "aid", "東京", "한", "xx"], 12_000)
    text = "".join(words) + " " * 40_000 + "e\u0301" * 9_000 + " fox"
    ids = trained(tmp_path, kind).encode(text).ids
    (tmp_path / "t.txt").write_text(text)
    flags = ["--data", tmp_path / "t.txt", "--context", len(ids)]
    assert share_with_the_same_ids(tmp_path, [ids], DECODER, *flags) == 100


def test_thousands_of_added_tokens_that_start_alike(tmp_path):
    tokenizer = trained(tmp_path, "BPE")
    tokenizer.add_tokens([f"<a{i}" for i in range(20_000)])
    tokenizer.add_tokens([AddedToken("ox", single_word=True), AddedToken("東", lstrip=True)])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    assert is_fed_as(tmp_path, tokenizer, "<a1<a19999 <a200001 <a fox ox éox ox\u0301\u3000 東京")


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"tokenizer_config.json": {"model_max_length": 77}}, 77),
        ({"tokenizer_config.json": {"model_max_length": 600}}, 600),
        ({"tokenizer_config.json": {"model_max_length": int(1e30)}}, 512),
        (
            {
                "tokenizer_config.json": {"model_max_length": 77},
                "sentence_bert_config.json": {"max_seq_length": 30},
            },
            30,
        ),
        (
            {
                "tokenizer_config.json": {"model_max_length": 77},
                "config.json": {"max_position_embeddings": 40},
            },
            40,
        ),
        ({"config.json": {"model_type": "roberta", "max_position_embeddings": 66}}, 64),
    ],
)
def test_the_folder_sets_the_limit(files, limit, tmp_path):
    tokenizer = trained(tmp_path, "WordPiece")
    assert len(tokenizer.encode(LONG).ids) > limit
    tokenizer.enable_truncation(limit)
    write_files(tmp_path, files)
    assert is_fed_as(tmp_path, tokenizer, LONG)


@pytest.mark.parametrize("text", [LONG, "fox"], ids=["truncated", "padded"])
def test_the_folder_sets_the_sides_and_the_padding(text, tmp_path):
    tokenizer = trained(tmp_path, "WordPiece")
    tokenizer.enable_truncation(20, direction="left")
    tokenizer.enable_padding(length=20, direction="left", pad_id=3)
    sides = {"truncation_side": "left", "padding_side": "left", "pad_token": {"content": "[SEP]"}}
    write_files(tmp_path, {"tokenizer_config.json": sides})
    assert is_fed_as(tmp_path, tokenizer, text, dict.fromkeys(MARKED, (7, [1, 20])))


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("WordPiece", {"tokenizer_class": "BertTokenizer", "do_lower_case": False}),
        ("BPE", {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": False}),
    ],
)
def test_the_switches_of_a_tokenizer_class_win_as_in_transformers(kind, config, tmp_path):
    tokenizer = trained(tmp_path, kind)
    before = tokenizer.encode(TEXTS[1]).ids
    if kind == "BPE":
        tokenizer.pre_tokenizer.add_prefix_space = False
    else:
        tokenizer.normalizer.lowercase = False
    assert tokenizer.encode(TEXTS[1]).ids != before
    write_files(tmp_path, {"tokenizer_config.json": config})
    assert is_fed_as(tmp_path, tokenizer, TEXTS[1])


def test_sentence_transformers_lowers_the_case_and_adds_its_prompt(tmp_path):
    row = trained(tmp_path, "BPE").encode("she said: the quick fox").ids
    prompts = {"prompts": {"a": "She said: "}, "default_prompt_name": "a"}
    files = {"sentence_bert_config.json": {"do_lower_case": True}, "t.jsonl": "The QUICK fox"}
    write_files(tmp_path, files | {"config_sentence_transformers.json": prompts})
    assert share_with_the_same_ids(tmp_path, [row], IDS, "--data", tmp_path / "t.jsonl") == 100


POOLED = {
    "cls": lambda x: x[0],
    "max": lambda x: x.max(0),
    "mean": lambda x: x.mean(0),
    "root": lambda x: x.sum(0) / np.sqrt(len(x)),
    "weighted": lambda x: np.average(x, 0, np.arange(len(x)) + 1),
    "last": lambda x: x[-1],
}


def encoders(folder, pooling, *modules):
    """Returns the arguments that compare two encoders, and each one's vectors for the text."""
    ids = trained(folder, "WordPiece").encode("the quick fox").ids
    rng = np.random.default_rng(0)
    tables = normal(rng, 400, 8) + normal(rng, 2, 400, 8)
    inputs = dict.fromkeys(["input_ids", "attention_mask"], (7, [1, 24]))
    nodes = [node("Gather", "table input_ids", "last_hidden_state")]
    paths = [open_model(folder / f"{i}.onnx", inputs, nodes, {"table": tables[i]}) for i in (0, 1)]
    listed = [
        {"path": f"p{i}", "type": f"sentence_transformers.models.{name}"}
        for i, name in enumerate(["Transformer", "Pooling", *modules])
    ]
    write_files(folder, {"modules.json": listed, "p1/config.json": pooling})
    write_files(folder, {"t.jsonl": "the quick fox"})
    return ["compare", *paths, "--data", folder / "t.jsonl"], tables[:, ids]


@pytest.mark.parametrize(
    ("pooling", "modes"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "cls"),
        ({"pooling_mode_max_tokens": True, "pooling_mode_mean_sqrt_len_tokens": True}, "max root"),
        ({"pooling_mode_weightedmean_tokens": True}, "weighted"),
        ({"pooling_mode": "lasttoken"}, "last"),
        ({"pooling_mode": ["mean", "cls", "weightedmean"]}, "mean cls weighted"),
    ],
)
def test_embeddings_are_pooled_as_the_folder_says(pooling, modes, tmp_path):
    arguments, vectors = encoders(tmp_path, pooling, "Normalize")
    a, b = (np.concatenate([POOLED[mode](x) for mode in modes.split()]) for x in vectors)
    task = cli_json(*arguments)["task"]
    assert task["cosine_mean"] == pytest.approx(a @ b / np.sqrt((a @ a) * (b @ b)), abs=1e-5)
    assert "note" not in task


def test_single_tokens_are_judged_only_where_no_pooling_is_stated(tmp_path):
    arguments, _ = encoders(tmp_path, {"pooling_mode": "mean"})

    def judges_first_token():
        return any("first token" in check["reason"] for check in cli_json(*arguments)["checks"])

    assert not judges_first_token()
    (tmp_path / "modules.json").unlink()
    assert judges_first_token()


def test_steps_that_cannot_be_applied_are_named(tmp_path):
    arguments, _ = encoders(tmp_path, {"pooling_mode": "mean"}, "Dense")
    assert "'Dense'" in cli_json(*arguments)["task"]["note"]
    write_files(tmp_path, {"p1/config.json": {"pooling_mode": "median"}})
    assert "'median'" in refusal(*arguments)
    (tmp_path / "p1/config.json").unlink()
    assert "p1/config.json" in refusal(*arguments)


def test_an_embedding_model_gets_each_text_of_a_pair_alone(tmp_path):
    texts = {"query": TEXTS[0], "passage": TEXTS[1]}
    rows = [each.ids for each in trained(tmp_path, "WordPiece").encode_batch([*texts.values()])]
    write_files(tmp_path, {"1_Pooling/config.json": {}, "t.jsonl": texts})
    assert share_with_the_same_ids(tmp_path, rows, DECODER, "--data", tmp_path / "t.jsonl") == 100


def open_decoder(folder, hides_width):
    """Has two heads of 16 values, and caches as onnxruntime-genai declares them."""
    rng = np.random.default_rng(0)
    caches = ["past_key_values.0.key", "past_key_values.0.value"]
    attention = {"domain": "com.microsoft", "num_heads": 4, "kv_num_heads": 2}
    nodes = [
        node("Gather", "table input_ids", "h"),
        node("MatMul", "h w", "projected"),
        node("Tanh" if hides_width else "Identity", "projected", "qkv"),
        node("ReduceSum", "attention_mask axes", "lengths", keepdims=0),
        node("Cast", "lengths", "lengths32", to=6),
        node("Sub", "lengths32 one", "lasts"),
        node("ReduceMax", "lengths32", "total", keepdims=0),
        helper.make_node(
            "GroupQueryAttention",
            ["qkv", "", "", *caches, "lasts", "total"],
            ["mixed", "present.0.key", "present.0.value"],
            **attention,
        ),
        node("MatMul", "mixed head", "logits"),
    ]
    weights = {"table": normal(rng, 400, 64), "w": normal(rng, 64, 128, scale=0.1)}
    weights |= {"head": normal(rng, 64, 400, scale=0.2), "axes": [1], "one": np.int32(1)}
    inputs = IDS | {"attention_mask": (7, ["batch", "total"])}
    inputs |= dict.fromkeys(caches, (1, ["batch", 2, "past", "kv_cache_dim"]))
    outputs = ["logits", "present.0.key", "present.0.value"]
    model = onnx.load(open_model(folder / "model.onnx", inputs, nodes, weights, outputs))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx", dict.fromkeys(caches, np.zeros((1, 2, 0, 16), np.float32))


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"genai_config.json": {"model": {"decoder": {"head_size": 16}}}},
        {"config.json": {"hidden_size": 64, "num_attention_heads": 4}},
        {"config.json": {"text_config": {"hidden_size": 8, "n_head": 4, "head_dim": 16}}},
    ],
)
def test_a_cache_with_an_open_head_size_is_run(files, tmp_path):
    model, caches = open_decoder(tmp_path, hides_width=bool(files))
    write_files(tmp_path, files)
    ids = np.array([trained(tmp_path, "BPE").encode(TEXTS[0]).ids])
    (tmp_path / "t.txt").write_text(TEXTS[0])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), **caches}
    logits = session(model).run(["logits"], feed)[0][0, :-1]
    losses = np.log(np.exp(logits).sum(1)) - logits[np.arange(len(logits)), ids[0, 1:]]
    task = cli_json("compare", model, model, "--data", tmp_path / "t.txt")["task"]
    assert task["perplexity_float"] == pytest.approx(np.exp(losses.mean()), rel=1e-3)


def test_made_up_inputs_get_the_head_size_too(tmp_path):
    model, _ = open_decoder(tmp_path, hides_width=False)
    assert cli_json("compare", model, model, "--data", "random", "--samples", 2)["samples"] == 2
    assert "[1, 2, 128, 16]" in cli("quantize", model, "-o", tmp_path / "q.onnx").stdout


def test_a_head_size_that_nothing_gives_is_refused_by_name(tmp_path):
    model, _ = open_decoder(tmp_path, hides_width=True)
    message = refusal("compare", model, model, "--data", "random")
    assert "'past_key_values.0.key'" in message
    assert "head size" in message
