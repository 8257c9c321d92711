import numpy as np
import pytest

from slicechat.archive.attributes import read_attributes
from slicechat.archive.case_mix import stratified_sample
from slicechat.archive.wording import count_repetitions, count_unverifiable, plain_layout
from slicechat.evaluation.agreement import agreement, confusion
from slicechat.evaluation.intervals import estimate, resampled, weighted_mean
from slicechat.evaluation.ratings import sign_flip_p
from slicechat.evaluation.retrieval import search_both_ways
from slicechat.evaluation.umap import umap


def test_f1_counts_silence_as_a_miss_and_leaves_out_unread_originals():
    pairs = [
        ("Adenocarcinoma, Gleason 3+4, 4 mm", "Adenocarcinoma, Gleason 3+4, 5 mm"),
        ("Adenocarcinoma, Gleason 3+4, 2 mm", "Adenocarcinoma, Gleason 7, 30%"),
        ("Adenocarcinoma, Gleason 4+4, 6 mm", "Suspicious for adenocarcinoma"),
        ("Benign", "Adenocarcinoma, Gleason 3+4"),
        ("Benign", "No carcinoma"),
        ("Illisible", "Adenocarcinoma, Gleason 4+4"),
    ]
    originals, given = ([read_attributes(pair[i]) for pair in pairs] for i in (0, 1))
    found = {
        k: (f.values[0], f.count) for k, f in agreement(np.ones((1, 6)), originals, given).items()
    }
    assert found["Malignancy F1"] == (pytest.approx(4 / 6), 5)
    assert found["Grade macro-F1"] == (pytest.approx((1 / 2 + 0 + 2 / 3) / 3), 5)
    assert found["Extent error, median, mm"] == (1, 1)
    assert found["Extent stated where the original does, mm"] == (pytest.approx(1 / 3), 3)
    matrix = confusion(["a", "a", None], ["b", None, "c"])
    assert matrix == {"a": {"a": 0, "b": 1, "not stated": 1}}


def test_intervals_resample_patients_and_not_their_specimens():
    def interval(patients, outcomes):
        found = estimate(weighted_mean(resampled(patients), outcomes), len(outcomes))
        return found.low, found.high

    outcomes = [0] * 50 + [1] * 50
    assert interval([str(i) for i in range(100)], outcomes) == pytest.approx((0.4, 0.6), abs=0.02)
    assert interval([str(i // 50) for i in range(100)], outcomes) == (0, 1)
    assert interval(["a", "b"], [1, 1]) == (None, None)


def test_a_rare_class_that_is_always_missed_counts_in_every_resample():
    originals = [read_attributes(text) for text in ["Polyp"] * 20 + ["Melanoma"]]
    weights = resampled([str(patient) for patient in range(21)])
    assert (
        agreement(weights, originals, originals[:1] * 21)["Diagnosis macro-F1"].values.max() == 0.5
    )


def test_identical_reports_tie_and_a_constant_model_gains_nothing():
    texts, reports = ["Polyp.", "polyp", "Adenom.", "Karzinom."], np.eye(3)[[0, 0, 1, 2]]
    cases = np.array([[1, 0, 0], [0.1, 1, 0], [0, 0.9, 0.4], [0, 0.1, 1]])
    found = search_both_ways(cases, reports, texts)
    assert found["case to report"].ranks.tolist() == [1, 2, 1, 1]
    assert found["report to case"].ranks.tolist() == [1, 1, 2, 1]
    assert found["case to report"].chance(1) == pytest.approx([1 / 3] * 4)
    assert found["report to case"].chance(2) == pytest.approx([5 / 6, 5 / 6, 1 / 2, 1 / 2])
    constant = search_both_ways(np.ones((4, 3)), np.ones((4, 3)), texts)
    assert constant["case to report"].ranks.tolist() == [3] * 4


def test_repetitions_and_unverifiable_statements_are_counted():
    assert count_repetitions("Polyp. Keine Atypien.\nKeine  Atypien. Keine Atypien") == 2
    assert count_repetitions("Drüsen mit Atypien mit Atypien mit Atypien.") == 2
    assert count_repetitions("Rücken an Rücken. Gleason 3 + 3.") == 0
    assert count_unverifiable("Adenokarzinom. CDX2 positiv. Kontrolle empfohlen.") == 2


def test_one_layout_hides_a_typist_and_a_tokenizer():
    plain = "Adenokarzinom (Gleason 3+4), ca. 30% der Stanze. Größe <1 mm, p53 normal. Polyp."
    for text in (
        plain,
        "- Adenokarzinom (Gleason 3+4), ca. 30\xa0% der Stanze\r\n\r\n"
        "Gro\u0308ße <1 mm,p53 normal;\nPolyp\u200b ",
        "<|grade 7a|> adenokarzinom ( Gleason 3 + 4 ) , ca. 30 % der Stanze . Größe <1 mm , "
        "p53 normal.Polyp.</s>",
    ):
        assert plain_layout(text) == plain


def test_umap_unrolls_two_rings_that_no_projection_separates():
    angles = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    places = umap(np.r_[np.c_[ring, np.full(80, 0.4)], np.c_[ring, np.full(80, -0.4)]])
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    own = np.arange(160)
    is_neighbour = (nearest // 80 == own // 80) & (np.abs((nearest - own + 40) % 80 - 40) <= 4)
    assert is_neighbour.mean() > 0.9
    assert np.isfinite(umap(np.ones((20, 4)))).all()


def test_a_sample_takes_equally_of_each_stratum_while_it_lasts():
    strata = ["common"] * 90 + ["rare"] * 10
    for count, rare in ((10, 5), (50, 10), (500, 10)):
        rows = stratified_sample(strata, count)
        assert (len(set(rows)), sum(row >= 90 for row in rows)) == (min(count, 100), rare)


def test_the_paired_test_gives_known_values():
    assert sign_flip_p(np.array([1, 2, 1, 3, 1, 0.0])) == 2 / 32
    assert sign_flip_p(np.zeros(5)) == 1
    assert sign_flip_p(np.array([1.0] * 15 + [-1] * 5)) == pytest.approx(0.0414, abs=0.005)
