"""Splitting and cleaning against report_labels.csv: archive.py REPORTS_DIR

A specimen is right if its text holds 90% of its labelled diagnosis, and no more than 10% of any
other's. A statement is removed if 90% of it is, and kept if over half of it is.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from slicechat.archive.cleaning import KEPT, clean_report
from slicechat.archive.sections import read_report
from slicechat.archive.splitting import split_report
from slicechat.tables import read_rows


def share_inside(report: str, row: dict[str, str], spans: list[tuple[int, int]]) -> float:
    places = [i for i in range(int(row["start"]), int(row["end"])) if report[i].isalnum()]
    return sum(any(start <= i < end for start, end in spans) for i in places) / len(places)


def outcomes(report: str, rows: list[dict[str, str]]) -> list[tuple[str, bool]]:
    found = split_report(report).specimens
    kept = [(s.start, s.end) for s in clean_report(report).statements if s.label in KEPT]
    specimens, results = [row for row in rows if row["kind"] == "specimen"], []
    for row in specimens:
        spans = [(passage.start, passage.end) for passage in found.get(row["specimen"], [])]
        foreign = [share_inside(report, o, spans) for o in specimens if o["start"] != row["start"]]
        is_right = share_inside(report, row, spans) >= 0.9 and max(foreign, default=0) <= 0.1
        results.append(("specimens split rightly", is_right))
    for row in rows:
        if row["kind"] == "he":
            results.append(("H&E kept", share_inside(report, row, kept) > 0.5))
        elif row["kind"] != "specimen":
            results.append(("tests removed", share_inside(report, row, kept) <= 0.1))
    return results


if __name__ == "__main__":
    labels, figures = defaultdict(list), defaultdict(list)
    for _, cells in read_rows(Path(__file__).with_name("report_labels.csv"), ("report",)):
        labels[cells["report"]].append(cells)
    for name, labelled in labels.items():
        for figure, holds in outcomes(read_report(Path(sys.argv[1], f"{name}.txt")), labelled):
            figures[figure].append(holds)
    print(json.dumps({name: [sum(values), len(values)] for name, values in figures.items()}))
