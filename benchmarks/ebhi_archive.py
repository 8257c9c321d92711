"""A laboratory's archive made from EBHI-Seg: ebhi_archive.py EBHI_DIR OUT_DIR

The images are real. The German reports are generated from the labels, and describe no image.
A specimen's camera fields are white-balanced and laid side by side as one slide, and the most
serious of their labels is its diagnosis.
"""

import math
import random
import sys
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from slicechat.tables import write_rows

MPP = 1.5  # an estimate: the set records none
FIELD, PITCH, MARGIN = 224, 225, 75  # lite then lays three by three tiles on each field
GLASS = 245
# From the least serious to the most: two slots of microscopy, and the diagnosis.
WORDINGS = {
    "Normal": (
        "Dickdarmschleimhaut mit geraden, parallelen Krypten.|Die Kryptenarchitektur ist normal.",
        "Reichlich Becherzellen, kleine basale Kerne.|Das Epithel reift zur Oberfläche aus.",
        "Regelrechte Dickdarmschleimhaut.|Unauffällige Dickdarmschleimhaut.",
    ),
    "Polyp": (
        "Polypöse Schleimhaut mit verlängerten Krypten.|Verlängerte, leicht erweiterte Krypten.",
        "Becherzellreiches Epithel ohne Atypien.|Die Kerne sind klein und liegen basal.",
        "Hyperplastischer Polyp.|Hyperplastischer Polyp der Dickdarmschleimhaut.",
    ),
    "Serrated adenoma": (
        "Krypten mit sägezahnartig gefaltetem Epithel.|Drüsen mit sägezahnartigem Lumen.",
        "Die Zellen haben ein eosinophiles Zytoplasma.|Hohe Zellen mit schlanken Kernen.",
        "Serratiertes Adenom.|Serratiertes Adenom der Dickdarmschleimhaut.",
    ),
    "Low-grade IN": (
        "Dicht gelagerte tubuläre Drüsen.|Vermehrte Drüsen mit wenigen Becherzellen.",
        "Stiftförmige, hyperchromatische Kerne.|Längliche Kerne in der basalen Zellhälfte.",
        "Adenom mit niedriggradiger Dysplasie.|"
        "Adenom mit niedriggradiger intraepithelialer Neoplasie.",
    ),
    "High-grade IN": (
        "Verzweigte Drüsen, Rücken an Rücken gelagert.|Komplexe, teils kribriforme Drüsen.",
        "Große, runde Kerne mit Verlust der Polarität.|Die Kerne reichen bis an das Lumen.",
        "Adenom mit hochgradiger Dysplasie.|Adenom mit hochgradiger intraepithelialer Neoplasie.",
    ),
    "Adenocarcinoma": (
        "Unregelmäßige Drüsen infiltrieren das Stroma.|Invasive, atypische Drüsenverbände.",
        "Pleomorphe Kerne mit deutlichen Nukleolen.|Ausgeprägte Kernatypien und Mitosen.",
        "Adenokarzinom.|Invasives Adenokarzinom des Dickdarms.",
    ),
}
REASONS = "Vorsorgekoloskopie.|Blut im Stuhl.|Kontrolle nach Polypektomie."


def write_slide(path: Path, fields: list[Path]) -> None:
    columns = math.ceil(math.sqrt(len(fields)))
    height, width = (n * PITCH + 2 * MARGIN for n in (math.ceil(len(fields) / columns), columns))
    pixels = np.full((height, width, 3), GLASS, np.uint8)
    for index, field in enumerate(fields):
        y, x = (MARGIN + n * PITCH for n in divmod(index, columns))
        photo = np.asarray(Image.open(field).convert("RGB"), np.float32)
        white = np.percentile(photo, 99, axis=(0, 1))  # the camera's colour casts vary widely
        pixels[y : y + FIELD, x : x + FIELD] = (photo * GLASS / white).clip(0, 255)
    per_cm = 10_000 / MPP
    tifffile.imwrite(path, pixels, tile=(256, 256), resolution=(per_cm, per_cm), resolutionunit=3)


def composite_report(case: str, labels: list[str]) -> str:
    """Neighbouring specimens with one diagnosis share a heading, "1.-3."."""
    choose = random.Random(case).choice
    microscopy, diagnoses = [], []
    for label, run in groupby(range(1, len(labels) + 1), lambda number: labels[number - 1]):
        first, *rest = run
        heading = f"{first}.-{rest[-1]}." if rest else f"{first}."
        pattern, cells, diagnosis = (choose(slot.split("|")) for slot in WORDINGS[label])
        test = " Immunhistochemisch erhaltene Expression von MLH1." * (label == "Adenocarcinoma")
        microscopy.append(f"{heading} {pattern} {cells}{test}")
        diagnoses.append(f"{heading} {diagnosis}")
    sections = {
        "Klinische Angaben": [choose(REASONS.split("|")), "Generierter Befund."],
        "Makroskopie": [f"{n + 1}. Biopsat von {choose('2345')} mm." for n in range(len(labels))],
        "Mikroskopie": microscopy,
        "Diagnose": diagnoses,
    }
    return "\n\n".join("\n".join([f"{name}:", *lines]) for name, lines in sections.items())


def write_archive(ebhi: Path, out: Path) -> None:
    cases: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(ebhi.rglob("image/*.png")):
        case, specimen, *_ = path.stem.upper().split("-")
        cases[case][specimen].append(path)
    if not cases:
        sys.exit(f"{ebhi} holds no EBHI-Seg images.")
    (out / "slides").mkdir(parents=True, exist_ok=True)
    rows = []
    for case, specimens in sorted(cases.items()):
        labels = []
        for number, (_, fields) in enumerate(sorted(specimens.items()), start=1):
            write_slide(out / "slides" / f"{case}_{number}.tiff", fields)
            labels.append(max((field.parts[-3] for field in fields), key=list(WORDINGS).index))
        # GT2012508 and GTXC2012508 may be one patient, so they stay in one split.
        patient = "".join(filter(str.isdigit, case))
        report = composite_report(case, labels)
        rows.append({"Fallnummer": case, "Patientennummer": patient, "Befund": report})
    write_rows(out / "export.csv", tuple(rows[0]), rows)


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]), Path(sys.argv[2]))
