import enum
import shutil
import sys
import types

import golden
import psutil
import pytest
import torch

from slicechat.model.conch import Conch
from slicechat.model.config import ConchConfig, DecoderConfig, EncoderConfig
from slicechat.packs import convert
from slicechat.packs.store import installed_names
from slicechat.packs.tensors import shapes_of

SINGLE = golden.facts("mllm/io")["cases"]["single"]
QUESTION = SINGLE["conversation"][0]["content"]
GOLDEN_IDS = golden.tensors("mllm/io")["single.greedy_ids"].tolist()
NORM = "model.llm.model.language_model.norm.weight"


@pytest.fixture
def runs(tmp_path):
    return shutil.copytree(golden.FOLDER / "mllm", tmp_path / "runs")


def raw_answer(run, folder, features, form="none"):
    assert run("models", "import", folder, "--name", "m", "--quantize", form).status == 0
    arguments = (features, QUESTION, "--model", "m", "--raw", "--max-new-tokens", 24, "--json")
    return run("ask", *arguments).lines[0]


def edit_tensors(folder, change):
    for path in folder.rglob("pytorch_model*.bin"):
        if NORM in (tensors := torch.load(path)):
            change(tensors)
            torch.save(tensors, path)


@pytest.mark.parametrize("form", ["consolidated_ckpt", "zero3_ckpt"])
def test_both_forms_give_the_golden_answer(run, runs, golden_features, form):
    answer = raw_answer(run, runs / form, golden_features)
    assert answer["token_ids"] == GOLDEN_IDS
    assert answer["answer"] == SINGLE["response"]


@pytest.mark.parametrize("form", ["int8", "int4", "nf4"])
def test_a_quantized_pack_is_smaller_and_answers(run, runs, golden_features, miniature, form):
    assert raw_answer(run, runs / "consolidated_ckpt", golden_features, form)["token_ids"]
    sizes = {line["name"]: line.get("bytes") for line in run("models", "list", "--json").lines}
    assert sizes["m"] < 0.8 * sizes[miniature]


def test_the_authors_tensor_folders_open(run, runs, tmp_path):
    data = golden.tensors("mllm/io")
    for kind in ("features", "coords"):
        (tmp_path / "set" / kind).mkdir(parents=True)
        torch.save(data[f"in.{kind}"], tmp_path / "set" / kind / "a.b.pt")
    answer = raw_answer(run, runs / "zero3_ckpt", tmp_path / "set" / "features" / "a.b.pt")
    assert answer["token_ids"] == GOLDEN_IDS
    (line,) = run("analyze", tmp_path / "set", "--model", "m", "--json").lines
    assert sorted(line["kept"]) == sorted(data["slide.index"].tolist())


def test_pickled_deepspeed_objects_are_never_run(run, runs, golden_features, tmp_path, monkeypatch):
    module = types.ModuleType("deepspeed")
    module.LossScaler = type("LossScaler", (), {"__module__": "deepspeed"})
    module.Stage = enum.IntEnum("Stage", {"weights": 3}, module="deepspeed")

    class MakesFolder:
        def __reduce__(self):
            return shutil.copy, (__file__, str(tmp_path / "ran"))

    monkeypatch.setitem(sys.modules, "deepspeed", module)
    for path in (runs / "zero3_ckpt").rglob("*_states.pt"):
        state, scaler = torch.load(path), module.LossScaler()
        scaler.cur_scale, scaler.dynamic = 1.0, False
        state["ds_config"] = {"callback": MakesFolder(), "ids": {1, 2}}
        state.get("optimizer_state_dict", {}).update(loss_scaler=scaler, zero_stage=module.Stage(3))
        torch.save(state, path)
    monkeypatch.delitem(sys.modules, "deepspeed")
    assert raw_answer(run, runs / "zero3_ckpt", golden_features)["token_ids"] == GOLDEN_IDS
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.pop(NORM), "language_model.norm.weight is missing"),
        (lambda t: t.update({NORM: torch.ones(3)}), "norm.weight has shape [3], not [64]"),
        (lambda t: t.update({"model.extra": torch.ones(3)}), "extra is not part of the model"),
        (lambda t: t[NORM].fill_(torch.nan), "norm.weight holds NaN"),
    ],
)
def test_a_wrong_tensor_is_named_and_leaves_no_pack(refusal, runs, home, change, message):
    edit_tensors(runs / "consolidated_ckpt", change)
    assert message in refusal("models", "import", runs / "consolidated_ckpt", "--name", "m")
    assert not list(home.rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("model_cfg.yaml", "pooler: attention", "pooler: cls", "pooler = cls is not implemented"),
        ("model_cfg.yaml", "biscan: true", "biscan: false", "biscan = False is not implemented"),
        ("args.yaml", "enabled: true", "enabled: false", "mrope.enabled = False is not"),
        ("args.yaml", "max_epochs: 3", "use_lora: true", "use_lora = True is not"),
    ],
)
def test_an_unimplemented_option_is_refused(refusal, runs, file, old, new, message):
    path = runs / "zero3_ckpt" / file
    path.write_text(path.read_text().replace(old, new))
    assert message in refusal("models", "import", runs / "zero3_ckpt", "--name", "m")


def test_a_missing_or_cut_shard_is_named(refusal, runs):
    next((runs / "zero3_ckpt").rglob("*rank_2*optim_states.pt")).unlink()
    assert "rank 2" in refusal("models", "import", runs / "zero3_ckpt", "--name", "m")
    shard = next((runs / "consolidated_ckpt").rglob("*00002*.bin"))
    shard.write_bytes(shard.read_bytes()[:100_000])
    message = refusal("models", "import", runs / "consolidated_ckpt", "--name", "m")
    assert f"{shard.name} is incomplete or damaged" in message


def test_full_size_shapes_are_the_released_ones():
    keys = golden.facts("full_size_keys")
    expected = convert.expected_shapes(EncoderConfig(), DecoderConfig())
    assert {f"model.{name}": list(shape) for name, shape in expected.items()} == keys["slicechat"]
    with torch.device("meta"):
        shapes = shapes_of(Conch(ConchConfig()))
    assert {name: list(shape) for name, shape in shapes.items()} == keys["conch_v1_5"]


def test_a_pack_that_does_not_fit_is_refused_with_figures(
    refusal, miniature, golden_features, monkeypatch
):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(available=1e8))
    message = refusal("ask", golden_features, "Why?", "--model", miniature, "--device", "cpu")
    assert "needs 0.4 GB on cpu, where 0.1 GB is free" in message


def test_a_long_slide_is_pruned_further_and_says_so(run, runs, golden_features, monkeypatch):
    monkeypatch.setattr(convert, "MAX_SLIDE_TOKENS", 30)
    run("models", "import", runs / "zero3_ckpt", "--name", "m")
    (line,) = run("analyze", golden_features, "--model", "m", "--json").lines
    assert line["stage_counts"][0] == 260
    assert 25 <= line["stage_counts"][-1] <= 30
    assert "the routers pruned further" in line["warnings"][0]


def test_packs_are_listed_and_removed(run, refusal, runs, miniature):
    assert "exists" in refusal("models", "import", runs / "zero3_ckpt", "--name", miniature)
    assert "cannot name" in refusal("models", "import", runs / "zero3_ckpt", "--name", "../x")
    assert "cannot be removed" in refusal("models", "remove", "lite")
    assert run("models", "remove", miniature).status == 0
    assert installed_names() == ["lite"]
