import cv2
import numpy as np
import pytest
from PIL import Image

from slicechat.progress import silent
from slicechat.slides import stain
from slicechat.slides.practice import write_pyramid
from slicechat.slides.restaining import DYES, restain
from slicechat.tables import ListedSlide
from slicechat.training import stain_judge

GLASS = np.full(3, 243, np.float32)


@pytest.fixture
def tiles(shared):
    paths = sorted(shared("data/atlas-tiles/hamartomatouspolyp__HE").glob("*.jpg"))
    return np.vstack([Image.open(path).resize((112, 112)) for path in paths])


@pytest.mark.parametrize("strengths", [(0.5, 0.5), (1.7, 1.7), (1.5, 0.6), (0.6, 1.5)])
def test_pale_dark_and_restained_he_is_accepted(tiles, strengths):
    dyes = DYES * np.array([*strengths, 1])[:, None]
    assert stain.judge_stain(restain(tiles, dyes), GLASS) == "H&E"


@pytest.mark.parametrize(
    ("chromogen", "tint"), [((0, 0, 0), 0), ((0.3, 0.6, 0.8), 0), ((0.2, 1.0, 0.6), 0.15)]
)
def test_immunostains_are_not_he(tiles, chromogen, tint):
    darkness = -np.log((tiles[..., :1] + 1.0) / 244).clip(max=0)  # mostly haematoxylin
    around = cv2.GaussianBlur(darkness, (0, 0), 8)[..., None]
    positive = (around > np.percentile(around, 65)) + tint * (darkness > 0.03)
    density = darkness * (0.7, 0.65, 0.4) + positive * chromogen
    assert stain.judge_stain((243 * np.exp(-density)).astype(np.uint8), GLASS) == "other"


def test_each_case_has_a_network_that_never_saw_it(tmp_path, drawn, monkeypatch):
    listed = []
    for case, pixels in enumerate([drawn, drawn[::-1], drawn[..., [1, 0, 2]]]):
        write_pyramid(path := tmp_path / f"{case}.tiff", np.ascontiguousarray(pixels), 1.0)
        listed.append(ListedSlide(path, case=str(case), is_he=case < 2))
    monkeypatch.setattr(stain_judge, "VARIANTS", 20)
    monkeypatch.setattr(stain_judge, "STEPS", 100)
    stain_judge.train_stain_judge(stain_judge.read_stains(listed, silent), tmp_path, silent)
    monkeypatch.setattr(stain, "JUDGE", tmp_path / stain.JUDGE.name)
    monkeypatch.setattr(stain, "_judge", stain._judge.__wrapped__)
    assert [sorted(seen) for seen in stain._judge()[1][:3]] == [["0", "1"], ["1", "2"], ["0", "2"]]
    piece = drawn[200:800, 100:900]
    assert stain.judge_stain(piece, GLASS, without_case="0") == "H&E"
    assert stain.judge_stain(piece[..., [1, 0, 2]], GLASS) == "other"
