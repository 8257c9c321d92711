"""Made-up cases in REG's chain format."""

import json

REPORT = "What is the final pathology report?"
KINDS = (("Colon", "Hyperplastic polyp"), ("Colon", "Tubular adenoma"), ("Lung", "Granuloma"))


def reg(name, organ, diagnosis, report=None):
    """With the challenge's own blemishes: a typo, a lost mark, a loop and a blank step."""
    steps = [
        ("What is the organ?", organ, "Is there any additional finding"),
        ("Is there any additional finding?", "Yes", "Is there any additional finding?"),
        ("Is there any additional finding?", "No", "What is the #1 diagnosis?"),
        ("Is there any additional finding?", "Yes", "What is the number of dianoses to includes?"),
        ("", "", "stop"),
        ("What is the number of diagnoses to include?", "1", "What is the #1 diagnosis?"),
        ("What is the #1 diagnosis?", diagnosis, REPORT),
        (REPORT, report or f"{organ};\\n  {diagnosis}", None),
    ]
    keys = ("question", "answer", "next_question")
    return {"id": name, "chain-of-thought": [dict(zip(keys, s, strict=True)) for s in steps]}


def save(path, cases):
    path.write_text(json.dumps(cases))
    return path
