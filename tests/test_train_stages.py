import json

import golden
import h5py
import numpy as np
import pytest
import torch
from test_training import launch_two

from slicechat.cli.parser import make_parser
from slicechat.cli.train_stages import plan_of
from slicechat.model.config import DecoderConfig
from slicechat.model.decoder import Decoder
from slicechat.model.encoder import SlideEncoder, make_projector
from slicechat.packs.loading import load_language_model
from slicechat.packs.store import find_pack
from slicechat.packs.tensors import read_tensors, shapes_of, write_tensors
from slicechat.training import language
from slicechat.training.autoencoding import MaskedAutoencoder
from slicechat.training.contrast import CaptionContrast
from slicechat.training.manifests import Texts, read_manifests
from slicechat.training.specimens import Epochs, Specimen

ANSWERS = ("Fat.", "Bone.")


def talk(*turns):
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(turns)]


def write_features(folder, width, count=4):
    """Even and odd slides differ in every tile."""
    random = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for number in range(count):
        with h5py.File(folder / f"s.{number}.h5", "w") as file:
            features = 0.3 * random.normal(size=(20, width))
            features[:, number % 2 :: 2] += 2
            file["features"], file["coords"] = features, np.argwhere(np.ones((4, 5))) * 512
    return [
        {"filename": f"s.{n}", "conversations": talk("What?", ANSWERS[n % 2])} for n in range(4)
    ]


def save(path, records):
    path.write_text(json.dumps(records))
    return path


@pytest.fixture
def tiny_language_model(tmp_path):
    """As the Hub stores Qwen2.5-VL: in shards, with an image tower."""
    folder, base = tmp_path / "llm", golden.FOLDER / "mllm" / "base_llm"
    folder.mkdir()
    for name in ("config.json", "tokenizer.json"):
        (folder / name).write_bytes((base / name).read_bytes())
    config = language.decoder_config(json.loads((folder / "config.json").read_text()))
    shapes = shapes_of(Decoder(config), "model.")
    torch.manual_seed(0)
    tensors = {k: 0.1 * torch.randn(shape) + (len(shape) == 1) for k, shape in shapes.items()}
    write_tensors(folder / "a.safetensors", {"lm_head.weight": tensors.pop("model.lm_head.weight")})
    write_tensors(folder / "b.safetensors", tensors | {"visual.merger.weight": torch.ones(2)})
    save(folder / language.INDEX, {"weight_map": {"x": "a.safetensors", "y": "b.safetensors"}})
    return folder


@pytest.mark.parametrize("tune", ["adapter", "all"])
def test_a_released_pack_learns_to_answer_by_the_slide(run, refusal, miniature, tmp_path, tune):
    folder = tmp_path / "features"
    records = write_features(folder, find_pack(miniature).tile_encoder.width, count=6)
    command = ("train", "stages", save(tmp_path / "qa.json", records), "--slides", folder)
    command += ("--from", miniature, "-o", tmp_path / "run", "--tune", tune, "--rates", *[5e-3] * 3)
    result = run(*command, "--epochs", 1, 1, 40, "--batch", 2, 2, 2)
    assert result.status == 0, result.err
    for unseen in (4, 5):
        asked = ("ask", folder / f"s.{unseen}.h5", "What?", "--model", tmp_path / "run" / "pack")
        assert run(*asked, "--raw", "--max-new-tokens", 8).out.strip() == ANSWERS[unseen % 2]
    assert "other slides, texts or settings" in refusal(*command)


def test_two_processes_take_pairs_through_all_stages(run, slide, tiny_language_model, tmp_path):
    records = write_features(tmp_path / "features", 96)
    rows = "drawn.tiff,1,1,train,Zwei Stücke.\nfeatures/s.0.h5,2,2,train,Fett.\n"
    rows += "features/s.1.h5,2,2,train,Fett.\nnever-opened.tiff,3,3,test,Nichts.\n"
    (pairs := tmp_path / "pairs.csv").write_text(f"slide,case,patient,split,text\n{rows}", "utf-8")
    manifests = pairs, save(tmp_path / "qa.json", records[2:])
    command = ("train", "stages", *manifests, "--slides", tmp_path, "-o", tmp_path / "run")
    command += ("--language-model", tiny_language_model, "--epochs", "2", "2", "1", "--json")
    try:
        printed = launch_two("-m", "slicechat", *command)
    except AssertionError as error:
        if "Could not download" in str(error):
            pytest.skip("needs the text model")
        raise
    pack = find_pack(json.loads(printed)["pack"])
    losses = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("run/*.losses.json"))]
    assert list(map(len, losses)) == [2, 1, 2] and losses[2][1] < losses[2][0]
    routers = torch.load(tmp_path / "run" / "contrast-with-captions.pt")["weights"]
    stored = read_tensors(pack.folder / pack.slide_encoder.file)
    assert torch.equal(stored["pooler.probe"], routers["encoder.pooler.probe"])
    assert "2 fragments" in run("ask", slide, "How many fragments?", "--model", pack.folder).out
    assert run("ask", slide, "Was?", "--model", pack.folder, "--raw", "--max-new-tokens", 2).out


def test_tuning_starts_from_what_a_quantized_pack_computes(run):
    source = golden.FOLDER / "mllm" / "consolidated_ckpt"
    assert run("models", "import", source, "--name", "four", "--quantize", "nf4").status == 0
    pack = find_pack("four")
    width, cpu = pack.tile_encoder.width, torch.device("cpu")
    models = (
        language.load_for_tuning(language.of_pack(pack), width, 4, cpu),
        load_language_model(pack),
    )
    tokens, grid = torch.randn(6, width), torch.randint(5, (6, 2)).float()
    tuned, served = (model.decoder(*model.embed_prefix(tokens, grid)) for model in models)
    assert torch.cosine_similarity(tuned, served).min() > 0.99


def test_the_papers_size_and_schedules():
    plan = plan_of(make_parser().parse_args("train stages a.json -o run --size paper".split()))
    size, config = plan.size, plan.base.slide_encoder.config
    assert (plan.base.tile_encoder.name, plan.base.slide_encoder.grid_rule) == (
        "conch_v15",
        "released",
    )
    assert (size.epochs, size.batches) == ((30, 20, 3), (16, 128, 64))
    assert [size.schedule(stage, 100).rate for stage in (1, 2, 3)] == [6.25e-5, 7e-4, 2e-5]

    def count(module):
        return sum(p.numel() for p in module.parameters() if p.requires_grad)

    with torch.device("meta"):
        decoder = MaskedAutoencoder(config).decoder.config
        assert (decoder.width, decoder.heads, decoder.stages) == (512, 8, 2)
        encoder = SlideEncoder(config)
        assert count(encoder) == 150_630_144
        contrast = CaptionContrast(encoder, lambda text: torch.zeros(768))
        assert count(contrast) == count(encoder.cropr) + count(encoder.pooler) + 768 * 768
        rank = None if size.tunes_all else size.rank
        tuned = language.tunable(make_projector(768, 3584), Decoder(DecoderConfig()), rank)
        assert count(tuned) == 7_615_616_512 + 15_604_736


def test_an_epoch_takes_each_item_once():
    epochs = Epochs(list(range(11)), 2, 3)
    first, second = ([i for s in steps for i in epochs.own(s)] for steps in ((0, 1, 2), (3, 4, 5)))
    assert epochs.steps == 6 and first != second and sorted(first) == sorted(second) == [*range(11)]
    assert sum(weight for _, weight in epochs.weighted(0, float)) == pytest.approx(1)


def test_a_specimens_slides_lie_side_by_side(tmp_path):
    write_features(tmp_path, 96)
    files = (tmp_path / "s.0.h5", tmp_path / "s.1.h5")
    grid = Specimen(files, (), 40, Texts()).read(find_pack("lite")).grid
    assert len(np.unique(grid, axis=0)) == 40 and grid[20:, 0].min() > grid[:20, 0].max() + 1


def test_manifests_are_joined_by_slide(tmp_path):
    records = write_features(tmp_path, 96)
    captions = save(tmp_path / "c.json", [{"filename": "s.0", "caption": "Fett."}])
    (more := tmp_path / "more.csv").write_text("filename,split\ns.2.svs,train\ns.3,validation\n")
    listed = read_manifests([captions, save(tmp_path / "qa.json", records[:1]), more], tmp_path)
    assert {slides[0].name: texts for slides, texts in listed.items()} == {
        "s.0.h5": Texts(["Fett."], [("What?", "Fat.")]),
        "s.2.h5": Texts(),
    }


def test_the_features_of_a_held_out_slide_are_refused(refusal, tmp_path):
    questions = save(tmp_path / "qa.json", write_features(tmp_path, 96))
    (pairs := tmp_path / "p.csv").write_text("slide,case,patient,split,text\ns.1.svs,1,1,test,A\n")
    message = refusal("train", "stages", pairs, questions, "--slides", tmp_path, "-o", tmp_path)
    assert "s.1.h5 is both trained on and held out" in message


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ({"filename": "s.0"}, "must list records"),
        ([{"caption": "Fat."}], "record 1: the filename is missing"),
        ([{"filename": "s.9", "caption": "Fat."}], "no slides or feature files named s.9"),
        ([{"filename": "s.0", "conversations": talk("What?")}], "ending with the assistant's"),
        (
            [{"filename": "s.0"}, {"filename": "s.0", "split": "test"}],
            "both trained on and held out",
        ),
        ([{"filename": "s.0"}], "has a caption or a conversation"),
        ([{"filename": "s.0", "caption": "Fat."}], "Stage 2 needs 2 slides"),
    ],
)
def test_bad_manifests(refusal, tmp_path, records, message):
    write_features(tmp_path, 96)
    manifest = save(tmp_path / "m.json", records)
    assert message in refusal(
        "train", "stages", manifest, "--slides", tmp_path, "-o", tmp_path / "r"
    )
    assert not (tmp_path / "r").exists()
