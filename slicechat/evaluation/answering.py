"""Let a pack answer benchmark questions as in the paper: one at a time, unchecked."""

import json
from collections.abc import Callable
from pathlib import Path

from slicechat.analysis.pipeline import Analyzer
from slicechat.analysis.result import Settings
from slicechat.analysis.stems import slides_by_stem, stem_of
from slicechat.chat.conversation import Chat
from slicechat.chat.speaker import Speaker
from slicechat.errors import SlicechatError
from slicechat.evaluation.records import Record, read_records
from slicechat.packs.manifest import Pack
from slicechat.progress import Progress
from slicechat.storage import write_text


def answer_records(
    records: list[Record],
    folder: Path,
    output: Path,
    pack: Pack,
    settings: Settings,
    limit: int,
    progress: Progress,
    warn: Callable[[str], None],
) -> list[Record]:
    """`output` is written after each slide, and a second run goes on from it."""
    run = f"{pack.name} {pack.slide_encoder.sha256[:12]} {settings} {limit}"
    records = _resumed(records, output, run)
    analyzer, speaker = Analyzer(pack, settings.device), Speaker(pack, settings.device)
    speaker.model(progress)  # a model that cannot run fails once, not for every slide
    by_slide: dict[str, list[Record]] = {}
    for record in records:
        if "model_response" not in record:
            by_slide.setdefault(stem_of(record["filename"]), []).append(record)
    paths = slides_by_stem(folder)
    for done, stem in enumerate(stem for stem in by_slide if stem in paths):
        progress("Answering", done, len(by_slide))
        try:
            if len(paths[stem]) > 1:
                raise SlicechatError(
                    f"several files have this name: {paths[stem][0]}, {paths[stem][1]}."
                )
            analysis = analyzer.analyze(paths[stem][0], settings)
        except SlicechatError as error:
            warn(f"{stem}: {error}")
            continue
        for record in by_slide[stem]:
            response, _ = Chat(analysis, speaker).raw(record["question"], limit)
            record.update(model_response=response, run=run)
        write_text(output, json.dumps(records, indent=1, ensure_ascii=False))
    return records


def _resumed(records: list[Record], output: Path, run: str) -> list[Record]:
    if not output.exists():
        return [{k: v for k, v in record.items() if k != "model_response"} for record in records]
    earlier = read_records(output)
    runs = {record.get("run") for record in earlier if "model_response" in record}
    if runs != {run} or list(map(_asked, earlier)) != list(map(_asked, records)):
        raise SlicechatError(f"{output} holds other questions or another run. Choose a new name.")
    return earlier


def _asked(record: Record) -> tuple[str, ...]:
    return record["filename"], record["question"], record["answer"]
