"""slicechat eval vqa"""

from argparse import Namespace
from typing import Any

from slicechat.cli.output import ProgressBars, notice, show
from slicechat.cli.slides import fetch_language_model, settings_of
from slicechat.errors import SlicechatError
from slicechat.evaluation.answering import answer_records
from slicechat.evaluation.judges import local_judge, served_judge
from slicechat.evaluation.records import read_records
from slicechat.evaluation.scores import Judge, score
from slicechat.packs.store import find_pack


def vqa(args: Namespace) -> None:
    records = read_records(args.questions)
    if args.judge_url and not args.judge:
        raise SlicechatError("--judge-url needs --judge, the name of the model that it serves.")
    with ProgressBars() as progress:
        if args.slides:
            if not args.output:
                raise SlicechatError("Name the file for the answers: -o RESULTS.json")
            pack, settings, limit = find_pack(args.model), settings_of(args), args.max_new_tokens
            fetch_language_model(pack)
            records = answer_records(
                records, args.slides, args.output, pack, settings, limit, progress, notice
            )
        if not any("model_response" in record for record in records):
            raise SlicechatError(
                f"No question in {args.questions.name} has an answer to score. Give --slides, a "
                f"folder with slides or feature files named like {records[0]['filename']}."
            )
        result = score(records, _judge(args), progress)
    show(args.json, result, "\n".join(_lines(result, args.judge)))


def _judge(args: Namespace) -> Judge | None:
    if args.judge_url:
        return served_judge(args.judge, args.judge_url)
    return local_judge(args.judge) if args.judge else None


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
