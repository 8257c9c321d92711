import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import golden
import pytest

from slicechat.evaluation.records import read_records
from slicechat.evaluation.scores import chosen, score
from slicechat.wilson import wilson

SINGLE = golden.facts("mllm/io")["cases"]["single"]
QUESTION = SINGLE["conversation"][0]["content"]
OPTIONS = {"A": "Adenocarcinoma", "B": "Normal tissue"}


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("A) Adenocarcinoma", "A"),
        ("The answer is B.", "B"),
        ("normal tissue.", "B"),
        ("A tumour is seen", None),
        ("C", None),
        ("", None),
    ],
)
def test_the_chosen_option(reply, letter):
    assert chosen(reply, OPTIONS) == letter


def test_wilson_interval():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe 1998


def test_accuracy_by_category():
    base = {"question": QUESTION, "answer": "A"}
    replies = [("x", "A"), ("x", "B"), ("y", "A) Adenocarcinoma"), ("y", "Perhaps")]
    records = [base | {"category": c, "model_response": r} for c, r in replies]
    result = score([*records, base | {"category": "x"}], None)
    assert result["unanswered"] == 1
    rows = result["multiple_choice"]
    assert [(k, r["right"], r["questions"], r["no_option"]) for k, r in rows.items()] == [
        ("all", 2, 4, 1),
        ("x", 1, 2, 0),
        ("y", 1, 2, 1),
    ]


def test_slidebench_questions_are_put_as_the_authors_put_them(tmp_path):
    path = tmp_path / "bench.csv"
    path.write_text(
        'Slide,Task,Question,A,B,C,D,Answer\nT-1.ab,Grade,"Low, or high?",Low,High,,,B\n'
    )
    (record,) = read_records(path)
    assert record["filename"] == "T-1.ab"
    assert record["question"] == "Low, or high? A) Low B) High"
    assert (record["answer"], record["category"]) == ("B", "Grade")


def test_wsi_bench_references_score_in_full_against_themselves(shared):
    records = read_records(shared("data/wsi-bench/Diagnosis_choice_test.json"))
    result = score([record | {"model_response": record["answer"]} for record in records], None)
    assert result["open_questions"] == 0
    assert result["multiple_choice"]["Diagnosis_choice"]["right"] == len(records)
    for path in shared("data/wsi-bench").glob("*.json"):
        assert not any("<image>" in record["question"] for record in read_records(path))


def test_a_manifest_is_answered_and_never_overwritten(run, refusal, miniature, golden_features):
    folder = golden_features.parent
    entry = {"filename": "golden", "question": QUESTION, "answer": "A", "category": "Diagnosis"}
    (folder / "q.json").write_text(json.dumps([entry, entry | {"filename": "absent"}]))
    command = ("eval", "vqa", folder / "q.json", "--slides", folder, "--model", miniature)
    for _ in range(2):
        (result,) = run(*command, "-o", folder / "r.json", "--max-new-tokens", 24, "--json").lines
        assert (result["questions"], result["unanswered"]) == (2, 1)
    first, second = json.loads((folder / "r.json").read_text())
    assert first.items() >= (entry | {"model_response": SINGLE["response"]}).items()
    assert "model_response" not in second
    assert "another run" in refusal(*command, "-o", folder / "r.json", "--keep", 0.5)
    assert "another run" in refusal(*command, "-o", folder / "q.json")


class LiteralJudge(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text, claim, _ = request["messages"][0]["content"].split("\n\n")
        verdict = (
            "Hm" if "?" in claim else "Yes." if claim.removeprefix("Claim: ") in text else "no"
        )
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": verdict}}]}).encode())

    def log_message(self, *arguments):
        pass


def test_open_answers_are_graded_claim_by_claim(run, tmp_path):
    entry = {"filename": "a", "question": "Describe.", "answer": "Glands. Necrosis."}
    entry["model_response"] = "Glands. Fat. Bone. Skin. Muscle?"
    (tmp_path / "r.json").write_text(json.dumps([entry]))
    with HTTPServer(("127.0.0.1", 0), LiteralJudge) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        out = run("eval", "vqa", tmp_path / "r.json", "--judge", "j", "--judge-url", url).out
        server.shutdown()
    assert "our approximation" in out
    assert "all: precision 0.50, relevance 0.25; 1 verdicts unreadable" in out
