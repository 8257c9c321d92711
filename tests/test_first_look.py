import re

import numpy as np
import pytest

from slicechat import Analyzer, Settings, find_pack
from slicechat.analysis import pipeline


def test_looks_cover_the_final_shares_and_end_in_them(shared, monkeypatch):
    monkeypatch.setattr(pipeline, "FEWEST_TILES", 1000)
    looks, path = [], shared("slides/colon-crohn-biopsies.tiff")
    analysis = Analyzer(find_pack("lite")).analyze(path, Settings(), on_look=looks.append)
    *early, last = looks
    assert len(early) >= 3 and early[0].coverage < 0.3
    assert np.all(np.diff([look.coverage for look in looks]) > 0)
    for look in early:
        assert f"from {int(100 * look.coverage)}% of the" in look.text
        assert not re.search(r"\b(absent|no|none|detected)\b|\b0% \(", look.text.lower())
        for name, share in analysis.composition.items():
            assert look.shares[name][1] <= share <= look.shares[name][2]
    widths = [look.shares["stroma"][2] - look.shares["stroma"][1] for look in early]
    assert widths[-1] < widths[0] < 0.5
    assert last.text.startswith("Finished") and last.coverage == pytest.approx(1)
    assert {name: s[0] for name, s in last.shares.items()} == pytest.approx(analysis.composition)


def test_another_stain_gets_no_shares(shared, monkeypatch):
    monkeypatch.setattr(pipeline, "FEWEST_TILES", 1)
    looks, path = [], shared("slides/lymph-node-immunostain-no-scale.tiff")
    Analyzer(find_pack("lite")).analyze(path, Settings(mpp=0.5), on_look=looks.append)
    assert len(looks) > 1
    assert all(look.types is None and look.text.endswith("mm² of tissue.") for look in looks)
