"""A real small language model behind llama.cpp's OpenAI-compatible server."""

import json
import shutil
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from tests.support import free_port, running, wait_for

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"  # Apache-2.0
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


@contextmanager
def served(folder):
    """Its base URL."""
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp is not installed (conda-forge: llama.cpp)")
    from huggingface_hub import hf_hub_download

    [source] = {Path(hf_hub_download(MODEL, name)).parent for name in FILES}
    convert(source, folder / "model.gguf")
    url = f"http://127.0.0.1:{(port := free_port())}"

    def is_up():
        with suppress(OSError):
            return urllib.request.urlopen(f"{url}/health", timeout=5).status == 200

    command = ["llama-server", "-m", folder / "model.gguf", "--port", port, "-c", 4096, "-t", 1]
    with running([*command, "-np", 1], folder / "llama.log") as server:
        wait_for(lambda: server.poll() is not None or is_up(), 120)
        assert server.poll() is None, (folder / "llama.log").read_text()
        yield f"{url}/v1"
    (folder / "model.gguf").unlink()


def convert(source, target):
    """The model is published as safetensors, and llama.cpp reads GGUF."""
    import gguf

    config, words, chat = (json.loads((source / FILES[n]).read_bytes()) for n in (0, 2, 3))
    out = gguf.GGUFWriter(target, "llama")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = words["model"]["vocab"], {x["content"] for x in words["added_tokens"]}
    tokens, kinds = sorted(vocabulary, key=vocabulary.get), gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([kinds.CONTROL if x in special else kinds.NORMAL for x in tokens])
    out.add_token_merges(
        [x if isinstance(x, str) else " ".join(x) for x in words["model"]["merges"]]
    )
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_chat_template(chat["chat_template"])

    raw = np.memmap(source / "model.safetensors", np.uint8, "r")
    start = 8 + int(raw[:8].view("<u8")[0])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, entry in json.loads(raw[8:start].tobytes()).items():
        if name == "__metadata__":
            continue
        begin, end = (start + offset for offset in entry["data_offsets"])
        values = (
            (raw[begin:end].view("<u2").astype("<u4") << 16).view("<f4").reshape(entry["shape"])
        )
        if count := heads.get(name.split(".")[-2]):  # llama.cpp pairs rotary dimensions otherwise
            values = (
                values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        stored = values.astype(np.float16 if values.ndim == 2 else np.float32)
        out.add_tensor(names.get_name(name, (".weight",)), stored)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
