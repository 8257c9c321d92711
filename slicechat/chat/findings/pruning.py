"""Findings on what the encoder kept."""

import numpy as np

from slicechat.analysis.result import Analysis
from slicechat.chat.findings.cellularity import cellular_fields
from slicechat.chat.findings.finding import (
    Finding,
    Findings,
    commonest_place,
    figure,
    percent,
)
from slicechat.chat.findings.tissues import NAMES, amount, is_detected

PRUNING_MEANING = (
    "Tokens share information before any is dropped, so a pruned tile was not unseen, "
    "and a kept tile is not evidence of disease."
)


def pruning(analysis: Analysis) -> Findings:
    total, *_, kept = analysis.pruning.stage_counts
    share, pruned = percent(kept, total), f"{total - kept:,} ({percent(total - kept, total)})"
    wordings = (
        f"Of {total:,} tiles, the encoder kept {kept:,} ({share}) and pruned {pruned}.",
        f"The encoder pruned {pruned} of {total:,} tiles and kept {kept:,} ({share}).",
    )
    facts = [Finding(f"tiles: {total:,}; kept {kept:,} ({share}); pruned {pruned}", wordings)]
    if (areas := analysis.tile_tissue_mm2) is not None:
        is_kept = analysis.pruning.dropped_at == 0
        inside, outside = figure(areas[is_kept].sum()), figure(areas[~is_kept].sum())
        sentence = f"The kept tiles hold {inside} mm² of tissue and the pruned tiles {outside} mm²."
        facts.append(Finding(f"tissue kept: {inside} mm²; pruned: {outside} mm²", (sentence,)))
    return Findings(facts, [PRUNING_MEANING])


def pruning_places(analysis: Analysis) -> Findings:
    facts = []
    for outcome, chosen in (
        ("kept", analysis.pruning.dropped_at == 0),
        ("pruned", analysis.pruning.dropped_at > 0),
    ):
        if not chosen.any():
            continue
        place, share = commonest_place(analysis, chosen.astype(np.float32))
        sentence = (
            f"The {place} part of the tissue holds more {outcome} tiles than any other ({share})."
        )
        facts.append(Finding(f"{outcome} tiles, commonest place: {place} ({share})", (sentence,)))
    return Findings(facts, [PRUNING_MEANING])


def hotspot_fate(analysis: Analysis) -> Findings:
    box = cellular_fields(analysis, most=True)[0]
    offsets = analysis.tiles.corners - (box.x, box.y)
    inside = ((offsets >= 0) & (offsets < (box.width, box.height))).all(axis=1)
    total, kept = int(inside.sum()), int((analysis.pruning.dropped_at[inside] == 0).sum())
    sentence = f"The encoder kept {kept} of the {total} tiles in the most cellular field."
    note = f"most cellular field: kept {kept} of {total} tiles"
    return Findings([Finding(note, (sentence,), (box,))], [PRUNING_MEANING])


def fate(analysis: Analysis, tissue: str) -> Findings:
    if not is_detected(analysis, tissue):
        return amount(analysis, tissue)
    held, name = analysis.features.holds(tissue), NAMES[tissue]
    total, kept = int(held.sum()), int((analysis.pruning.dropped_at[held] == 0).sum())
    sentence = f"The encoder kept {kept:,} of the {total:,} tiles of {name}."
    note = f"{name}: kept {kept:,} of {total:,} tiles"
    return Findings([Finding(note, (sentence,))], [PRUNING_MEANING])


def stages(analysis: Analysis) -> Findings:
    counts, facts = analysis.pruning.stage_counts, []
    for stage in range(1, len(counts)):
        before, after = counts[stage - 1 : stage + 1]
        sentence = (
            f"Stage {stage} pruned {before - after:,} of {before:,} tokens and kept {after:,}."
        )
        note = f"stage {stage}: pruned {before - after:,} of {before:,}; kept {after:,}"
        facts.append(Finding(note, (sentence,)))
    return Findings(facts)


def method(analysis: Analysis) -> Findings:
    how = (
        "At each stage a router scores the remaining tiles, lines them up along a Hilbert curve, "
        "and drops the one unbroken stretch with the lowest total score."
    )
    why = "That shortens the language model's input; the scores give no reason for any one tile."
    colours = (
        "On the map, orange tiles were pruned at the chosen stage, and dark blue ones earlier."
    )
    return Findings([], [how, why, colours, PRUNING_MEANING])
