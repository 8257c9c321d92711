import importlib.util
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def launch():
    spec = importlib.util.spec_from_file_location("launch", ROOT / "launch.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize(
    ("platform", "has_gpu", "failing", "tried"),
    [
        ("linux", False, None, ["+cpu"]),
        ("linux", False, "+cpu", ["+cpu", "uv", "backend=cpu"]),
        ("win32", True, None, ["uv", "backend=auto"]),
        ("linux", True, None, []),
        ("win32", False, None, []),
        ("darwin", False, None, []),
    ],
)
def test_the_build_of_torch_suits_the_machine(
    launch, monkeypatch, platform, has_gpu, failing, tried
):
    commands = []

    def python(*arguments, quiet=False):
        commands.append(" ".join(arguments))
        return not (failing and failing in commands[-1])

    monkeypatch.setattr(launch, "python", python)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        launch.install_torch(has_gpu)
    assert all(part in command for part, command in zip(tried, commands, strict=True))


def test_the_second_start_installs_nothing(launch, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(launch, "VENV", tmp_path)
    monkeypatch.setattr(launch, "PYTHON", Path(sys.executable))
    monkeypatch.setattr(launch, "python", lambda *a, **_: calls.append(a) or "pull" not in a)
    monkeypatch.setattr(launch, "hand_over", calls.append)
    launch.main(["a.svs"])
    assert any("--editable" in call for call in calls)
    calls.clear()
    launch.main(["a.svs"])
    assert calls == [["-m", "slicechat", "serve", "a.svs"]]


def test_the_python_example_in_the_docs_runs(slide, monkeypatch, capsys):
    monkeypatch.chdir(slide.rename(slide.with_name("slide.svs")).parent)
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    assert "2 fragments" in capsys.readouterr().out
    assert Path("map.png").exists()
