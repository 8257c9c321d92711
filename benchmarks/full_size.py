"""The released model's size and speed, on random weights: full_size.py FOLDER STEP [INPUT]

Steps: `convert` (needs 40 GB in FOLDER); then `answer TILES`, `answer SLIDE` or `encode TILES`.
"""

import json
import math
import shutil
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import torch
from measuring import python, report, slicechat

from slicechat import Analyzer, Settings, find_pack
from slicechat.chat.speaker import Speaker
from slicechat.storage import folder_bytes

GOLDEN = Path(__file__).parents[1] / "tests" / "data" / "golden"
QWEN = {
    **{"vocab_size": 152064, "hidden_size": 3584, "intermediate_size": 18944, "rope_theta": 1e6},
    **{"num_hidden_layers": 28, "num_attention_heads": 28, "num_key_value_heads": 4},
    "rope_scaling": {"type": "mrope", "mrope_section": [16, 24, 24]},
}
SHARD_PARAMETERS, NEW_TOKENS = 1_200_000_000, 40


def random_tensor(name: str, shape: list[int]) -> torch.Tensor:
    is_scale = len(shape) == 1 and name.endswith("weight")
    tensor = torch.ones(shape) if is_scale else torch.empty(shape).uniform_(-0.03, 0.03)
    return tensor.bfloat16() if "modality_encoder" in name else tensor


def write_run(run: Path) -> None:
    """In float32 shards of about 5 GB, as DeepSpeed exports them."""
    keys = json.loads((GOLDEN / "full_size_keys.json").read_text())
    base = shutil.copytree(GOLDEN / "mllm" / "base_llm", run / "base_llm") / "config.json"
    base.write_text(json.dumps(json.loads(base.read_text()) | QWEN))
    settings = (GOLDEN / "mllm" / "zero3_ckpt" / "args.yaml").read_text()
    (run / "args.yaml").write_text(settings.replace("../base_llm", "base_llm"))
    torch.save({k: random_tensor(k, s) for k, s in keys["conch_v1_5"].items()}, run / "conch.bin")
    shards: dict[int, list[str]] = {}
    total = 0
    for name, shape in keys["slicechat"].items():
        total += math.prod(shape)
        shards.setdefault(total // SHARD_PARAMETERS + 1, []).append(name)
    (folder := run / "checkpoints" / "checkpoint" / "consolidated_fp32_model").mkdir(parents=True)
    for number, names in shards.items():
        path = folder / f"pytorch_model-{number:05}-of-{len(shards):05}.bin"
        torch.save({name: random_tensor(name, keys["slicechat"][name]) for name in names}, path)


def convert(folder: Path) -> None:
    write_run(run := folder / "run")
    arguments = ("models", "import", run, "--name", "random", "--conch", run / "conch.bin")
    ((seconds, pack),), peak_gb = slicechat(folder / "home", *arguments)
    report(
        "convert",
        checkpoint_gb=folder_bytes(run / "checkpoints") / 1e9,
        pack_gb=pack["bytes"] / 1e9,
        seconds=seconds,
        peak_gb=peak_gb,
    )
    shutil.rmtree(run)


def feature_file(folder: Path, tiles: int) -> Path:
    side, path = math.isqrt(tiles) + 1, folder / f"{tiles}-tiles.h5"
    with h5py.File(path, "w") as file:
        file["features"] = np.random.default_rng(0).standard_normal((tiles, 768), np.float32)
        file["coords"] = np.stack(np.divmod(np.arange(tiles), side), axis=1) * 512
    return path


def answer_here(path: Path) -> None:
    pack, began = find_pack("random"), time.perf_counter()
    analysis = Analyzer(pack).analyze(path, Settings())
    analysed = time.perf_counter()
    ids = Speaker(pack).token_ids(analysis, ["What is the diagnosis?"], NEW_TOKENS)
    times = [time.perf_counter() for _ in ids]
    figures = {
        "tiles": len(analysis.tiles),
        "analysis_s": analysed - began,
        "load_and_prefill_s": times[0] - analysed,
        "tokens_per_s": (len(times) - 1) / (times[-1] - times[0]),
        "peak_gpu_gib": torch.cuda.max_memory_reserved() / 2**30,
    }
    print(json.dumps(figures))


def main(folder: Path, step: str, given: str = "") -> None:
    path = feature_file(folder, int(given)) if given.isdecimal() else Path(given)
    if step == "answer-here":
        return answer_here(path)
    shutil.rmtree(folder / "home" / "cache", ignore_errors=True)
    if step == "convert":
        convert(folder)
    elif step == "encode":
        ((seconds, line),), peak_gb = slicechat(
            folder / "home", "analyze", path, "--model", "random"
        )
        report("encode", stage_counts=line["stage_counts"], seconds=seconds, peak_gb=peak_gb)
    else:
        with python(folder / "home", __file__, folder, "answer-here", path) as running:
            ((_, figures),) = running.lines()
        report("answer", input=path.name, **json.loads(figures), peak_gb=running.peak_gb)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
