"""Real models with real data.

A case is a folder with model.onnx, case.json, and calib/ and eval/, which have one feed a file.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

# Other people's models and data; docs/results.md gives the folder's layout.
SHARED = Path(os.environ.get("QUANTSCOPE_SHARED", Path(__file__).resolve().parents[4] / "shared"))
Feed = dict[str, np.ndarray]
MEAN, STD = (
    np.array(v, np.float32).reshape(1, 3, 1, 1)
    for v in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
)


def finish(
    folder: Path, task: str, calib: Sequence[Feed], evaluation: Sequence[Feed], **facts: Any
) -> None:
    """`task` is classify, embed, language or signal. case.json, marks a whole case."""
    for part, feeds in (("calib", calib), ("eval", evaluation)):
        (folder / part).mkdir(exist_ok=True)
        for index, feed in enumerate(feeds):
            np.savez(folder / part / f"{index:04d}.npz", allow_pickle=False, **feed)
    (folder / "case.json").write_text(json.dumps({"task": task, **facts}))


def export(
    net: Any,
    example: tuple[Any, ...],
    folder: Path,
    inputs: list[str],
    outputs: list[str],
    axes: Any = None,
) -> None:
    import torch

    with torch.no_grad():
        torch.onnx.export(
            net.eval(),
            example,
            folder / "model.onnx",
            input_names=inputs,
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )


def wrapped(model: Any, call: Callable[..., Any]) -> Any:
    import torch

    class Wrapper(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *args: Any) -> Any:
            return call(self.model, *args)

    return Wrapper()


def photographs() -> tuple[list[np.ndarray], list[int]]:
    from PIL import Image

    paths = sorted(path for path in (SHARED / "data/imagenet").iterdir() if path.suffix == ".jpg")
    pixels = [
        np.asarray(Image.open(path), np.float32).transpose(2, 0, 1)[None] / 255 for path in paths
    ]
    return [(image - MEAN) / STD for image in pixels], [int(path.name[:3]) for path in paths]


def split_pictures(
    images: list[np.ndarray], labels: list[int], count: int
) -> tuple[list[Feed], list[Feed], list[int]]:
    order = np.random.default_rng(0).permutation(len(images))
    calib, evaluation = order[:48], order[48 : 48 + count]
    return (
        [{"image": images[i]} for i in calib],
        [{"image": images[i]} for i in evaluation],
        [labels[i] for i in evaluation],
    )


def timm_classifier(name: str, folder: Path, source: Any = photographs, count: int = 160) -> None:
    import timm
    import torch

    export(
        timm.create_model(f"hf_hub:timm/{name}", pretrained=True),
        (torch.zeros(1, 3, 224, 224),),
        folder,
        ["image"],
        ["logits"],
    )
    images, classes = source()
    calib, evaluation, labels = split_pictures(images, classes, count)
    finish(folder, "classify", calib, evaluation, labels=labels)


def dinov2(folder: Path) -> None:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small", attn_implementation="eager")
    export(
        wrapped(model, lambda m, x: m(pixel_values=x).pooler_output),
        (torch.zeros(1, 3, 224, 224),),
        folder,
        ["image"],
        ["embedding"],
    )
    calib, evaluation, _ = split_pictures(*photographs(), 32)
    finish(folder, "embed", calib[:24], evaluation, transformer=True)


def reviews() -> tuple[list[str], list[int]]:
    rows = [line.split("\t") for line in (SHARED / "data/sst2.tsv").read_text().splitlines()]
    return [text for text, _ in rows], [int(label) for _, label in rows]


def tokenized(
    name: str, folder: Path, texts: list[str], calib: int
) -> tuple[list[Feed], list[Feed]]:
    """Also leaves the texts and tokenizer.json beside the model, as a user would have them."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.save_pretrained(folder)
    (folder / "calib.txt").write_text("\n".join(texts[:calib]) + "\n")
    (folder / "eval.txt").write_text("\n".join(texts[calib:]) + "\n")
    names = [value.name for value in onnx.load(folder / "model.onnx").graph.input]
    encoded = [tokenizer(text, return_tensors="np", return_token_type_ids=True) for text in texts]
    feeds = [{key: row[key].astype(np.int64) for key in names} for row in encoded]
    return feeds[:calib], feeds[calib:]


def text_encoder(
    name: str, folder: Path, task: str, source: Any = reviews, count: int = 256
) -> None:
    import torch
    from transformers import AutoModel, AutoModelForSequenceClassification

    kind = AutoModel if task == "embed" else AutoModelForSequenceClassification
    output = "last_hidden_state" if task == "embed" else "logits"
    model = wrapped(
        kind.from_pretrained(name, attn_implementation="eager"),
        lambda m, ids, mask: m(input_ids=ids, attention_mask=mask)[0],
    )
    ids, mask = torch.full((2, 9), 1000), torch.tensor([[1] * 9, [1] * 6 + [0] * 3])
    axes = {
        key: {0: "batch", 1: "sequence"}
        for key in ("input_ids", "attention_mask", "last_hidden_state")
    }
    export(
        model,
        (ids, mask),
        folder,
        ["input_ids", "attention_mask"],
        [output],
        {**axes, "logits": {0: "batch"}},
    )
    texts, labels = source()
    facts = {"labels": labels[64 : 64 + count]} if task == "classify" else {}
    finish(
        folder, task, *tokenized(name, folder, texts[: 64 + count], 64), transformer=True, **facts
    )


def minilm(folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    name = "Xenova/all-MiniLM-L6-v2"
    shutil.copyfile(hf_hub_download(name, "onnx/model.onnx"), folder / "model.onnx")
    finish(folder, "embed", *tokenized(name, folder, reviews()[0][:192], 64), transformer=True)


def flan_t5(folder: Path, name: str = "google/flan-t5-small") -> None:
    """The encoder of Flan-T5, whose hidden values are too large for float16."""
    import torch
    from transformers import T5EncoderModel

    inputs = ["input_ids", "attention_mask"]
    model = wrapped(
        T5EncoderModel.from_pretrained(name),
        lambda m, ids, mask: m(input_ids=ids, attention_mask=mask)[0],
    )
    example = (torch.full((2, 9), 1000), torch.tensor([[1] * 9, [1] * 6 + [0] * 3]))
    export(
        model,
        example,
        folder,
        inputs,
        ["last_hidden_state"],
        {key: {0: "batch", 1: "sequence"} for key in (*inputs, "last_hidden_state")},
    )
    finish(folder, "embed", *tokenized(name, folder, reviews()[0][:96], 32), transformer=True)


def language_model(name: str, folder: Path, text: str | None = None) -> None:
    """With a key-value cache, and the head tied to the embedding table through a Transpose."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

    model = AutoModelForCausalLM.from_pretrained(
        name, attn_implementation="eager", dtype=torch.float32
    )
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    width = config.hidden_size // config.num_attention_heads
    slots = [
        f"{layer}.{part}" for layer in range(config.num_hidden_layers) for part in ("key", "value")
    ]

    def call(m: Any, ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = DynamicCache()
        present: list[Any] = []

        def update(key: Any, value: Any, layer: int, *_: Any, **__: Any) -> Any:
            present.extend(
                torch.cat([past[2 * layer + i], new], 2) for i, new in enumerate((key, value))
            )
            return tuple(present[-2:])

        cache.update = update
        seen = (torch.arange(mask.shape[1])[None, None] <= positions[:, :, None]) & (
            mask[:, None] > 0
        )
        bias = torch.where(seen, 0.0, torch.finfo(torch.float32).min)[:, None]
        return m(
            input_ids=ids, attention_mask=bias, position_ids=positions, past_key_values=cache
        ).logits, *present

    inputs = [
        "input_ids",
        "attention_mask",
        "position_ids",
        *(f"past_key_values.{slot}" for slot in slots),
    ]
    outputs = ["logits", *(f"present.{slot}" for slot in slots)]
    axes = {
        key: {0: "batch", 2: "past" if key in inputs else "total"}
        for key in inputs[3:] + outputs[1:]
    }
    axes |= {
        key: {0: "batch", 1: "total" if key == "attention_mask" else "sequence"}
        for key in (*inputs[:3], "logits")
    }
    example = (
        torch.full((2, 5), 9),
        torch.ones(2, 8, dtype=torch.long),
        torch.arange(3, 8).repeat(2, 1),
    )
    export(
        wrapped(model, call),
        (*example, *(torch.zeros(2, heads, 3, width) for _ in slots)),
        folder,
        inputs,
        outputs,
        axes,
    )

    file = onnx.load(folder / "model.onnx")
    stored = {tensor.name: tensor for tensor in file.graph.initializer}
    head = next(node for node in file.graph.node if node.output[0] == "logits")
    table = next(
        key
        for key, tensor in stored.items()
        if list(tensor.dims) == [config.vocab_size, config.hidden_size]
    )
    file.graph.initializer.remove(stored[head.input[1]])
    file.graph.node.insert(
        0, onnx.helper.make_node("Transpose", [table], [head.input[1]], name="tied", perm=[1, 0])
    )
    onnx.save(file, folder / "model.onnx")

    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.save_pretrained(folder)
    config.save_pretrained(folder)
    ids = np.array(
        tokenizer((text or (SHARED / "data/wikitext2.txt").read_text())[:60000]).input_ids, np.int64
    )
    rows = ids[: 28 * 128].reshape(28, 1, 128)
    (folder / "calib.txt").write_text(tokenizer.decode(rows[:16].ravel()))
    (folder / "eval.txt").write_text(tokenizer.decode(rows[16:].ravel()))
    empty = {key: np.zeros((1, heads, 0, width), np.float32) for key in inputs[3:]}
    feeds = [
        {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "position_ids": np.arange(128)[None],
            **empty,
        }
        for row in rows
    ]
    finish(folder, "language", feeds[:16], feeds[16:], transformer=True)


def shared_model(name: str, folder: Path) -> None:
    source = SHARED / "models" / name
    shutil.copyfile(source / "model.onnx", folder / "model.onnx")
    graph = onnx.load(folder / "model.onnx").graph
    ranks = {value.name: len(value.type.tensor_type.shape.dim) for value in graph.input}

    def feeds(part: str) -> list[Feed]:
        arrays = {
            key: array for key, array in np.load(source / f"{part}.npz").items() if key in ranks
        }
        count = min(128, len(next(iter(arrays.values()))))
        return [
            {k: np.array(a[i] if a.ndim > ranks[k] else a[i : i + 1]) for k, a in arrays.items()}
            for i in range(count)
        ]

    finish(folder, "signal", feeds("calib"), feeds("eval"))


CASES: dict[str, Callable[[Path], None]] = {
    **{
        name: partial(shared_model, name)
        for name in ("ultraface", "magika", "ppocr_cls", "silero_vad", "dtln")
    },
    "resnet18": partial(timm_classifier, "resnet18.a1_in1k"),
    "mobilenetv3": partial(timm_classifier, "mobilenetv3_small_100.lamb_in1k"),
    "dinov2": dinov2,
    "minilm": minilm,
    "sst2": partial(
        text_encoder, "distilbert/distilbert-base-uncased-finetuned-sst-2-english", task="classify"
    ),
    "smollm2": partial(language_model, "HuggingFaceTB/SmolLM2-135M-Instruct"),
}
