"""The commands that analyse slides: analyze, ask, map and embed."""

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
from slicechat.slides.formats import find_slides
from slicechat.tables import ListedSlide, read_slide_list


def analyze(args: Namespace) -> int:
    analyzer = Analyzer(find_pack(args.model), args.device)

    def one(slide: ListedSlide) -> tuple[dict[str, Any], str]:
        analysis = analyse(analyzer, slide, args)
        return analysis.summary(), _overview(analysis)

    return _each(listed(args.slides), args, one)


def ask(args: Namespace) -> None:
    questions, pack = [check_question(q) for q in args.questions], find_pack(args.model)
    analysis = analyse(Analyzer(pack, args.device), ListedSlide(args.slide), args)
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
    check_map_path(args.output, args.tissue_types)
    if args.output.exists() and args.slide.exists() and args.output.samefile(args.slide):
        raise SlicechatError(f"{args.output} is the slide itself. Choose another name for the map.")
    analyzer = Analyzer(find_pack(args.model), args.device)
    analysis = analyse(analyzer, ListedSlide(args.slide), args)
    save_map(analysis, args.output, tissue_types=args.tissue_types)
    show(args.json, {"slide": str(args.slide), "map": str(args.output)}, f"Wrote {args.output}")


def embed(args: Namespace) -> int:
    pack, slides = find_pack(args.model), listed(args.slides)
    if args.encoder:
        pack = replace(
            pack, tile_encoder=tile_encoder_named(args.encoder, args.patch_size, args.mag)
        )
    analyzer, part = Analyzer(pack, args.device), pack.tile_encoder
    analyzer.tile_encoder()  # a wrong name fails once, not for every slide
    stems = dict(zip(slides, distinct(slides, lambda path: path.stem), strict=True))

    def one(entry: ListedSlide) -> tuple[dict[str, Any], str]:
        settings, output = settings_of(args, entry.mpp), args.output / f"{stems[entry]}.h5"
        with ProgressBars() as progress:
            slide, digest = open_scaled(entry.path, settings, progress)
            cache = SlideCache(digest)
            _, tiles = survey_and_tile(slide, cache, part, settings, progress)
            features = encode_tiles(slide, tiles, part, analyzer.tile_encoder, cache, progress)
        cache.evict_others()
        write_h5(output, slide, features, part)
        if features.unreadable:
            notice(f"{entry.path.name}: {features.unreadable} unreadable tiles are left out.")
        record = {"slide": str(entry.path), "features": str(output), "tiles": len(features.tiles)}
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


def analyse(analyzer: Analyzer, slide: ListedSlide, args: Namespace) -> Analysis:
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


def listed(paths: list[Path]) -> list[ListedSlide]:
    slides = []
    for path in paths:
        if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            slides += read_slide_list(path)
        elif path.is_dir():
            if not (found := find_slides(path, FEATURE_SUFFIXES)):
                raise SlicechatError(f"The folder {path} holds no slides.")
            slides += map(ListedSlide, found)
        else:
            slides.append(ListedSlide(path))
    return slides


def distinct(slides: list[ListedSlide], name_of: Callable[[Path], str]) -> list[str]:
    """Slides that share a name are told apart by their folder, and then by a number."""
    names = [name_of(slide.path) for slide in slides]
    for prefix_of in (lambda i: slides[i].path.absolute().parent.name, lambda i: str(i + 1)):
        counts = Counter(name.casefold() for name in names)
        names = [
            f"{prefix_of(i)}_{n}" if counts[n.casefold()] > 1 else n for i, n in enumerate(names)
        ]
    return names


def _overview(analysis: Analysis) -> str:
    counts = " > ".join(f"{count:,}" for count in analysis.pruning.stage_counts)
    if analysis.survey is None:
        return f"{analysis.path}: tokens {counts}"
    figures = (
        f"{analysis.path}: {analysis.survey.tissue.area_mm2:.2f} mm² of tissue, "
        f"fragments {len(analysis.fragments)}, stain {analysis.survey.stain}, "
        f"{analysis.scale.mpp:.4g} µm/px ({analysis.scale.origin}), tokens {counts}"
    )
    shares = ", ".join(f"{k} {share:.1%}" for k, share in analysis.composition.items() if share)
    return f"{figures}; {shares}" if shares else figures
