import pytest

from slicechat.errors import SlicechatError
from slicechat.tables import read_slide_list


@pytest.mark.parametrize(
    "text",
    [
        "slide,mpp\na.svs,0.25\né b.svs,\n",
        "\ufeffSlide;MPP\r\na.svs;0,25\r\n;\r\né b.svs;\r\n",
        'Batch of March\n\nFILE, MPP (µm/px), note\n a.svs , "0,25", x\né b.svs\n',
        "mpp\tslide\n2.5e-1\ta.svs\n\té b.svs",
    ],
)
def test_a_list_as_people_save_it(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    slides = [(slide.path, slide.mpp) for slide in read_slide_list(tmp_path / "list.csv")]
    assert slides == [(tmp_path / "a.svs", 0.25), (tmp_path / "é b.svs", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"slide,mpp\na.svs,0,25\n", "line 2 has more cells"),
        (b"slide,mpp\na.svs,40x\n", "line 2: '40x' is not a number"),
        (b"name,mpp\na.svs,1\n", "column named 'slide'"),
        ("slide\né.svs".encode("utf-16"), "Save it as CSV UTF-8"),
    ],
)
def test_an_unclear_list_names_the_cause(tmp_path, content, message):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(SlicechatError, match=message):
        read_slide_list(tmp_path / "list.csv")


def test_each_slide_gets_its_listed_scale(run, slide):
    slide.with_name("list.csv").write_text("slide,mpp\ndrawn.tiff,0.5\ndrawn.tiff,\n")
    halved, own = run("analyze", slide.with_name("list.csv"), "--json").lines
    assert (halved["mpp"], halved["mpp_origin"], own["mpp"]) == (0.5, "set by the user", 1)
    assert halved["tissue_mm2"] == pytest.approx(own["tissue_mm2"] / 4, rel=0.05)


def test_a_letter_is_the_same_however_it_is_composed(tmp_path):
    (tmp_path / "\xfc.svs").touch(), (tmp_path / "o\u0308.svs").touch()
    (tmp_path / "list.csv").write_text("slide,case\nu\u0308.svs,\xc4\n\xf6.svs,A\u0308\n", "utf-8")
    first, second = read_slide_list(tmp_path / "list.csv")
    assert first.path.exists() and second.path.exists() and first.case == second.case
