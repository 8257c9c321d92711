"""What is said, word for word, when there is nothing to measure."""

MEASURES = (
    "I can measure the tissue's area, count and size its fragments, point to the most and least "
    "cellular fields, and say what the encoder pruned."
)
FULL_MODEL = "The full model suggests diagnoses: slicechat models pull slicechat-7b."
SMALL_TALK = {
    "greeting": f"Hello. {MEASURES}",
    "thanks": "You are welcome.",
    "help": f"{MEASURES} Mark a region in the viewer to ask about it alone.",
}
REFUSALS = {
    "diagnosis": "I can neither confirm nor exclude cancer or any other disease: this model only "
    f"measures. That needs a pathologist's review. {FULL_MODEL}",
    "extent": "I cannot judge grade, stage, margins or mitoses: this model only measures. They "
    "need a pathologist, and stage and margins need the whole specimen.",
    "tests": "I cannot give immunostain or molecular results: an H&E section does not show them. "
    "They need their own tests.",
    "outcome": "I cannot advise on prognosis or treatment. They need a confirmed diagnosis and the "
    "clinical team.",
    "composition": f"I cannot name organs, tissue types or cell types. {MEASURES}",
    "patient": "I know nothing about the patient; I have only the tissue on the slide.",
    "cells": "I do not count or measure cells. I can rank fields by nuclear staining: ask where "
    "the tissue is most or least cellular.",
    "part": "I cannot tell which tissue you mean. Mark it in the viewer, and ask again.",
    "unknown": f"I cannot answer that from what I measure, so I will not guess. {MEASURES}",
}
REPLIES = SMALL_TALK | REFUSALS

WHERE_TO_LOOK = (
    "I have marked the most cellular fields as places to look; disease may lie elsewhere."
)
NOT_A_DIAGNOSIS = "These are measurements, not a diagnosis."
IN_REGION = "In the marked region alone:"
NOT_HE = (
    "This slide does not look like H&E, and the model was trained on H&E alone, so I will not "
    "interpret it. I can still measure its tissue."
)
SUGGESTION = "The model suggests:"
GENERAL_INFORMATION = "General information from the model, not advice for this patient:"
LIMIT = (
    "This is a suggestion, not a diagnosis: the model was trained on cancer slides, and may call "
    "benign tissue malignant."
)
BEYOND_ONE_SECTION = (
    "One H&E section cannot settle stage, nodal status or test results. They need the whole "
    "specimen, imaging or their own tests."
)
