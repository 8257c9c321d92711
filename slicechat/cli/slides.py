"""The commands that analyse slides: analyze, ask, map, report and embed."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from slicechat.analysis.cache import SlideCache
from slicechat.analysis.feature_files import FEATURE_SUFFIXES, write_h5
from slicechat.analysis.features import encode_tiles
from slicechat.analysis.maps import check_map_path, save_map
from slicechat.analysis.pipeline import Analyzer, open_scaled, survey_and_tile
from slicechat.analysis.result import Analysis, Settings
from slicechat.chat.conversation import Chat
from slicechat.chat.questions import check_question
from slicechat.chat.speaker import Speaker
from slicechat.cli import BAD_INPUT
from slicechat.cli.output import ProgressBars, notice, show
from slicechat.errors import NotDownloadedError, SlicechatError, describe
from slicechat.packs.base_model import has_language_model, language_files
from slicechat.packs.manifest import Pack
from slicechat.packs.store import find_pack, tile_encoder_named
from slicechat.reports.draft import Case, write_draft
from slicechat.slides.formats import find_slides
from slicechat.storage import write_text
from slicechat.tables import ListedSlide, read_slide_list


def analyze(args: Namespace) -> int:
    analyzer = Analyzer(find_pack(args.model), args.device)

    def one(slide: ListedSlide) -> tuple[dict[str, Any], str]:
        analysis = _analyse(analyzer, slide, args)
        return analysis.summary(), _overview(analysis)

    return _each(_listed(args.slides), args, one)


def ask(args: Namespace) -> None:
    questions, pack = [check_question(q) for q in args.questions], find_pack(args.model)
    analysis = _analyse(Analyzer(pack, args.device), ListedSlide(args.slide), args)
    fetch_language_model(pack)
    chat = Chat(analysis, Speaker(pack, args.device))
    for question in questions:
        with ProgressBars() as progress:
            if args.raw:
                text, ids = chat.raw(question, args.max_new_tokens, progress)
                record = {"answer": text, "status": "answered", "evidence": [], "token_ids": ids}
            else:
                record = chat.ask(question, progress).record()
        show(args.json, {"question": question, **record}, str(record["answer"]))


def draw_map(args: Namespace) -> None:
    check_map_path(args.output)
    _spare(args.output, [args.slide])
    analyzer = Analyzer(find_pack(args.model), args.device)
    save_map(_analyse(analyzer, ListedSlide(args.slide), args), args.output)
    show(args.json, {"slide": str(args.slide), "map": str(args.output)}, f"Wrote {args.output}")


def report(args: Namespace) -> None:
    if args.output and args.output.suffix.lower() not in (".txt", ".md", ".json"):
        raise SlicechatError(f"A draft is saved as .txt, .md or .json; not as {args.output.name}.")
    pack, slides = find_pack(args.model), _listed(args.slides)
    analyzer, speaker = Analyzer(pack, args.device), Speaker(pack, args.device)
    chats = [Chat(_analyse(analyzer, slide, args), speaker) for slide in slides]
    analyzer.leave_gpu()
    with ProgressBars() as progress:
        labelled = list(zip(_distinct(slides, lambda path: path.name), chats, strict=True))
        draft = write_draft(labelled, Case(organ=args.organ or ""), progress)
    if args.output:
        as_json = args.output.suffix.lower() == ".json"
        write_text(args.output, json.dumps(draft.record(), indent=2) if as_json else draft.text)
    show(args.json, draft.record(), draft.text)


def embed(args: Namespace) -> int:
    pack, slides = find_pack(args.model), _listed(args.slides)
    if args.encoder:
        pack = replace(
            pack, tile_encoder=tile_encoder_named(args.encoder, args.patch_size, args.mag)
        )
    analyzer, part = Analyzer(pack, args.device), pack.tile_encoder
    analyzer.tile_encoder()  # a wrong name fails once, not for every slide
    stems = dict(zip(slides, _distinct(slides, lambda path: path.stem), strict=True))

    def one(listed: ListedSlide) -> tuple[dict[str, Any], str]:
        settings, output = settings_of(args, listed.mpp), args.output / f"{stems[listed]}.h5"
        with ProgressBars() as progress:
            slide, digest = open_scaled(listed.path, settings, progress)
            cache = SlideCache(digest)
            _, tiles = survey_and_tile(slide, cache, part, settings, progress)
            features = encode_tiles(slide, tiles, part, analyzer.tile_encoder, cache, progress)
        cache.evict_others()
        write_h5(output, slide, features, part)
        if features.unreadable:
            notice(f"{listed.path.name}: {features.unreadable} unreadable tiles are left out.")
        record = {"slide": str(listed.path), "features": str(output), "tiles": len(features.tiles)}
        return record | {"unreadable_tiles": features.unreadable}, f"Wrote {output}"

    return _each(slides, args, one)


def settings_of(args: Namespace, listed_mpp: float | None = None) -> Settings:
    """A scale listed for one slide wins over --mpp."""
    return Settings(
        mpp=args.mpp if listed_mpp is None else listed_mpp,
        keep=args.keep,
        device=args.device,
        sensitivity=args.sensitivity,
        include_marks=args.include_marks,
    )


def fetch_language_model(pack: Pack) -> None:
    part = pack.language_model
    if part and not has_language_model(pack):
        notice(f"Downloading the language model {part.repository}, once.")
        try:
            language_files(pack, download=True)
        except NotDownloadedError as error:
            notice(f"{error} Until then, answers are the plain findings.")


def _analyse(analyzer: Analyzer, slide: ListedSlide, args: Namespace) -> Analysis:
    with ProgressBars() as progress:
        analysis = analyzer.analyze(slide.path, settings_of(args, slide.mpp), progress)
    for warning in analysis.warnings:
        notice(f"{slide.path.name}: {warning}")
    return analysis


def _each(
    slides: list[ListedSlide],
    args: Namespace,
    work: Callable[[ListedSlide], tuple[dict[str, Any], str]],
) -> int:
    """One bad slide is one line; the others still finish."""
    settings_of(args)
    status = 0
    for slide in slides:
        try:
            record, text = work(slide)
        except (SlicechatError, OSError, MemoryError) as error:
            status = BAD_INPUT
            notice(f"slicechat: {describe(error)}")
            if args.json:
                show(True, {"slide": str(slide.path), "error": describe(error)}, "")
        else:
            show(args.json, record, text)
    return status


def _listed(paths: list[Path]) -> list[ListedSlide]:
    slides = []
    for path in paths:
        if path.suffix.lower() in (".csv", ".tsv"):
            slides += read_slide_list(path)
        elif path.is_dir():
            if not (found := find_slides(path, FEATURE_SUFFIXES)):
                raise SlicechatError(f"The folder {path} holds no slides.")
            slides += map(ListedSlide, found)
        else:
            slides.append(ListedSlide(path))
    return slides


def _distinct(slides: list[ListedSlide], name_of: Callable[[Path], str]) -> list[str]:
    """Slides that share a name are told apart by their folder, and then by a number."""
    names = [name_of(slide.path) for slide in slides]
    for prefix_of in (lambda i: slides[i].path.absolute().parent.name, lambda i: str(i + 1)):
        counts = Counter(name.casefold() for name in names)
        names = [
            f"{prefix_of(i)}_{n}" if counts[n.casefold()] > 1 else n for i, n in enumerate(names)
        ]
    return names


def _spare(output: Path, inputs: list[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise SlicechatError(f"{output} is the slide itself. Choose another name for the map.")


def _overview(analysis: Analysis) -> str:
    counts = " > ".join(f"{count:,}" for count in analysis.pruning.stage_counts)
    if analysis.survey is None:
        return f"{analysis.path}: tokens {counts}"
    return (
        f"{analysis.path}: {analysis.survey.tissue.area_mm2:.2f} mm² of tissue, "
        f"fragments {len(analysis.fragments)}, stain {analysis.survey.stain}, "
        f"{analysis.scale.mpp:.4g} µm/px ({analysis.scale.origin}), tokens {counts}"
    )
