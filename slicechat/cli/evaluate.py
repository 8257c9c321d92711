"""slicechat eval"""

from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from typing import Any

from slicechat.analysis.pipeline import Analyzer
from slicechat.cli.output import ProgressBars, notice, show
from slicechat.cli.slides import fetch_language_model, settings_of
from slicechat.errors import SlicechatError
from slicechat.evaluation.answering import answer_records
from slicechat.evaluation.records import read_records
from slicechat.evaluation.scores import score
from slicechat.packs.prompting import prompted_model
from slicechat.packs.store import find_pack
from slicechat.reports.examples import find_examples
from slicechat.reports.graph_files import known_graphs
from slicechat.reports.reg import read_chains
from slicechat.tables import read_slide_list, read_tile_labels
from slicechat.tissues import CLASSES

VERDICT_TOKENS = 8


def pack(args: Namespace) -> None:
    from slicechat.evaluation.card import make_card
    from slicechat.evaluation.chatting import read_questions, wsi_bench_questions

    listed, analyzer = (
        read_slide_list(args.table, args.root),
        Analyzer(find_pack(args.model), args.device),
    )
    labels = read_tile_labels(args.labels, listed, args.root)
    questions = read_questions(args.questions) if args.questions else []
    wsi_bench = wsi_bench_questions(args.wsi_bench) if args.wsi_bench else []
    fetch_language_model(analyzer.pack)
    with ProgressBars() as progress:
        card = make_card(analyzer, listed, labels, questions, wsi_bench, args.maps, progress)
    lines = [f"{name}: {estimate}" for name, estimate in card.figures.items()]
    for name in CLASSES:
        moves = sorted(100 * shift[name] for shift in card.shifts.values())
        lines.append(
            f"Share moved by restaining, {name}: median {moves[len(moves) // 2]:.1f} points, "
            f"at most {moves[-1]:.1f}"
        )
    show(args.json, asdict(card), "\n".join([*lines, *card.mistakes]))


def chains(args: Namespace) -> None:
    from slicechat.evaluation.chains import chain_jaccard, majority_chains, predict, score_chains
    from slicechat.packs.text_tower import TEXT_TOWER, load_text_tower

    references, model, baselines = read_chains(args.chains), find_pack(args.model), {}
    if args.training:
        baselines["majority"] = majority_chains(references, read_chains(args.training))
    if args.predicted:
        predictions = read_chains(args.predicted)
    else:
        examples, analyzer = find_examples(references, args.features), Analyzer(model, args.device)
        with ProgressBars() as progress:
            predictions, baselines["no graph"] = predict(
                examples, analyzer, args.give_organ, progress
            )
    embed = load_text_tower(args.embedder or TEXT_TOWER)
    figures, errors = score_chains(references, predictions, known_graphs(model), embed)
    figures |= {f"Chain-Jaccard, {k}": chain_jaccard(references, v) for k, v in baselines.items()}
    stages = Counter(errors.values())
    lines = [f"{name}: {estimate}" for name, estimate in figures.items()]
    lines += [f"Cases that first fail at {s}: {stages[s]}" for s in ("routing", "node", "wording")]
    record = {"figures": {name: asdict(e) for name, e in figures.items()}, "errors": errors}
    show(args.json, record, "\n".join(lines))


def vqa(args: Namespace) -> None:
    records = read_records(args.questions)
    if args.judge_url and not args.judge:
        raise SlicechatError("--judge-url needs --judge, the name of the model that it serves.")
    with ProgressBars() as progress:
        if args.slides:
            if not args.output:
                raise SlicechatError("Name the file for the answers: -o RESULTS.json")
            model, settings, limit = find_pack(args.model), settings_of(args), args.max_new_tokens
            fetch_language_model(model)
            records = answer_records(
                records, args.slides, args.output, model, settings, limit, progress, notice
            )
        if not any("model_response" in record for record in records):
            raise SlicechatError(
                f"No question in {args.questions.name} has an answer to score. Give --slides, a "
                f"folder with slides or feature files named like {records[0]['filename']}."
            )
        judge = prompted_model(args.judge, args.judge_url, VERDICT_TOKENS) if args.judge else None
        result = score(records, judge, progress)
    show(args.json, result, "\n".join(_lines(result, args.judge)))


def _lines(result: dict[str, Any], judge: str | None) -> list[str]:
    lines = [
        f"{result['questions']:,} questions; {result['unanswered']:,} unanswered and not scored."
    ]
    for name, row in result["multiple_choice"].items():
        low, high = row["interval"]
        counts = f"{row['right']:,} of {row['questions']:,}"
        lines.append(
            f"{name}: {row['accuracy']:.2%} ({counts}; 95% interval {low:.1%} to {high:.1%})"
        )
    if result["open_questions"]:
        lines.append(
            f"Open answers, graded by {judge}. This is our approximation, not WSI-LLaVA's metric:"
            if judge
            else f"{result['open_questions']:,} open answers are not scored: name a --judge."
        )
    for name, row in result.get("open_approximation", {}).items():
        means = (
            f"{k} {'none' if row[k] is None else f'{row[k]:.2f}'}"
            for k in ("precision", "relevance")
        )
        lines.append(f"{name}: {', '.join(means)}; {row['unread_verdicts']} verdicts unreadable")
    return lines
