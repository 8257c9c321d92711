# No pathologist has reviewed this file.
organ: Breast | Mamma
names: [breast, mammary, nipple, mamma, brust]
start: [procedure, category, calcifications]
not_assessable:
  - Hormone receptors, HER2, Ki-67, E-cadherin and myoepithelial markers. | Hormonrezeptoren, HER2, Ki-67, E-Cadherin und Myoepithelmarker.
  - The size of the whole tumour. | Die Größe des gesamten Tumors.
nodes:
  procedure:
    ask: How was the specimen taken? | Wie wurde das Material gewonnen?
    label: Procedure | Entnahme
    role: specimen
    answers: [core biopsy | Stanzbiopsie, vacuum biopsy | Vakuumbiopsie, excision | Exzision, mastectomy | Mastektomie]
  category:
    ask: What is the most serious change in the breast tissue? | Was ist die schwerwiegendste Veränderung im Mammagewebe?
    label: Kind of change | Art der Veränderung
    role: diagnosis
    answers:
      no significant abnormality | kein wesentlicher pathologischer Befund:
      benign change | gutartige Veränderung: [benign]
      lesion of uncertain malignant potential | Läsion mit unsicherem biologischem Potenzial: [uncertain]
      ductal carcinoma in situ | duktales Carcinoma in situ: [dcis_grade, dcis_pattern, dcis_necrosis]
      invasive carcinoma | invasives Karzinom: [carcinoma, tubules, nuclei, mitoses, nottingham, with_dcis, vessels, extent]
  benign:
    ask: Which benign change is it? | Welche gutartige Veränderung liegt vor?
    label: Benign change | Gutartige Veränderung
    role: diagnosis
    answers:
      - fibroadenoma | Fibroadenom
      - fibrocystic change | fibrozystische Mastopathie
      - usual ductal hyperplasia | gewöhnliche duktale Hyperplasie
      - sclerosing adenosis | sklerosierende Adenose
      - fat necrosis | Fettgewebsnekrose
      - mastitis | Mastitis
  uncertain:
    ask: Which lesion of uncertain potential is it? | Welche Läsion mit unsicherem Potenzial liegt vor?
    label: Lesion | Läsion
    role: diagnosis
    answers:
      - atypical ductal hyperplasia | atypische duktale Hyperplasie
      - flat epithelial atypia | flache epitheliale Atypie
      - classic lobular neoplasia | klassische lobuläre Neoplasie
      - papillary lesion | papilläre Läsion
      - radial scar | radiäre Narbe
      - cellular fibroepithelial lesion | zellreiche fibroepitheliale Läsion
  carcinoma:
    ask: Which type of invasive carcinoma is it? | Welcher Typ eines invasiven Karzinoms liegt vor?
    label: Type of carcinoma | Karzinomtyp
    role: diagnosis
    answers:
      - invasive carcinoma of no special type | invasives Karzinom ohne speziellen Typ
      - invasive lobular carcinoma | invasives lobuläres Karzinom
      - mucinous carcinoma | muzinöses Karzinom
      - invasive micropapillary carcinoma | invasives mikropapilläres Karzinom
      - metaplastic carcinoma | metaplastisches Karzinom
  tubules:
    ask: What is the score for tubule formation? | Welchen Punktwert hat die Tubulusbildung?
    label: Tubule score | Punktwert Tubulusbildung
    answers: [1, 2, 3]
  nuclei:
    ask: What is the score for nuclear pleomorphism? | Welchen Punktwert hat die Kernpleomorphie?
    label: Nuclear score | Punktwert Kernpleomorphie
    answers: [1, 2, 3]
  mitoses:
    ask: What is the score for the mitotic count? | Welchen Punktwert hat die Mitosezahl?
    label: Mitotic score | Punktwert Mitosen
    answers: [1, 2, 3]
  nottingham:
    ask: What is the Nottingham grade? | Wie lautet der Nottingham-Grad?
    label: Nottingham grade | Nottingham-Grad
    role: conclusion
    compute: nottingham_grade
    from: [tubules, nuclei, mitoses]
  with_dcis:
    ask: Is there ductal carcinoma in situ as well? | Liegt zusätzlich ein duktales Carcinoma in situ vor?
    label: Accompanying ductal carcinoma in situ | Begleitendes duktales Carcinoma in situ
    role: conclusion
    if_present: [dcis_grade, dcis_pattern, dcis_necrosis]
  dcis_grade:
    ask: What is the nuclear grade of the in-situ carcinoma? | Welchen Kerngrad hat das In-situ-Karzinom?
    label: Nuclear grade, in situ | Kerngrad, in situ
    role: conclusion
    answers: [low | niedrig, intermediate | intermediär, high | hoch]
  dcis_pattern:
    ask: What is the main pattern of the in-situ carcinoma? | Welches Wuchsmuster überwiegt im In-situ-Karzinom?
    label: Pattern, in situ | Wuchsmuster, in situ
    answers: [solid | solide, cribriform | kribriform, micropapillary | mikropapillär, papillary | papillär]
  dcis_necrosis:
    ask: Is there comedo necrosis? | Finden sich Komedonekrosen?
    label: Comedo necrosis | Komedonekrosen
  vessels:
    ask: Is there lymphovascular invasion? | Liegt eine Lymph- oder Blutgefäßinvasion vor?
    label: Lymphovascular invasion | Lymph- oder Blutgefäßinvasion
  extent:
    ask: How much of each core is invasive carcinoma? | Wie viel jeder Stanze ist invasives Karzinom?
    label: Tumour extent | Tumorausdehnung
    measure: tumour
  calcifications:
    ask: Are there microcalcifications? | Findet sich Mikrokalk?
    label: Microcalcifications | Mikrokalk
