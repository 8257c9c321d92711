# No pathologist has reviewed this file.
organ: Colon and rectum | Kolon und Rektum
names: [colon, colonic, rectum, rectal, colorectal, colorectum, large bowel, large intestine, caecum, cecum, sigmoid, kolon, rektum, dickdarm, sigma, zökum]
start: [procedure, category]
not_assessable:
  - Mismatch-repair proteins, microsatellite status, RAS, BRAF and HER2. | Mismatch-Reparaturproteine, Mikrosatellitenstatus, RAS, BRAF und HER2.
nodes:
  procedure:
    ask: How was the specimen taken? | Wie wurde das Material gewonnen?
    label: Procedure | Entnahme
    role: specimen
    answers: [biopsy | Biopsie, polypectomy | Polypektomie, mucosal resection | Mukosaresektion, resection | Resektion]
  category:
    ask: What does the colorectal tissue show? | Was zeigt das kolorektale Gewebe?
    label: Kind of change | Art der Veränderung
    role: diagnosis
    answers:
      no significant abnormality | kein wesentlicher pathologischer Befund:
      colitis | Kolitis: [colitis, activity, distortion, granulomas, colitis_dysplasia]
      non-invasive polyp | nichtinvasiver Polyp: [polyp]
      invasive carcinoma | invasives Karzinom: [carcinoma, depth, vessels, budding, extent]
      neuroendocrine neoplasm | neuroendokrine Neoplasie: [vessels, extent]
  colitis:
    ask: Which pattern of colitis is it? | Welches Kolitismuster liegt vor?
    label: Pattern of colitis | Kolitismuster
    role: diagnosis
    answers:
      - acute colitis | akute Kolitis
      - chronic colitis | chronische Kolitis
      - ischaemic colitis | ischämische Kolitis
      - lymphocytic colitis | lymphozytäre Kolitis
      - collagenous colitis | kollagene Kolitis
  activity:
    ask: Are there neutrophils in the crypts? | Finden sich Neutrophile in den Krypten?
    label: Cryptitis or crypt abscesses | Kryptitis oder Kryptenabszesse
  distortion:
    ask: Are the crypts distorted? | Ist die Kryptenarchitektur gestört?
    label: Crypt distortion | Störung der Kryptenarchitektur
  granulomas:
    ask: Are there granulomas? | Finden sich Granulome?
    label: Granulomas | Granulome
  colitis_dysplasia:
    ask: Is there dysplasia in the inflamed mucosa? | Zeigt die entzündete Schleimhaut eine Dysplasie?
    label: Dysplasia | Dysplasie
    role: conclusion
    answers: [not seen | nicht nachweisbar, low grade | niedriggradig, high grade | hochgradig]
  polyp:
    ask: Which kind of polyp is it? | Um welche Art von Polyp handelt es sich?
    label: Kind of polyp | Polypenart
    role: diagnosis
    answers:
      conventional adenoma | konventionelles Adenom: [adenoma, dysplasia]
      hyperplastic polyp | hyperplastischer Polyp:
      sessile serrated lesion | sessile serratierte Läsion: [serrated_dysplasia]
      traditional serrated adenoma | traditionelles serratiertes Adenom: [dysplasia]
      inflammatory polyp | entzündlicher Polyp:
      hamartomatous polyp | hamartomatöser Polyp:
  adenoma:
    ask: What is the adenoma's architecture? | Welche Architektur hat das Adenom?
    label: Architecture | Architektur
    role: diagnosis
    answers:
      - tubular adenoma | tubuläres Adenom
      - tubulovillous adenoma | tubulovillöses Adenom
      - villous adenoma | villöses Adenom
  dysplasia:
    ask: What is the grade of dysplasia? | Welchen Grad hat die Dysplasie?
    label: Dysplasia | Dysplasie
    role: conclusion
    answers: [low grade | niedriggradig, high grade | hochgradig]
  serrated_dysplasia:
    ask: Is there dysplasia in the serrated lesion? | Zeigt die serratierte Läsion eine Dysplasie?
    label: Dysplasia | Dysplasie
    role: conclusion
  carcinoma:
    ask: Which type of carcinoma is it? | Welcher Karzinomtyp liegt vor?
    label: Type of carcinoma | Karzinomtyp
    role: diagnosis
    answers:
      adenocarcinoma | Adenokarzinom: [grade]
      mucinous adenocarcinoma | muzinöses Adenokarzinom: [grade]
      signet-ring cell carcinoma | Siegelringzellkarzinom:
      squamous cell carcinoma | Plattenepithelkarzinom:
  grade:
    ask: What is the carcinoma's grade? | Welchen Grad hat das Karzinom?
    label: Grade | Grad
    role: conclusion
    answers: [low grade | niedriggradig, high grade | hochgradig]
  depth:
    ask: What is the deepest layer invaded in this section? | Welche tiefste Wandschicht ist in diesem Schnitt infiltriert?
    label: Deepest invasion seen | Tiefste erfasste Infiltration
    by: user
    answers: [submucosa | Submukosa, muscularis propria | Muscularis propria, beyond the muscularis propria | jenseits der Muscularis propria]
  vessels:
    ask: Is there lymphovascular invasion? | Liegt eine Lymph- oder Blutgefäßinvasion vor?
    label: Lymphovascular invasion | Lymph- oder Blutgefäßinvasion
  budding:
    ask: How much tumour budding is there? | Wie ausgeprägt ist das Tumor-Budding?
    label: Tumour budding | Tumor-Budding
    by: user
    answers: [low | gering, intermediate | mittel, high | hoch]
  extent:
    ask: How much of each fragment is tumour? | Wie viel jedes Fragments ist Tumor?
    label: Tumour extent | Tumorausdehnung
    measure: tumour
