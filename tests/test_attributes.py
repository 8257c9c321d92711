import pytest

from slicechat.archive.attributes import Attributes, read_attributes
from slicechat.archive.lexicon import read_terms
from slicechat.errors import SlicechatError

ADENO, SERRATED = "adenocarcinoma", "serrated adenoma"
LOW = (False, "low-grade dysplasia", "low-grade intraepithelial neoplasia")
HIGH = (False, "high-grade dysplasia", "high-grade intraepithelial neoplasia")
UNREAD, CLEAR = (None, None, None), (False, "benign", "benign")
READINGS = {
    "Regelrechte Kolonschleimhaut. Kein Anhalt für Malignität.": (False, "benign", "normal"),
    "Colonic mucosa with no significant abnormality.": (False, "benign", "normal"),
    "Hyperplastischer Polyp ohne Dysplasie.": (False, "benign", "polyp"),
    "Tubuläres Adenom mit niedriggradiger intraepithelialer Neoplasie.": LOW,
    "Tubular adenoma, low grade; negative for high-grade dysplasia or carcinoma.": LOW,
    "Geringgradige Epitheldysplasie, keine hochgradige Dysplasie.": LOW,
    "Low-grade-IEN. Ein invasives Karzinom liegt nicht vor.": LOW,
    "Adenom mit hochgradiger Dysplasie. Karzinom nicht nachweisbar.": HIGH,
    "Intraepitheliale Neoplasie (high grade)": HIGH,
    "Sessile serratierte Läsion ohne Dysplasie.": (False, "benign", SERRATED),
    "Traditional serrated adenoma, low grade.": (False, LOW[1], SERRATED),
    "Mäßig differenziertes Adenokarzinom (G2) neben normaler Mukosa.": (True, "G2", ADENO),
    "MAESSIG BIS GERING DIFFERENZIERTES ADENOKARZINOM": (True, "G3", ADENO),
    "Nicht verhornendes Plattenepithelkarzinom, G1": (True, "G1", "squamous cell carcinoma"),
    "Adenocarcinoma arising in high-grade dysplasia.": (True, None, ADENO),
    "Adenocarcinoma, perineural invasion not identified.": (True, None, ADENO),
    "No ulcer, but adenocarcinoma. Nodes negative for carcinoma.": (True, None, ADENO),
    "Keine Entzündung, Adenokarzinom G2.": (True, "G2", ADENO),
    "Non-small cell carcinoma": (True, None, "non-small cell carcinoma"),
    "Ductal carcinoma in situ.": (False, None, "in situ neoplasia"),
    "Adenocarcinoma, Gleason score 3+4=7 (grade group 2)": (True, "Gleason 7a", ADENO),
    "Prostatakarzinom, Gleason 7b": (True, "Gleason 7b", ADENO),
    "Gleason 5 + 4 = 9": (True, "Gleason 9-10", ADENO),
    "Adenocarcinoma, Gleason 7": (True, None, ADENO),
    "Adenocarcinoma, Gleason 3+3=6, grade group 4": (True, None, ADENO),
    "No atypia, dysplasia or carcinoma.": CLEAR,
    "No evidence of\nmalignancy": CLEAR,
    "Dysplasia and carcinoma are not identified.": CLEAR,
    "Karzinomfreies Prostatagewebe.": CLEAR,
    "Hochgradige chronische Entzündung, kein Karzinom.": (False, "benign", "inflammation"),
    "Atypical glands, suspicious for adenocarcinoma.": UNREAD,
    "V. a. Adenokarzinom.": UNREAD,
    "Karzinomverdächtige Drüsen neben normaler Schleimhaut.": UNREAD,
    "Hochgradige Dysplasie, ein Karzinom ist nicht sicher auszuschließen.": (None, *HIGH[1:]),
    "High-grade dysplasia; carcinoma cannot be excluded.": (None, *HIGH[1:]),
    "Muqueuse colique sans particularité.": UNREAD,
    "Kein Nachweis von Dysplasie, Atypie, Malignität.": CLEAR,
    "Für Malignität kein Anhalt.": CLEAR,
    "Ein Karzinom ist im vorliegenden Material nicht nachweisbar.": CLEAR,
    "There is no evidence in this biopsy of carcinoma.": CLEAR,
    "The findings do not support a diagnosis of melanoma.": CLEAR,
    "Metastatic carcinoma: not identified (0/3)": CLEAR,
    "Pas de carcinome.": CLEAR,
    "No perineural invasion by the adenocarcinoma.": (True, None, ADENO),
    "Ohne Gefäßeinbruch wachsendes Adenokarzinom mit geringer Differenzierung": (True, "G3", ADENO),
    "Normale Schleimhaut über einem spindelzelligen Tumor.": UNREAD,
    "Uncertain malignant potential": UNREAD,
    "": UNREAD,
}


@pytest.mark.parametrize("text", READINGS)
def test_a_report_is_read_with_its_negations_and_doubts(text):
    read = read_attributes(text)
    assert (read.malignant, read.grade, read.diagnosis) == READINGS[text]


@pytest.mark.parametrize(
    ("text", "extent"),
    [
        ("Adenokarzinom. Tumorlänge 3,5 mm (ca. 25 % der Stanze).", (3.5, 25)),
        ("Adenocarcinoma (pattern 4: 30%), involving 60% of the core.", (None, 60)),
        ("Carcinoma, 2 mm from the margin. Tumour size 1.2 cm.", (12, None)),
        ("In der 15 mm langen Stanze ein Karzinom.", None),
        ("Carcinoma. DCIS forms 95% of the tumour.", None),
        ("Benign tissue, 12 mm, without carcinoma.", None),
    ],
)
def test_extent_is_what_is_said_of_the_tumour(text, extent):
    assert read_attributes(text).extent == extent


def test_a_laboratory_adds_its_own_terms(tmp_path):
    table = tmp_path / "terms.csv"
    rows = [
        "kind,term,value",
        "malignant,adénocarcinome*,adenocarcinoma",
        "malignant,腺癌,adenocarcinoma",
        "benign,sans particularité,normal",
        "grade,bien différencié,G1",
        "negation,pas d',",
        "negation,未见,",
    ]
    table.write_text("\n".join(rows), encoding="utf-8")
    terms = read_terms(table)
    found = read_attributes("ADÉNOCARCINOME bien différencié de 4 mm.", terms)
    assert found == Attributes(True, "G1", ADENO, (4, None))
    normal = read_attributes("Muqueuse sans particularité. Pas d'adénocarcinome.", terms)
    assert (normal.malignant, normal.diagnosis) == (False, "normal")
    assert [read_attributes(t, terms).malignant for t in ("结肠腺癌", "未见腺癌")] == [True, False]
    table.write_text("kind,term,value\ncancer,x,y")
    with pytest.raises(SlicechatError, match="line 2: the kind 'cancer'"):
        read_terms(table)
