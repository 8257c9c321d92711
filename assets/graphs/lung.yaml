# For small biopsies. No pathologist has reviewed this file.
organ: Lung | Lunge
names: [lung, pulmonary, bronchus, bronchial, lunge]
start: [procedure, category, necrosis]
not_assessable:
  - TTF-1, p40, neuroendocrine markers, PD-L1 and driver alterations. | TTF-1, p40, neuroendokrine Marker, PD-L1 und Treiberalterationen.
  - "Tumour size, pleural invasion and in-situ diagnoses: they need a resection. | Tumorgröße, Pleurainfiltration und In-situ-Diagnosen: Sie erfordern ein Resektat."
nodes:
  procedure:
    ask: How was the specimen taken? | Wie wurde das Material gewonnen?
    label: Procedure | Entnahme
    role: specimen
    answers: [bronchial biopsy | Bronchusbiopsie, transbronchial biopsy | transbronchiale Biopsie, core biopsy | Stanzbiopsie, resection | Resektion]
  category:
    ask: What does the lung tissue show? | Was zeigt das Lungengewebe?
    label: Kind of change | Art der Veränderung
    role: diagnosis
    answers:
      no significant abnormality | kein wesentlicher pathologischer Befund:
      inflammatory or fibrotic change | entzündliche oder fibrosierende Veränderung: [inflammation, fungi]
      malignant neoplasm | maligne Neoplasie: [neoplasm, extent]
  inflammation:
    ask: Which inflammatory pattern is it? | Welches Entzündungsmuster liegt vor?
    label: Pattern | Muster
    role: diagnosis
    answers:
      - granulomatous inflammation | granulomatöse Entzündung
      - organising pneumonia | organisierende Pneumonie
      - acute pneumonia | akute Pneumonie
      - chronic inflammation | chronische Entzündung
      - interstitial fibrosis | interstitielle Fibrose
  fungi:
    ask: Are fungi visible on H&E? | Sind in der H&E-Färbung Pilze erkennbar?
    label: Fungi on H&E | Pilze in der H&E-Färbung
  neoplasm:
    ask: Which kind of neoplasm is it? | Welche Art von Neoplasie liegt vor?
    label: Kind of neoplasm | Art der Neoplasie
    role: diagnosis
    answers:
      non-small cell carcinoma | nichtkleinzelliges Karzinom: [non_small]
      small cell carcinoma | kleinzelliges Karzinom:
      carcinoid tumour | Karzinoidtumor:
      suspected metastasis | Verdacht auf Metastase:
  non_small:
    ask: Does the morphology show a type of non-small cell carcinoma? | Lässt die Morphologie einen Typ des nichtkleinzelligen Karzinoms erkennen?
    label: Type of carcinoma | Karzinomtyp
    role: diagnosis
    answers:
      adenocarcinoma | Adenokarzinom: [pattern, mucinous]
      squamous cell carcinoma | Plattenepithelkarzinom: [keratin]
      non-small cell carcinoma, not otherwise specified | nichtkleinzelliges Karzinom ohne nähere Angabe:
  pattern:
    ask: Which growth pattern is commonest? | Welches Wuchsmuster überwiegt?
    label: Commonest pattern | Überwiegendes Wuchsmuster
    answers: [lepidic | lepidisch, acinar | azinär, papillary | papillär, micropapillary | mikropapillär, solid | solide]
  mucinous:
    ask: Are there mucinous features? | Finden sich muzinöse Anteile?
    label: Mucinous features | Muzinöse Anteile
  keratin:
    ask: Is there keratinisation? | Liegt eine Verhornung vor?
    label: Keratinisation | Verhornung
  necrosis:
    ask: Is there necrosis? | Finden sich Nekrosen?
    label: Necrosis | Nekrosen
  extent:
    ask: How much of each fragment is tumour? | Wie viel jedes Fragments ist Tumor?
    label: Tumour extent | Tumorausdehnung
    measure: tumour
