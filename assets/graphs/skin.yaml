# For melanocytic lesions. No pathologist has reviewed this file.
organ: Skin | Haut
names: [skin, cutaneous, melanocytic skin, haut]
start: [procedure, category]
not_assessable:
  - SOX10, Melan-A, PRAME, p16, BAP1, BRAF and NRAS. | SOX10, Melan-A, PRAME, p16, BAP1, BRAF und NRAS.
nodes:
  procedure:
    ask: How was the specimen taken? | Wie wurde das Material gewonnen?
    label: Procedure | Entnahme
    role: specimen
    answers: [shave biopsy | Shave-Biopsie, punch biopsy | Stanzbiopsie, excision | Exzision]
  category:
    ask: What kind of melanocytic lesion is it? | Welche Art von melanozytärer Läsion liegt vor?
    label: Kind of lesion | Art der Läsion
    role: diagnosis
    answers:
      no melanocytic lesion | keine melanozytäre Läsion: [non_melanocytic]
      melanocytic naevus | melanozytärer Nävus: [naevus, edges]
      atypical melanocytic proliferation | atypische melanozytäre Proliferation: [edges]
      melanoma in situ | Melanoma in situ: [with_naevus, edges]
      invasive melanoma | invasives Melanom: [melanoma, thickness, transected, ulceration, category_t, mitoses, vessels, nerves, satellites, regression, with_naevus, edges]
  non_melanocytic:
    ask: What does the skin show instead? | Was zeigt die Haut stattdessen?
    label: Diagnosis | Diagnose
    role: conclusion
    answers: text
  naevus:
    ask: Which kind of naevus is it? | Welche Art von Nävus liegt vor?
    label: Kind of naevus | Nävusart
    role: diagnosis
    answers:
      - junctional naevus | junktionaler Nävus
      - compound naevus | Compound-Nävus
      - dermal naevus | dermaler Nävus
      - dysplastic naevus | dysplastischer Nävus
      - blue naevus | blauer Nävus
      - Spitz naevus | Spitz-Nävus
  melanoma:
    ask: Which type of melanoma is it? | Welcher Melanomtyp liegt vor?
    label: Type of melanoma | Melanomtyp
    role: diagnosis
    answers:
      - superficial spreading melanoma | superfiziell spreitendes Melanom
      - nodular melanoma | noduläres Melanom
      - lentigo maligna melanoma | Lentigo-maligna-Melanom
      - acral melanoma | akrales Melanom
      - desmoplastic melanoma | desmoplastisches Melanom
  thickness:
    ask: What is the Breslow thickness, in mm? | Wie groß ist die Tumordicke nach Breslow in mm?
    label: Breslow thickness, mm | Tumordicke nach Breslow, mm
    role: conclusion
    answers: number
  transected:
    ask: Does the melanoma reach the deep edge? | Erreicht das Melanom den tiefen Schnittrand?
    label: Tumour at the deep edge | Tumor am tiefen Schnittrand
    role: conclusion
    by: user
  ulceration:
    ask: Is the melanoma ulcerated? | Ist das Melanom ulzeriert?
    label: Ulceration | Ulzeration
    role: conclusion
  category_t:
    ask: What is the pT category of this section? | Wie lautet die pT-Kategorie dieses Schnitts?
    label: pT in this section (AJCC 8) | pT in diesem Schnitt (AJCC 8)
    role: conclusion
    compute: melanoma_t
    from: [thickness, ulceration, transected]
  mitoses:
    ask: How many dermal mitoses are there per mm²? | Wie viele dermale Mitosen finden sich pro mm²?
    label: Mitoses per mm² | Mitosen pro mm²
    answers: number
  vessels:
    ask: Is there lymphovascular invasion? | Liegt eine Lymph- oder Blutgefäßinvasion vor?
    label: Lymphovascular invasion | Lymph- oder Blutgefäßinvasion
  nerves:
    ask: Is there neurotropism? | Liegt ein Neurotropismus vor?
    label: Neurotropism | Neurotropismus
  satellites:
    ask: Are there microsatellites? | Finden sich Mikrosatelliten?
    label: Microsatellites | Mikrosatelliten
  regression:
    ask: Is there regression? | Finden sich Regressionszeichen?
    label: Regression | Regression
  with_naevus:
    ask: Is there an associated naevus? | Liegt ein assoziierter Nävus vor?
    label: Associated naevus | Assoziierter Nävus
  edges:
    ask: Does the lesion reach a side edge of this section? | Erreicht die Läsion einen seitlichen Rand dieses Schnitts?
    label: Lesion at a side edge of this section | Läsion am seitlichen Rand dieses Schnitts
    role: conclusion
    by: user
