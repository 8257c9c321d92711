import pytest

from slicechat import SlicechatError
from slicechat.archive.pairs import Pair, read_pairs

HEADER = "slide,case,patient,specimen,split,text\n"


def read(tmp_path, rows):
    (tmp_path / "pairs.csv").write_text(HEADER + rows, encoding="utf-8")
    return read_pairs(tmp_path / "pairs.csv")


def test_a_specimens_slides_share_one_bag(tmp_path):
    rows = "a.svs,S1,7,A,val,'- Polyp\nb.svs,S1,7,B,val,Adenom\nc.svs,s-01,7,a,val,'- Polyp\n"
    assert read(tmp_path, rows) == [
        Pair((tmp_path / "a.svs", tmp_path / "c.svs"), "S1", "7", "A", "validation", "- Polyp"),
        Pair((tmp_path / "b.svs",), "S1", "7", "B", "validation", "Adenom"),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b.svs,S2,007,A,test,x", "patient 007 is in both train and test"),
        ("b.svs,S1,8,B,test,x", "case S1 is in both"),
        ("a.svs,S2,8,A,test,x", "listed twice"),
        ("b.svs,S1,7,A,train,y", "another text"),
        ("b.svs,S2,,A,train,y", "'patient' is missing"),
        ("b.svs,S2,8,A,dev,y", "the split is 'dev'"),
    ],
)
def test_rows_that_would_leak_or_mislead_are_refused(tmp_path, row, message):
    with pytest.raises(SlicechatError, match=f"line 3.*{message}"):
        read(tmp_path, f"a.svs,S1,7,A,train,x\n{row}")
