"""The words in which measurements can be asked for, and the subjects that they cannot settle."""

import re

_WORDS = {
    "tissue": "tissue tissues specimen sample section biopsy material",
    "slide": "slide slides image scan scanned picture wsi file case selection outline view",
    "fragment": "fragment fragments fragmented piece pieces core cores chunk chunks bit bits "
    "biopsies sections islands",
    "count": "many count counts counted number single multiple several",
    "size": "big large small size sizes measure measures measured measurement measurements "
    "dimension dimensions extent bigger larger smaller",
    "area": "area areas surface amount much quantity square squared sq mm² mm2 cm² cm2 cover "
    "covers covered",
    "length": "long length lengths longer diameter",
    "share": "share percent percentage proportion fraction ratio coverage occupy occupies "
    "occupied fill fills filled % portion",
    "rank": "second third fourth fifth sixth two three four five",
    "largest": "largest biggest main greatest maximum max",
    "smallest": "smallest tiniest",
    "longest": "longest",
    "shortest": "shortest",
    "cellular": "cellular cellularity nuclei nuclear cell cells dense density densely crowded "
    "packed concentrated concentration",
    "cellular most": "hotspot hotspots hot hypercellular densest denser",
    "cellular least": "hypocellular paucicellular acellular sparsest",
    "most": "most highest high more peak top rich richest mostly",
    "least": "least lowest low less fewest fewer sparse",
    "prune": "prune prunes pruned pruning drop drops dropped discard discarded remove removed "
    "keep keeps kept retain retained survive survives survived surviving thrown throw skipped "
    "ignored remain remains remaining compression",
    "tile": "tile tiles token tokens patch patches",
    "stage": "stage stages step steps round rounds",
    "each": "each every per",
    "why": "why work works explain mean means meaning decide decides decided choose chooses chosen",
    "prune why": "hilbert orange",
    "encoder": "encoder model map overlay curve router routers colour colours color colors",
    "where": "where which location located locate region regions part parts zone zones field "
    "fields spot spots find point highlight",
    "side": "left right upper lower bottom centre center central middle half side corner",
    "scale": "scale resolution magnification mpp pixel pixels",
    "stain": "stain stained staining h&e hematoxylin haematoxylin eosin",
    "describe": "describe description summary summarise summarize overview see look looks "
    "findings observations caption report about",
    "help": "help capabilities abilities ask questions who",
    "greeting": "hi hello hey morning afternoon evening",
    "thanks": "thanks thank ok okay great bye goodbye",
    "it": "it its they them their those that",
    "": """a about all also altogether am an and any approximate approximately are as at available
    away be been brief briefly by can cm could d did do does end estimate for from get
    give go good got had has have here hold holds how i in individual into is just know let lie
    lies like list ll m many me microns micrometers micrometres millimeter millimeters millimetre
    millimetres mm much my need now of on one ones or our out overall please present quick re
    rough roughly s separate short show shows so some take takes tell than the then there these
    this to total first up us use used ve want was we were what
    whats whole will with would you your after before during entire contain contains consist
    distinct b c e µm um calculate compute state visible make made happen happens happened very
    detected found identified identify exactly should""",
}
# Each known word, with what it stands for. Words that stand for nothing only link the others.
MEANINGS: dict[str, frozenset[str]] = {
    word: frozenset(meaning.split())
    for meaning, words in reversed(_WORDS.items())
    for word in words.split()
}

# Tried in this order.
_BEYOND = {
    "tests": r"immuno|\bihc\b|\bfish\b|molecular|mutat|\bgenes?\b|genetic|marker|receptor|\bmsi\b"
    r"|microsat|mismatch|\b(?:er|pr|her-?2|ki-?67|pd-?l1|egfr|kras|braf|alk|p53|p16|c[dk]\d+)\b",
    "outcome": r"prognos|surviv(?:al|e\b.*patient)|patient.*surviv|treat|therap|surgery|recur"
    r"|outcome|\blive\b|\bdie\b|\bdrugs?\b|manag|follow.up|\bcur(?:e|able)",
    "extent": r"\bgrad(?:e|es|ed|ing)\b|gleason|nottingham|\btnm\b|staging|margins?\b|\bnodes?\b"
    r"|differentiat|\bdepth\b|breslow|mito[st]",
    "diagnosis": r"cancer|carcino|tumou?r|malign|benign|neoplas|diagnos|omas?\b|plasia|plastic"
    r"|atypi|lesion|disease|normal|healthy|inflam|itis\b|metasta|invas|invad|suspici|patholog"
    r"|infect|polyp|worr|wrong|\bsick|crohn|pleomorph|ulcer",
    "composition": r"\bfat|adipo|stroma|epithel|gland|necro|muscle|muc[iou]|blood|vessel|lymph"
    r"|fibro|collagen|crypt|nerve|bone|cartilage|squam|keratin|composition|\btypes?\b|\bkinds?\b"
    r"|\borgan|\bsite\b|colon|lung|breast|prostate|skin|liver|kidney|stomach",
    "patient": r"patient|\bage\b|\bsex\b|gender|\bname\b",
}
BEYOND = {subject: re.compile(pattern, re.IGNORECASE) for subject, pattern in _BEYOND.items()}
