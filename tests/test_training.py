import pytest
import torch

from slicechat.progress import silent
from slicechat.training import loop


def test_a_resumed_stage_equals_an_uninterrupted_one(tmp_path):
    def trained(run, progress):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(4, 1))

        def loss(random):
            x = torch.tensor(random.normal(size=(16, 4))).float()
            return (model(x) - x[:, :1]).square().mean()

        loop.train(model, loss, loop.Schedule("Stage", 60, 0.05, 0.1), run, progress)
        return model[1].weight

    def interrupt(step, done, total):
        if done == 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "a", interrupt)
    steps = []
    resumed = trained(tmp_path / "a", lambda _, done, __: steps.append(done))
    assert steps == list(range(25, 60))
    assert torch.equal(resumed, trained(tmp_path / "b", silent))
    assert resumed[0, 0] > 0.7


def test_three_stages_make_a_pack_that_answers(run, refusal, slide, tmp_path):
    table = slide.with_name("slides.csv")
    table.write_text("slide,split\ndrawn.tiff,train\nnever-opened.tiff,validation\n")
    labels = slide.with_name("tiles.csv")
    labels.write_text("slide,x,y,label\ndrawn.tiff,224,336,stroma\ndrawn.tiff,1568,336,Lymphoid\n")
    result = run(
        "train", "pack", table, "--labels", labels, "-o", tmp_path / "run", "--steps", 2, 2, 2, 2
    )
    if "Could not download" in result.err:
        pytest.skip("needs the base models")
    assert result.status == 0, result.err
    answer = run("ask", slide, "How many fragments?", "--model", tmp_path / "run" / "pack").out
    assert "2 fragments" in answer
    assert "other slides, labels or steps" in refusal(
        "train", "pack", table, "-o", tmp_path / "run"
    )
    table.write_text("slide,split\ndrawn.tiff,trian\n")
    assert "has the split 'trian'" in refusal("train", "pack", table, "-o", tmp_path / "other")
    table.write_text("slide,split,case\ndrawn.tiff,train,1\nb.tiff,test,1\n")
    assert "both for training and" in refusal("train", "pack", table, "-o", tmp_path / "other")
    labels.write_text("slide,x,y,label\ndrawn.tiff,0,0,tumour\n")
    assert "line 2: the label 'tumour'" in refusal(
        "train", "pack", table, "--labels", labels, "-o", tmp_path
    )
