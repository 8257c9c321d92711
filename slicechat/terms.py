"""English and German words that tell what a statement in a report is about."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


MARKERS = (
    r"(?-i:\b(?:ER|PR|PgR|AR|SMA|EMA|m?CEA|AMACR|ERG|PSAP|GFAP|MMR|LCA|PRAME|MITF|IHC|ALK)\b)"
    r"|\b(?:her-? ?2|ki-? ?67|mib-? ?1|pd-? ?l1|ttf-? ?1|c[dk] ?\d+|cdx-? ?2|p-?(?:16|40|53|57|63)"
    r"|p504|s-? ?100|sox-? ?1[01]|hmb|mart-? ?1|melan[- ]?a|gata-? ?3|pax-? ?[258]|nkx|satb2|wt-?1"
    r"|h?mlh|h?msh|pms-? ?2|ae ?1|cam ?5|pin-? ?4|bcl-? ?[26]|dog-?1|muc ?\d|34 ?.e12)(?![a-z])"
    r"|[cz]yt.keratin|pan-?keratin|synaptophys|chromogran|racemase|napsin|vimentin|desmin|\bactin"
    r"|cadherin|catenin|calretinin|calponin|tyrosinase|herceptest|mismatch.repair"
    r"|(?:strogen|gesterone?|hormone?)[ -]?re[cz]eptor"
)
IMMUNOSTAIN = _any(
    MARKERS,
    r"immuno? ?-?(?:hist|stain|reac|reak|perox|label|pheno|phäno|profil|f[aä]rb|pos|neg)",
    r"\bexpress(?:ion|ed|es|ing)?\b|exprim|antibod|antikörper|proliferation.? ?(?:index|rate)",
    r"(?:nuclear|membran\w+|cytoplasmic|cells|positive|negative) staining|stained nuclei",
)
MOLECULAR = _any(
    r"(?-i:\b(?:[FCS]?ISH|PCR|NGS|MSI|MSS|DNA|RNA)\b)|\b(?:[kn]-?ras|braf|egfr|ros-?1|idh ?[12])\b",
    r"mutat|mutiert|mole[ck]ular|amplifi|\bsequenc|sequenzier|genoty|wild.?typ",
    r"(?<!features suggestive of )mi[ck]ro ?satel(?!lit(?:es|osis|ose)\b)",
    r"hybridi[sz]|rearrange|translo[ck]at|methyl(?:at|ier)|\bexon\b|\bcodon\b|oncotype|\bgenes?\b",
    r"copy number|signals? per|chromosom|ploid|flow cytom|nucleotide",
)
# By precedence. A statement that matches none is judged by its section.
SUBJECTS = {
    "other": _any(
        r"\bFDA\b|food and drug|\bCLIA\b|analyte|performance characteristic|investigational",
        r"electronically|\battest\b|page \w+ of|UUID|redacted|not entered|\bconcur|\bcontrols\b",
        r"(?:examination|evaluation) (?:\w+ ){0,2}performed|checklist|I{8}|validiert|freigegeben",
        r"^[^:(]{0,30}\(p[TN]\)\s*$",  # a form's heading
        r"^\W*(?:\w\W+)?(?:please )?(?:see|siehe)\b",
    ),
    "molecular": MOLECULAR,
    "immunostain": IMMUNOSTAIN,
    "stage": _any(
        r"TNM(?! histologic)|AJCC|UICC|\bstag(?:e|ing)\b|\bstadium",
        r"distant metastas|union against",
        r"(?-i:\by?p ?[TNM](?:[\dOXx]|is)|\bT[1-4][a-d]?\b|\bR[012X]\b)",
    ),
    "margin": _any(
        r"(?<!pushing )(?<!infiltrative )(?<!infiltrating )(?<!invasive )\bmargins?\b",
        r"(?:absetzungs|resektions|schnitt|abtragungs)r[aä]nd|in sano|from the (?:closest|nearest)",
    ),
    "advice": _any(r"recommend|follow-?up|\badvis|empf[eo]hl|ratsam|rücksprache|discussed with"),
    "clinical": _any(r"\bhistory\b|clinical data|\bPSA\b|anamnes|klinisch"),
    "gross": _any(
        r"\bgross(?:ly)?\b|ma[ck]ros[ck]op|\bweigh|\bgewicht|\bprocedure:|intactness",
        r"^\W*specimens?\b(?! (?:shows?|demonstrates?|reveals?)\b)",
        r"^\W*(?:tumou?r (?:site|size|location|configuration)|addit\w+ dimen)",
        r"^\W*size of (?!.{0,20}(?:metasta|invasi))",
    ),
}
# What follows an immunostain and still speaks of it.
RESULT = _any(r"positiv|negativ|stain|highlight|färb|\bscore \d\+|\d\+\)|preserved|\bloss\b|intact")
FEATURES = _any(
    r"inva[sd]|infiltr|differen[tz]i|\bgrade?\b|gradig|gleason|nottingham|pattern|mito[st]|nucle",
    r"\bkern|\bcells?\b|zell|gland|drüse|epithel|strom|ne[ck]ro[st]|inflamm|entzünd|atyp|fibros",
    r"ulcer|ulzer|extension|involv|thickness|breslow|clark|architect|calcifi|muco|muko|schleimhaut",
    r"lympho[cz]yt|regression|budding|deposit|tubules|cribri|papill|\bPIN\b|atroph",
    r"capsul|kapsel|vascular|gefäß|neural|spread|fo[ck](?:al|us|i)\b|satellit|depth|\bgrowth|wachstum",
    r"penetrat|perforat|extend|confined|pleura|seros|muscul|muscle|adipose|derm(?:is|al)\b|\bnests",
    r"lepidic|keratiniz|spindle|pleomorph|cytoplasm|pigment|elastosis|desmoplas|treatment effect",
    r"micros[ck]op\w+ (?:size|measure|ext)",
)
DIAGNOSES = _any(
    r"[ck]ar[cz]inom|[a-z]{3}om(?:as?|e)?\b|plasi|itis\b|osis\b|tumou?r|maligna|benign|metasta",
    r"lymph ?(?:node|knoten)|\bnodes\b|polyp|n[aä]?e?v(?:us|i)\b|histolog|carcinoid|\b[DL]CIS\b",
    r"cancer|neoplas|lesion|disease|unremarkable|abnormalit|\bchanges?\b|in.situ|\bimplants|\bcyst",
    r"acinar|\bsolid|mucin|squam|granul|hemorrhag|emphysem|nodul|lobul|number (?:examined|pos)",
)
# Plainly of the H&E, even right after a test.
MORPHOLOGY = _any(
    r"(?-i:H ?& ?E|\bHE\b)|morpholog|histologi|sections? (?:\w+ ){0,4}(?:show|reveal|demonstr)",
    r"^[^:]{0,40}(?:invasion|grade|necrosis|mito\w+|thickness|ulceration|nodes?)[^:]{0,20}:",
)
