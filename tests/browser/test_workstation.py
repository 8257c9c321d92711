"""Viewing, the pruning inspector and the chat, on a real slide."""

import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from serving import until

LUNG = "lung-biopsy.tiff"


@pytest.fixture
def user(visit, biopsies):
    visitor = visit(biopsies)
    visitor.open(LUNG)
    return visitor


@pytest.fixture
def pruning(user, biopsies):
    return biopsies.call("GET", f"{biopsies.route(LUNG)}/map")


def area_in(answer):
    return float(re.search(r"([\d.]+) mm²", answer.inner_text())[1])


def test_from_slide_to_draft(user, pruning):
    for stage in (0, 1, 3):
        user.page.get_by_role("slider", name="Stage").fill(str(stage))
        expect(user.part("viewer", "tokens")).to_contain_text(
            f"Stage {stage}: {pruning['counts'][stage]:,} tokens"
        )
        colours = user.overlay()
        assert (colours["orange"] > 500, colours["blue"] > 500) == (stage > 0, stage > 1)
    user.press("How much tissue is there?")
    assert area_in(user.answer()) == pytest.approx(3.8, rel=0.15)
    expect(user.ask("Is there cancer?")).to_contain_text("neither confirm nor exclude")
    draft = user.draft()
    expect(draft).to_have_value(re.compile(r"DRAFT.*lung-biopsy.*mm²", re.S))
    draft.fill("My own words")
    expect(user.part("report", "news")).to_have_text("Saved")
    user.page.reload()
    user.tab("Report")
    expect(draft).to_have_value("My own words")
    assert "token" not in user.page.url


@pytest.mark.parametrize(
    ("width", "height", "scheme"), [(1366, 768, "light"), (1920, 1080, "dark")]
)
def test_one_screen_in_both_themes(visit, biopsies, width, height, scheme):
    user = visit(biopsies, viewport={"width": width, "height": height}, color_scheme=scheme)
    user.open(LUNG)
    for tab in ("Report", "Inspect", "Case", "Model", "Chat"):
        user.tab(tab)
        assert user.fits_the_screen()
    assert user.part("viewer", "stage").bounding_box()["width"] > width / 2
    is_dark = "document.body.classList.contains('dark')"
    assert user.page.evaluate(is_dark) == (scheme == "dark")
    user.press("Light or dark")
    assert user.page.evaluate(is_dark) != (scheme == "dark")


def test_magnification_rotation_and_ruler(user):
    user.page.keyboard.press("r")
    expect(user.part("viewer", "reading")).to_contain_text("90°")
    user.press("Ruler")
    user.drag((4000, 4000), (10000, 12000))  # 10,000 pixels of 0.263 µm
    reading = user.part("viewer", "canvas").get_attribute("aria-label")
    assert float(re.fullmatch(r"Ruler: (.*) mm", reading)[1]) == pytest.approx(2.63, abs=0.03)
    user.press("Rotate left")
    user.press("10x")
    expect(user.part("viewer", "reading")).to_contain_text("10x")
    user.page.keyboard.press("5")
    low, high = user.view_box()
    expect(user.part("viewer", "reading")).to_have_text("20 µm · 40x")
    screen_width = user.part("viewer", "stage").bounding_box()["width"]
    microns_per_pixel = (high - low)[0] * 0.263 / screen_width
    assert microns_per_pixel == pytest.approx(0.25, rel=0.01)
    assert user.part("viewer", "bar").bounding_box()["width"] * microns_per_pixel == pytest.approx(
        20, rel=0.02
    )
    expect(user.page.locator(".navigator")).to_be_visible()


def test_layers(user):
    user.page.keyboard.press("o")
    assert user.overlay()["any"] == 0
    user.page.keyboard.press("o")
    pruned = user.overlay()["any"]
    user.page.get_by_role("slider", name="Stage").fill("1")
    for layer, legend in (("Router scores", "Router 1"), ("Cellularity", "nuclear staining")):
        user.page.get_by_label("Layer").select_option(label=layer)
        expect(user.part("viewer", "legend")).to_contain_text(legend)
        assert user.overlay()["any"] == pytest.approx(pruned / 0.8, rel=0.1)
    user.page.get_by_label("Opacity").fill("0.05")
    assert user.overlay()["any"] == 0
    user.page.get_by_label("Opacity").fill("1")
    user.page.get_by_label("Layer").select_option(label="Tissue mask")
    green = until(lambda: user.overlay()["green"])
    user.tab("Inspect")
    user.page.get_by_label("Sensitivity").fill("-2")
    until(lambda: 0 < user.overlay()["green"] < 0.97 * green)


def test_play_hover_click_and_find_more(user, pruning):
    user.press("▶ Play")
    for stage in (0, 2, 5):
        expect(user.part("viewer", "tokens")).to_have_text(
            re.compile(rf"Stage {stage}: .* {pruning['areas'][stage]:.2f} mm²")
        )
    user.press("Rotate right")
    for stage, fate in ((3, "Pruned at stage 3"), (0, "Kept through every stage")):
        row = pruning["dropped_at"].index(stage)
        place = user.on_screen(*(value + pruning["step"] / 2 for value in pruning["corners"][row]))
        user.page.mouse.move(*place)
        score = f"{pruning['scores'][0][row]:.2f}"[:-1]
        expect(user.part("viewer", "tip")).to_contain_text(
            re.compile(rf"{fate}\sTissue type: \w+\sRouter scores: {score}")
        )
        user.page.mouse.click(*place, delay=20)
        expect(user.part("viewer", "fate")).to_have_text(fate)
    user.press("Find more like this")
    expect(user.part("viewer", "similar").locator("img")).to_have_count(12)


def test_curve_comparison_keep_rate_and_tour(user, pruning, biopsies):
    user.tab("Inspect")
    user.page.get_by_role("slider", name="Stage").fill("0")
    user.page.get_by_label("Draw the Hilbert curve").check()
    assert user.overlay()["any"] > 1000
    user.page.get_by_role("slider", name="Stage").fill("5")
    user.press("Compare with raster order")
    expect(user.page.locator("dialog canvas")).to_have_count(2)
    hilbert, raster = re.findall(r"compactness ([\d.]+)", user.page.locator("dialog").inner_text())
    assert hilbert == f"{pruning['compactness']:.2f}" != raster
    user.press("Close")

    user.press("Next")
    stage, (x, y, width, height) = pruning["tour"][0]
    expect(user.part("inspect", "stop")).to_contain_text(f"pruned at stage {stage}")
    assert np.mean(user.view_box(), axis=0) == pytest.approx((x + width / 2, y + height / 2), abs=5)

    blocks = set(biopsies.home.glob("cache/*/block*"))
    user.page.get_by_label("Keep rate").fill("0.5")
    expect(user.part("inspect", "trained")).to_contain_text("differs from the trained rate, 20%")
    expect(user.page.locator("#chat-panel .warnings")).to_contain_text("The keep rate is 50%")
    kept = re.search(r"([\d,]+) tokens", user.part("viewer", "tokens").inner_text())[1]
    assert int(kept.replace(",", "")) == pytest.approx(pruning["counts"][0] / 2, abs=2)
    assert set(biopsies.home.glob("cache/*/block*")) == blocks


def test_exports(user, pruning, tmp_path):
    user.tab("Inspect")
    assert Image.open(user.download("Figure, PNG", tmp_path)).width > 1800
    assert user.download("Figure, PDF", tmp_path).read_bytes().startswith(b"%PDF")
    with Image.open(user.download("GIF", tmp_path)) as animation:
        assert animation.n_frames == 6
    exported = json.loads(user.download("GeoJSON for QuPath", tmp_path).read_text())
    assert [f["geometry"]["coordinates"][0][0] for f in exported["features"]] == pruning["corners"]


def test_regions(user, pruning, tmp_path):
    (width, height), scope = pruning["size"], user.page.get_by_label("Ask about", exact=True)
    whole, areas = area_in(user.ask("What is the tissue area?")), []
    left, right, top, bottom = 30, width - 30, 30, height - 30
    for tool, points in (
        ("Rectangle", [(left, top), (width / 2, bottom)]),
        ("Outline", [(width / 2, bottom), (right, bottom), (right, top), (width / 2, top)]),
    ):
        before = scope.input_value()
        user.press(tool)
        user.drag(*points)
        expect(scope).not_to_have_value(before)
        answer = user.ask("How much tissue is there?")
        expect(answer).to_contain_text("In the marked region alone")
        areas.append(area_in(answer))
    assert sum(areas) == pytest.approx(whole, abs=0.15)

    x, y = pruning["corners"][len(pruning["corners"]) // 2]
    geometry = {"type": "Polygon", "coordinates": [[[x, y], [x + 1500, y], [x, y + 1500], [x, y]]]}
    feature = {"type": "Feature", "geometry": geometry, "properties": {"name": "<b>Focus</b>"}}
    (tmp_path / "a.geojson").write_text(json.dumps([feature]), encoding="utf-8-sig")
    user.give_file("Import…", tmp_path / "a.geojson")
    expect(scope.locator(":checked")).to_have_text("<b>Focus</b>")
    expect(user.ask("How many tiles were kept?")).to_contain_text("(100%)")
    user.press("Remove")
    expect(scope).to_have_value("slide")
    user.press("This view")
    expect(scope).not_to_have_value("slide")
    assert area_in(user.ask("How much tissue is there?")) == whole


def test_evidence_stop_retry_and_copy(user, pruning, language_model):
    user.ask("Where is the tissue most cellular?").get_by_label("Show this place").first.click()
    low, high = user.view_box()
    assert (low + high)[0] / 2 > 0.4 * pruning["size"][0] and (high - low)[0] * 0.263 < 1000
    user.send("List the size of each fragment")
    user.press("Stop")
    expect(user.answer()).to_contain_text("Stopped before the end")
    user.press("Retry")
    expect(user.page.locator(".answer").last).to_contain_text("Length is the greatest")
    user.answer().get_by_role("button", name="Copy").click()
    assert "The largest fragment" in user.page.evaluate("navigator.clipboard.readText()")


def test_the_label_shows_only_on_request(visit, biopsies):
    user = visit(biopsies)
    user.open("formats/CMU-1-Small-Region.svs")
    user.tab("Case")
    assert not any("/label" in url for url in user.requests)
    user.press("Show label")
    until(lambda: user.page.get_by_alt_text("Slide label").evaluate("image => image.naturalWidth"))
