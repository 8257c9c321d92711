"""The words that name, deny or doubt diagnoses and grades. A laboratory may add its own."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slicechat.errors import SlicechatError
from slicechat.tables import read_rows

NAMED = ("malignant", "benign", "grade")  # these kinds of term have a value
CUES = ("negation", "negation after", "doubt", "doubt after", "extent", "unverifiable")
UNNAMED = "unnamed"  # a tumour that no term names keeps a report from being read as normal
SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "–": "-", "\u2010": "-"})
# Chinese, Japanese and Thai put no space between words.
SPACED_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"


@dataclass(frozen=True)
class Term:
    kind: str
    value: str
    words: str  # a pattern for folded text

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        edge = rf"(?:(?<!{SPACED_LETTER})|(?!{SPACED_LETTER}))"
        return re.compile(f"{edge}(?:{self.words}){edge}")


Terms = tuple[Term, ...]


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(SPELLED_OUT)


def read_terms(table: Path | None) -> Terms:
    """A laboratory's terms (the columns `kind`, `term` and `value`), ahead of the built-in ones."""
    if table is None:
        return TERMS
    terms = []
    for line, row in read_rows(table, ("term",)):
        kind, value = " ".join(row.get("kind", "").lower().split()), row.get("value", "")
        place, words = f"{table.name}, line {line}", " ".join(folded(row["term"]).split())
        if kind not in (*NAMED, *CUES):
            kinds = ", ".join((*NAMED, *CUES))
            raise SlicechatError(f"{place}: the kind {kind!r} is not one of {kinds}.")
        if not words.strip("* ") or (kind in NAMED and not value):
            raise SlicechatError(f"{place} needs a term, and a diagnosis or grade needs a value.")
        terms.append(Term(kind, value, r"\w*".join(map(re.escape, words.split("*")))))
    if not terms:
        raise SlicechatError(f"{table.name} lists no terms.")
    return (*terms, *TERMS)


def _terms(kind: str, words: dict[str, str]) -> Terms:
    return tuple(Term(kind, value, pattern) for value, pattern in words.items())


_CA = r"[ck]ar[cz]inom(?!frei)\w*"
_LOW = r"low[- ]?grade|(?:niedrig|gering|leicht)gradig\w*"
_HIGH = r"high[- ]?grade|(?:hoch|schwer)gradig\w*"
_LESION = (
    r"\w*dysplas\w+|intra-?epithelial\w* (?:neoplas\w+|lesion|laesion)|ien|pin|in$"
    r"|(?:(?:tubul|vill)[\w-]+ )?adenom\w*"
)
_DIFFERENTIATED = r"(?:er?)?[- ]?(?:gradig\w* )?differen[tz]i\w+"


def _precursor(grade: str, short: str) -> str:
    between = r"(?:[- ]\(?(?:\w+al|\w+ular|\w+ale[nr]?|squamous|prostatic|low|high|grade)\)?)*"
    return (
        rf"(?:{grade}){between}[- ](?:{_LESION})|{short}"
        rf"|(?:{_LESION})[ ,:(]+(?:{grade})(?![- ]*\w*(?:{_CA}|entzuend|inflamm|chroni))"
    )


PRECURSORS = {
    "high-grade intraepithelial neoplasia": _precursor(
        rf"{_HIGH}|severe(?:ly)?|schwere[nr]?", r"hg-?(?:d|ie?n|pin)|hsil|cin ?(?:[23]|iii?)"
    ),
    "low-grade intraepithelial neoplasia": _precursor(
        rf"{_LOW}|mild(?:ly)?|moderate|(?:leichte|geringe|maessige)[nr]?",
        r"lg-?(?:d|ie?n)|lsil|cin ?[1i]",
    ),
}
_HIGH_GRADE, _LOW_GRADE = _terms("benign", PRECURSORS)
# Where terms overlap the longest counts; among a report's diagnoses, the first in this order.
TERMS: Terms = (
    *_terms(
        "malignant",
        {
            "adenocarcinoma": rf"\w*adeno-?{_CA}|adeno-?ca|prostata-?{_CA}",
            "squamous cell carcinoma": rf"squamous(?:[- ]cell)? {_CA}|plattenepithel-?{_CA}",
            "basal cell carcinoma": rf"basal[- ]cell {_CA}|basalzell-?{_CA}|basaliom\w*",
            "urothelial carcinoma": rf"urothel\w* ?{_CA}",
            "non-small cell carcinoma": rf"(?:non-?|nicht[- ]?)(?:small[- ]cell|kleinzellig\w*)"
            rf" (?:lung )?\w*{_CA}",
            "small cell carcinoma": rf"(?:small[- ]cell|kleinzellig\w*) (?:lung )?\w*{_CA}",
            "lobular carcinoma": rf"lobul\w+ \w*{_CA}",
            "ductal carcinoma": rf"du[ck]tal\w* \w*{_CA}",
            "melanoma": r"\w*melanom\w*",
            "lymphoma": r"\w*lymphom(?:as?|e?s?)",
            "sarcoma": r"\w*sar[ck]om\w*",
            "neuroendocrine tumour": r"neuroendo[ck]rin\w* tumou?r\w*|[ck]ar[cz]inoid\w*",
            "carcinoma": rf"\w*{_CA}",
            "malignant": r"malign\w+|cancer|\w*metasta[st]\w+|boesartig\w*|\w*krebs"
            r"|\w*(?:gliom|glioblastom|mesotheliom|seminom|myelom)(?:as?|e?s?)",
        },
    ),
    Term(
        "benign",
        "in situ neoplasia",
        rf"(?:(?:du[ck]tal|lobul|squamous|urothel)\w* (?:cell )?)?\w*(?:{_CA}|melanom\w*),?"
        rf"[ -]in[ -]situ(?! and invasive)|in[ -]situ[ -](?:\w+al )?\w*(?:{_CA}|melanom\w*)"
        r"|[dl]cis|lentigo maligna(?![ -]melanom)",
    ),
    _HIGH_GRADE,
    Term(
        "benign",
        "serrated adenoma",
        r"(?:serrated|serratiert\w*|saegezahn\w*)[ -]?(?:adenom|lesion|laesion|polyp)\w*"
        r"|ss[al]|tsa",
    ),
    _LOW_GRADE,
    *_terms(
        "benign",
        {
            "fibroadenoma": r"fibroadenom\w*",
            "adenoma": r"\w*adenom(?:as?|e?s?)|adenomat\w+ polyp\w*",
            "dysplasia": r"\w*dysplas(?:ia|ien?)|intra-?epithelial\w* neoplas\w+",
            "polyp": r"\w*polyp(?:s|en)?",
            "nevus": r"\w*na?ev(?:us|i)\w*",
            "hyperplasia": r"\w*hyperplas(?:ia|ie)",
            "inflammation": r"\w+itis|inflammation|\w*entzuendung",
            "normal": r"normal\w*|unremarkable|(?:regelrecht|regelhaft|unauffaellig)\w*"
            r"|no (?:\w+ ){0,2}(?:abnormalit\w+|pathologic\w* \w+)|ohne pathologisch\w+ \w+",
            "benign": r"benign\w*|gutartig\w*|(?:tumou?r|[ck]ar[cz]inom)[- ]?fre[ei]\w*"
            r"|(?:no|negative for|free of|kein\w*|ohne) (?:(?:evidence of|nachweis von) )?"
            r"tumou?r(?:nachweis|gewebe)?(?! \w*(?:ne[ck]ro|bud|depos|infiltr|perfor))",
        },
    ),
    *_terms(
        "grade",
        {
            "G1": rf"(?:well|gut|hoch){_DIFFERENTIATED}|(?:g|grade? )(?:1|i)",
            "G2": rf"(?:(?:well|gut)[- ](?:to|bis)[- ])?(?:moderate?(?:ly)?(?: well)?|maessig"
            rf"|mittel(?:hoch)?){_DIFFERENTIATED}|(?:g|grade? )(?:1-g?2|2|ii)",
            "G3": rf"(?:(?:moderate(?:ly)?|maessig)[- ](?:to|bis)[- ])?"
            rf"(?:poorly|gering|schlecht|wenig|niedrig){_DIFFERENTIATED}"
            r"|(?:g|grade? )(?:2-g?3|3|iii)",
            "G4": r"undifferen[tz]i\w+|(?:g|grade? )(?:4|iv)",
            "low grade": r"low[- ]?grade|niedriggradig\w*",
            "high grade": r"high[- ]?grade|hochgradig\w*(?! \w*(?:entz|chron|atyp|pleo))",
        },
    ),
    Term(UNNAMED, "", r"tumou?r(?:s|en)?|neoplas(?:ms?|ia|ie)|gist|malign\w+ poten[tz]ial\w*"),
    Term(
        "negation",
        "",
        r"no|not(?! only| otherwise)|without|neither|nor|negative for|free (?:of|from)|absence of"
        r"|non|kein\w*|ohne|weder|nicht(?! nur| naeher)|frei von|negativ fuer|fehlen\w*"
        r"|history of|status post|zustand nach|z\. ?n\.|mimic\w*|0 ?/ ?\d+ positive for"
        # Other languages share words like "carcinoma", so their denials must be known too.
        r"|pas d['’e]|sans|aucune?|absence d['’e]|sem|senza|nessun\w?|geen|zonder|ingen"
        r"|sin(?= evidencia| signos| carcinoma| malignidad)"
        r"|(?:aus[eê]ncia|assenza) d[ei]|negativ[oa] (?:para|per)",
    ),
    Term(
        "negation after",
        "",
        r"not (?:be )?(?:identified|seen|present|found|detected|observed|evident)|absent|none"
        r"|negative?(?! for| fuer)|ruled out|excluded|ausgeschlossen|nein|fehl(?:t|en)|no$|nicht$"
        r"|nicht (?:nach\w+|erkennbar|vor\w*|zu \w+|abgrenzbar|fassbar|sichtbar|gefunden)"
        r"|kein\w* (?:anhalt|hinweis|nachweis)\w*$",
    ),
    Term(
        "doubt",
        "",
        r"suspicio\w+ (?:for|of)|suspected|possibl[ey]|probabl[ey]|questionable|suggestive of"
        r"|(?:indefinite|concerning|worrisome|insufficient) for"
        r"|can ?not (?:\w+ )?(?:exclude|rule out)|rule out"
        r"|(?:may|might|could) (?:be|represent)|differential diagnos\w+|versus|vs|dd|v\. ?a\."
        r"|verdacht|(?:verdaechtig|suspekt)\w* (?:auf|fuer)|(?:fraglich|moeglich)\w*|ausschluss"
        r"|wahrscheinlich\w*|differen[tz]ialdiagnos\w+",
    ),
    Term(
        "doubt after",
        "",
        r"(?:can ?not|not) (?:\w+ ){0,2}(?:excluded|ruled out)|suspected|possible|\?"
        r"|nicht (?:\w+ ){0,2}(?:auszuschliessen|ausgeschlossen|ausschliess\w+)|moeglich|fraglich",
    ),
    Term(
        "extent",
        "",
        rf"\w*tumou?r\w*|\w*{_CA}|cancer|involv\w+|occup\w+|extent|\w*ausdehnung|befall\w*"
        r"|infiltrat\w*|gleason|stanzflaeche",
    ),
)
