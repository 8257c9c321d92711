"""A captioner's pack on the page."""

import re
import shutil

from captioned import train, write_pairs
from playwright.sync_api import expect


def test_a_generated_report_with_its_heat_map_and_similar_cases(visit, serve, home, tmp_path):
    pack = train(write_pairs(tmp_path), tmp_path / "run", "--grade-token")
    shutil.move(pack.folder, home / "packs" / pack.name)
    user = visit(serve(tmp_path / "37.h5", "--model", pack.name))
    text, row = user.draft(), user.page.locator(".link.caption")
    generated = r"unverified: Adenom mit niedriggradiger Dysplasie. \[unconfirmed\]"
    expect(text).to_have_value(re.compile(generated))
    user.press("Heat map")
    expect(user.part("viewer", "legend")).to_contain_text("attention: generated report")
    user.press("Similar cases")
    expect(user.page.locator(".archived")).to_contain_text(["niedriggradiger"] * 5)
    user.press("Close")

    user.press("Discard")
    expect(row).to_contain_text("Discarded")
    assert "Adenom" not in text.input_value()
    user.press("Generate again")
    row.get_by_label("Generated report").fill("Adenom mit <b>hochgradiger</b> Dysplasie.")
    user.press("Confirm")
    expect(text).to_have_value(
        re.compile("DESCRIPTION\nAdenom mit <b>hochgradiger</b> Dysplasie.\n")
    )
    assert user.fits_the_screen()

    similar = next(url for url in user.requests if "/similar?" in url)
    refused = user.context.request.get(similar.replace("present=false", "present=true"))
    assert not refused.ok and "hidden while you present" in refused.text()
