import json

import cv2
import numpy as np
import pytest
from PIL import Image

from slicechat.analysis.cache import SlideCache
from slicechat.analysis.result import Settings
from slicechat.analysis.survey import survey_slide
from slicechat.progress import silent
from slicechat.slides.practice import write_pyramid
from slicechat.slides.slide import Slide
from slicechat.slides.stain import judge_stain
from slicechat.slides.tissue import find_tissue


@pytest.mark.parametrize(
    ("name", "mpp", "least", "most", "stain"),
    [
        ("lung-biopsy.tiff", None, 3.8 * 0.85, 3.8 * 1.15, "H&E"),
        ("colon-crohn-biopsies.tiff", None, 12.6 * 0.85, 12.6 * 1.15, "H&E"),
        ("colon-adenoma-no-scale.tiff", 0.5, 10, 14, "H&E"),
        ("lymph-node-immunostain-no-scale.tiff", 0.5, 1, 100, "other"),
    ],
)
def test_real_slides(shared, name, mpp, least, most, stain):
    slide = Slide(shared(f"slides/{name}"), mpp=mpp)
    survey = survey_slide(slide, SlideCache("test"), Settings(), silent)
    assert least <= survey.tissue.area_mm2 <= most
    assert survey.stain == stain


@pytest.mark.parametrize("colour", ["green", "red"])
def test_real_pen_is_not_tissue(shared, colour):
    pixels = np.asarray(Image.open(shared(f"slides/marks/histoqc_pen_{colour}.png")).convert("RGB"))
    pen = (
        np.asarray(Image.open(shared(f"slides/marks/histoqc_pen_{colour}_mask.png")).convert("L"))
        > 0
    )
    mask = find_tissue(pixels, mpp=20, downsample=1).mask
    assert mask[pen].mean() < 0.1
    assert mask[~pen].mean() > 0.1


@pytest.mark.parametrize("colour", ["green", "red"])
def test_real_pen_on_the_command_line(run, shared, tmp_path, colour):
    marks = shared("slides/marks")
    pen = np.asarray(Image.open(marks / f"histoqc_pen_{colour}_mask.png").convert("L")) > 0
    picture, tiles = marks / f"histoqc_pen_{colour}.png", tmp_path / "tiles.geojson"
    assert "left out as pen" in run("map", picture, "--mpp", 8, "-o", tiles).err
    rings = [
        tile["geometry"]["coordinates"][0] for tile in json.loads(tiles.read_text())["features"]
    ]
    x, y = np.minimum(np.mean(rings, axis=1), np.array(pen.shape[::-1]) - 1).astype(int).T
    assert pen[y, x].mean() < 0.1


def test_marks_are_left_out_and_can_be_put_back(run, tmp_path, drawn):
    pixels = np.vstack([drawn, np.full_like(drawn, 243)])
    cv2.line(pixels, (200, 1500), (1400, 1600), (30, 130, 70), 220)  # pen
    cv2.line(pixels, (0, 1950), (2048, 1950), (90, 90, 90), 30)  # a coverslip's edge
    cv2.circle(pixels, (1750, 1300), 150, (70, 70, 72), 16)  # a bubble
    cv2.circle(pixels, (1150, 100), 25, (40, 40, 40), -1)  # dust
    cv2.rectangle(pixels, (300, 400), (500, 600), (205, 60, 110), -1)  # blood, in the tissue
    cv2.line(pixels, (105, 200), (105, 800), (20, 20, 25), 30)  # an inked margin
    write_pyramid(tmp_path / "a.tiff", pixels, 1.0)
    (line,) = run("analyze", tmp_path / "a.tiff", "--json").lines
    assert (line["tissue_mm2"], line["fragments"]) == (pytest.approx(0.74, rel=0.04), 2)
    assert line["left_out_mm2"] > 0.3
    assert "left out as pen" in line["warnings"][0]
    (whole,) = run("analyze", tmp_path / "a.tiff", "--include-marks", "--json").lines
    assert whole["tissue_mm2"] == pytest.approx(
        line["tissue_mm2"] + line["left_out_mm2"], abs=0.002
    )


@pytest.mark.parametrize(
    ("name", "stain"),
    [
        *((name, "H&E") for name in ("BS11__HE", "pleomorphism__HE", "glycogenstorage__HE")),
        *((name, "other") for name in ("glycogenstorage__PAS", "glycogenstorage__PASD")),
        ("congored__congored", "other"),
    ],
)
def test_stains(shared, name, stain):
    tiles = [
        Image.open(path).resize((112, 112))
        for path in shared(f"data/atlas-tiles/{name}").glob("*.jpg")
    ]
    assert judge_stain(np.vstack(tiles), np.full(3, 243, np.float32)) == stain
