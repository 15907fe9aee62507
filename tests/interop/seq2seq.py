"""A tiny encoder-decoder model in Optimum's layout, and greedy search over its files."""

import json
import shutil

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support import session

WORDS, WIDTH, MELS, LONGEST = 96, 64, 80, 14
START, END = 1, 2
# For speech: two languages, the task, and the token for no timestamps.
ENGLISH, GERMAN, TRANSCRIBE, PLAIN = 3, 4, 5, 6
SLOTS = [f"0.{side}.{kind}" for side in ("decoder", "encoder") for kind in ("key", "value")]
MATRICES = ["mel", "mix", "q", "k", "v", "o", "cross_q", "cross_k", "cross_v", "up", "down"]


def made_up_weights():
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=(WIDTH, WIDTH)) / WIDTH**0.5 for name in MATRICES}
    weights |= {
        "mel": rng.normal(size=(MELS, WIDTH)),
        "shared": rng.normal(size=(WORDS, WIDTH)) / 3,
        "places": rng.normal(size=(LONGEST + 4, WIDTH)),
        "gain": rng.uniform(0.5, 1.5, WIDTH),
        "mask": np.triu(np.full((LONGEST + 4,) * 2, -1e9), 1)[None],
        "scale": np.array(WIDTH**-0.5),
    }
    return {name: np.float32(values) for name, values in weights.items()}


class Builder:
    def __init__(self):
        self.nodes, self.constants, self.weights = [], {}, made_up_weights()

    def __call__(self, op, *inputs, name=None, out=None, **attributes):
        """An input is a value's name, a weight's name, or integers."""
        names = []
        for each in inputs:
            key = each if isinstance(each, str) else f"ints_{each}"
            if not isinstance(each, str) or each in self.weights:
                self.constants[key] = self.weights.get(key, np.array(each))
            names.append(key)
        name = f"/{name or len(self.nodes)}/{op}"
        self.nodes.append(helper.make_node(op, names, [out or name + "_0"], name, **attributes))
        return self.nodes[-1].output[0]

    def layer(self, value, weight):
        return self("MatMul", value, weight, name=f"layers.0/{weight}")

    def attend(self, query, key, value, mask=None):
        key = self("Transpose", self("Squeeze", key, [1]), perm=[0, 2, 1])
        scores = self("Mul", self("MatMul", query, key), "scale")
        scores = self("Add", scores, mask) if mask else scores
        return self("MatMul", self("Softmax", scores), self("Squeeze", value, [1]))

    def graph(self, inputs, outputs):
        tensors = [numpy_helper.from_array(x, name) for name, x in self.constants.items()]
        return helper.make_graph(self.nodes, "main", declared(inputs), declared(outputs), tensors)


def declared(names):
    kinds = {
        "input_ids": (TensorProto.INT64, ["batch", "length"]),
        "attention_mask": (TensorProto.INT64, ["batch", "length"]),
        "input_features": (TensorProto.FLOAT, ["batch", MELS, 3000]),
        "use_cache_branch": (TensorProto.BOOL, [1]),
        "last_hidden_state": (TensorProto.FLOAT, ["batch", "source", WIDTH]),
        "encoder_hidden_states": (TensorProto.FLOAT, ["batch", "source", WIDTH]),
        "logits": (TensorProto.FLOAT, ["batch", "length", WORDS]),
    }
    return [
        helper.make_tensor_value_info(
            name, *kinds.get(name, (TensorProto.FLOAT, ["batch", 1, f"{name}_length", WIDTH]))
        )
        for name in names
    ]


def encoder(hears):
    add = Builder()
    if hears:
        frames = add("AveragePool", "input_features", kernel_shape=[100], strides=[100])
        state = add.layer(add("Transpose", frames, perm=[0, 2, 1]), "mel")
    else:
        state = add("Gather", "shared", "input_ids", name="embed")
    state = add("Add", state, add("Relu", add.layer(state, "mix")))
    add("LayerNormalization", state, "gain", out="last_hidden_state")
    inputs = ["input_features"] if hears else ["input_ids", "attention_mask"]
    return add.graph(inputs, ["last_hidden_state"])


def decoder(is_later, wrong=None):
    """The first pass masks later tokens. A later step takes one token, after the cached ones."""
    add = Builder()
    if wrong:
        add.weights[wrong] = -add.weights[wrong]
    past, present = (
        [f"{kind}.{slot}" for slot in SLOTS] for kind in ("past_key_values", "present")
    )
    if is_later:
        places = add("Shape", past[0], start=2, end=3)
    else:
        length = add("Shape", "input_ids", start=1)
        places = add("Range", 0, add("Squeeze", length), 1)
    state = add("Gather", "shared", "input_ids", name="embed")
    state = add("Add", state, add("Gather", "places", places, name="places"))
    normal = add("LayerNormalization", state, "gain")
    for i, weight in enumerate("kv"):
        new = add("Unsqueeze", add.layer(normal, weight), [1], out=None if is_later else present[i])
        if is_later:
            add("Concat", past[i], new, axis=2, out=present[i])
        else:
            across = add.layer("encoder_hidden_states", f"cross_{weight}")
            add("Unsqueeze", across, [1], out=present[i + 2])
    mask = None
    if not is_later:
        mask = add("Slice", "mask", [0, 0], add("Concat", length, length, axis=0), [1, 2])
    heard = add.attend(add.layer(normal, "q"), *present[:2], mask)
    state = add("Add", state, add.layer(heard, "o"))
    source = (past if is_later else present)[2:]
    state = add("Add", state, add.attend(add.layer(state, "cross_q"), *source))
    state = add("Add", state, add.layer(add("Relu", add.layer(state, "up")), "down"))
    add("MatMul", state, add("Transpose", "shared"), name="head", out="logits")
    if is_later:
        return add.graph(["input_ids", *past], ["logits", *present[:2]])
    return add.graph(["input_ids", "encoder_hidden_states"], ["logits", *present])


def merged(first, later):
    weights = {tensor.name: tensor for graph in (first, later) for tensor in graph.initializer}
    inputs = {value.name: value for graph in (first, later) for value in graph.input}
    for output in first.output[3:]:
        empty = numpy_helper.from_array(np.zeros((0, 1, 1, WIDTH), np.float32))
        later.node.append(helper.make_node("Constant", [], [output.name], value=empty))
        later.output.append(output)
    branches = {
        side: helper.make_graph(graph.node, side, [], graph.output)
        for side, graph in (("else_branch", first), ("then_branch", later))
    }
    choice = helper.make_node(
        "If", ["use_cache_branch"], [x.name for x in first.output], **branches
    )
    inputs = [*inputs.values(), *declared(["use_cache_branch"])]
    return helper.make_graph([choice], "main", inputs, first.output, weights.values())


def save_graph(graph, path):
    opsets = [helper.make_opsetid("", 18)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)


def save_folder(folder, layout="merged", *, hears=False, under="", **settings):
    """`layout` is merged, three or uncached. `settings` go into generation_config.json."""
    (folder / under).mkdir(parents=True)
    graphs = {"encoder_model": encoder(hears)}
    if layout == "merged":
        graphs["decoder_model_merged"] = merged(decoder(False), decoder(True))
    else:
        graphs["decoder_model"] = decoder(False)
    if layout == "three":
        graphs["decoder_with_past_model"] = decoder(True)
    for name, graph in graphs.items():
        save_graph(graph, folder / under / f"{name}.onnx")
    config = {"decoder_start_token_id": START, "eos_token_id": END, "max_new_tokens": LONGEST}
    if hears:
        config |= {
            "forced_decoder_ids": [[1, None], [2, TRANSCRIBE]],
            "lang_to_id": {"<|en|>": ENGLISH, "<|de|>": GERMAN},
            "task_to_id": {"transcribe": TRANSCRIBE},
            "no_timestamps_token_id": PLAIN,
        }
        extractor = {"feature_extractor_type": "WhisperFeatureExtractor", "feature_size": MELS}
        (folder / "preprocessor_config.json").write_text(json.dumps(extractor))
    (folder / "generation_config.json").write_text(json.dumps(config | settings))
    vocabulary = {f"w{index}": index for index in range(WORDS)}
    model = {"type": "WordPiece", "unk_token": "w0", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 100, "vocab": vocabulary}
    parts = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "BertPreTokenizer"}}
    (folder / "tokenizer.json").write_text(json.dumps(parts | {"model": model}))
    return folder


def save_prompts(path, count=12):
    """Returns the encoder's feed for each line."""
    rng = np.random.default_rng(1)
    rows = [rng.integers(7, WORDS, (1, rng.integers(4, 12))) for _ in range(count)]
    path.write_text("".join(" ".join(f"w{x}" for x in row[0]) + "\n" for row in rows))
    return [{"input_ids": row, "attention_mask": np.ones_like(row)} for row in rows]


def copy_with_wrong_steps(source, target):
    """Only the steps that use the cache have a weight with the wrong sign."""
    shutil.copytree(source, target)
    save_graph(decoder(True, wrong="down"), target / "decoder_with_past_model.onnx")
    return target


class Search:
    """Greedy search over a folder's files in ONNX Runtime, one token at a time."""

    def __init__(self, folder, suppressed=(), suppressed_first=()):
        files = {path.stem: session(path) for path in folder.rglob("*.onnx")}
        self.encoder = files["encoder_model"]
        self.first = files.get("decoder_model_merged") or files["decoder_model"]
        self.later = files.get("decoder_model_merged") or files.get("decoder_with_past_model")
        self.suppressed, self.suppressed_first = list(suppressed), list(suppressed_first)

    def run(self, feed, prompt=(START,), forced=None):
        """Returns the chosen tokens and the logits of each step."""
        given = {f"past_key_values.{x}": np.zeros((1, 1, 0, WIDTH), np.float32) for x in SLOTS}
        given["encoder_hidden_states"] = self.encoder.run(None, feed)[0]
        read, tokens, rows = list(prompt), [], []
        for step in range(len(forced) if forced else LONGEST):
            is_cached = step > 0 and self.later is not None
            model = self.later if is_cached else self.first
            given["input_ids"] = np.array([read[-1:] if is_cached else read])
            given["use_cache_branch"] = np.array([is_cached])
            logits, *cache = model.run(None, {x.name: given[x.name] for x in model.get_inputs()})
            for slot, values in zip(SLOTS[:2] if is_cached else SLOTS, cache, strict=False):
                given[f"past_key_values.{slot}"] = values
            rows.append(logits[0, -1])
            scores = rows[-1].copy()
            scores[self.suppressed + (self.suppressed_first if step == 0 else [])] = -np.inf
            tokens.append(int(scores.argmax()))
            read.append(forced[step] if forced else tokens[-1])
            if not forced and tokens[-1] == END:
                break
        return tokens, np.float64(rows)


def judge(reference, candidate, feeds, prompt=(START,)):
    """Returns the KL divergence for each token, and the percentage of equal outputs."""
    divergences, same = [], []
    for feed in feeds:
        tokens, expected = reference.run(feed, prompt)
        actual = candidate.run(feed, prompt, tokens)[1]
        p, q = (x - np.logaddexp.reduce(x, -1, keepdims=True) for x in (expected, actual))
        divergences.extend((np.exp(p) * (p - q)).sum(-1))
        same.append(candidate.run(feed, prompt)[0] == tokens)
    return np.mean(divergences), 100 * np.mean(same)
