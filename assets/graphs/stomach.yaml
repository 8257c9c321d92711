# No pathologist has reviewed this file.
organ: Stomach | Magen
names: [stomach, gastric, antrum, magen]
start: [procedure, category, metaplasia, ulcer, helicobacter]
not_assessable:
  - HER2, PD-L1, mismatch-repair proteins, Epstein-Barr virus and lymphoma markers. | HER2, PD-L1, Mismatch-Reparaturproteine, Epstein-Barr-Virus und Lymphommarker.
nodes:
  procedure:
    ask: How was the specimen taken? | Wie wurde das Material gewonnen?
    label: Procedure | Entnahme
    role: specimen
    answers: [biopsy | Biopsie, polypectomy | Polypektomie, endoscopic resection | endoskopische Resektion, gastrectomy | Gastrektomie]
  category:
    ask: What is the most serious change in the gastric tissue? | Was ist die schwerwiegendste Veränderung im Magengewebe?
    label: Kind of change | Art der Veränderung
    role: diagnosis
    answers:
      no neoplasia or significant inflammation | keine Neoplasie oder wesentliche Entzündung:
      gastritis or gastropathy | Gastritis oder Gastropathie: [gastritis, atrophy]
      non-dysplastic polyp | Polyp ohne Dysplasie: [polyp]
      adenoma or flat dysplasia | Adenom oder flache Dysplasie: [dysplasia]
      adenocarcinoma | Adenokarzinom: [carcinoma, vessels, extent]
      suspected lymphoma | Verdacht auf Lymphom:
      neuroendocrine neoplasm | neuroendokrine Neoplasie: [vessels, extent]
  gastritis:
    ask: Which pattern of gastritis is it? | Welches Gastritismuster liegt vor?
    label: Pattern | Muster
    role: diagnosis
    answers:
      - chronic active gastritis | chronisch-aktive Gastritis
      - chronic inactive gastritis | chronisch-inaktive Gastritis
      - lymphocytic gastritis | lymphozytäre Gastritis
      - reactive gastropathy | reaktive Gastropathie
  atrophy:
    ask: Are the glands atrophic? | Liegt eine Drüsenatrophie vor?
    label: Glandular atrophy | Drüsenatrophie
  polyp:
    ask: Which kind of polyp is it? | Um welche Art von Polyp handelt es sich?
    label: Kind of polyp | Polypenart
    role: diagnosis
    answers: [fundic gland polyp | Drüsenkörperzyste, hyperplastic polyp | hyperplastischer Polyp]
  dysplasia:
    ask: What is the grade of dysplasia? | Welchen Grad hat die Dysplasie?
    label: Dysplasia | Dysplasie
    role: conclusion
    answers: [low grade | niedriggradig, high grade | hochgradig]
  carcinoma:
    ask: Which type of adenocarcinoma is it? | Welcher Typ des Adenokarzinoms liegt vor?
    label: Type of carcinoma | Karzinomtyp
    role: diagnosis
    answers:
      tubular adenocarcinoma | tubuläres Adenokarzinom: [grade]
      papillary adenocarcinoma | papilläres Adenokarzinom: [grade]
      poorly cohesive carcinoma | gering kohäsives Karzinom: [signet]
      mucinous adenocarcinoma | muzinöses Adenokarzinom:
      mixed adenocarcinoma | gemischtes Adenokarzinom: [signet]
  grade:
    ask: How well is the carcinoma differentiated? | Wie gut ist das Karzinom differenziert?
    label: Differentiation | Differenzierung
    role: conclusion
    answers: [well | gut, moderate | mäßig, poor | gering]
  signet:
    ask: Are there signet-ring cells? | Finden sich Siegelringzellen?
    label: Signet-ring cells | Siegelringzellen
  vessels:
    ask: Is there lymphovascular invasion? | Liegt eine Lymph- oder Blutgefäßinvasion vor?
    label: Lymphovascular invasion | Lymph- oder Blutgefäßinvasion
  extent:
    ask: How much of each fragment is tumour? | Wie viel jedes Fragments ist Tumor?
    label: Tumour extent | Tumorausdehnung
    measure: tumour
  metaplasia:
    ask: Is there intestinal metaplasia? | Liegt eine intestinale Metaplasie vor?
    label: Intestinal metaplasia | Intestinale Metaplasie
  ulcer:
    ask: Is there erosion or ulceration? | Liegt eine Erosion oder Ulzeration vor?
    label: Erosion or ulceration | Erosion oder Ulzeration
  helicobacter:
    ask: Is Helicobacter visible on H&E? | Ist Helicobacter in der H&E-Färbung erkennbar?
    label: Helicobacter on H&E | Helicobacter in der H&E-Färbung
    by: user
