import json
import os
import socket
import subprocess
import sys

import pytest
import torch
import two_processes

from slicechat.chat.questions import read_question
from slicechat.progress import silent
from slicechat.training import loop, texts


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


def launch_two(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Without GPUs, this is how accelerate starts several processes on the CPU.
    options = (
        f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}"
    )
    command = [sys.executable, "-m", "accelerate.commands.launch", *options.split(), *arguments]
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=no_gpu, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_two_resumed_processes_equal_one_with_both_batches(tmp_path):
    launch_two(two_processes.__file__, tmp_path)
    alone, _ = two_processes.trained(tmp_path / "alone", 0, two_processes.both_batches)
    for index in range(2):
        weights, steps_after_resuming = torch.load(tmp_path / f"{index}.pt")
        assert steps_after_resuming == 4
        torch.testing.assert_close(weights, alone, atol=1e-4, rtol=0)
    together, single = (tmp_path / run / "stage.losses.json" for run in ("run", "alone"))
    assert json.loads(together.read_text()) == pytest.approx(json.loads(single.read_text()), 1e-3)


def test_example_questions_include_follow_ups():
    asked = [example for examples in texts._questions().values() for example in examples]
    assert len(asked) > 500
    assert any(read_question(question).topics != topics for question, topics in asked)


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
