# Its measured nodes open every report, whatever the organ. No pathologist has reviewed this file.
organ: Other or not stated | Sonstiges oder nicht angegeben
start: [stain, tissue, fragments, composition, cellularity, quality, procedure, description, diagnosis]
not_assessable:
  - "Final margins, stage and nodal status: they need the whole specimen. | Endgültige Resektionsränder, Stadium und Nodalstatus: Sie erfordern das gesamte Präparat."
  - "Immunostain and molecular results: they need their own tests. | Immunhistochemische und molekulare Befunde: Sie erfordern eigene Untersuchungen."
nodes:
  stain:
    ask: Which stain is it? | Welche Färbung liegt vor?
    label: Stain | Färbung
    measure: stain
  tissue:
    ask: How much tissue is there? | Wie viel Gewebe liegt vor?
    label: Tissue | Gewebe
    measure: area
  fragments:
    ask: How long are the fragments? | Wie lang sind die Fragmente?
    label: Greatest extent of the fragments | Größte Ausdehnung der Fragmente
    measure: lengths
  composition:
    ask: Which tissue types are there? | Welche Gewebearten liegen vor?
    label: Tissue types, estimated | Gewebearten, geschätzt
    measure: composition
  cellularity:
    ask: Where is the tissue most cellular? | Wo ist das Gewebe am zellreichsten?
    label: Most cellular part | Zellreichster Anteil
    measure: cellularity
  quality:
    ask: Are there flaws in the section or scan? | Gibt es Mängel an Schnitt oder Scan?
    label: Flaws | Mängel
    measure: flaws
  procedure:
    ask: How was the specimen taken? | Wie wurde das Material gewonnen?
    label: Procedure | Entnahme
    role: specimen
    answers: [biopsy | Biopsie, excision | Exzision, resection | Resektion, curettage | Kürettage]
  description:
    ask: Describe the microscopic features of this slide. | Beschreiben Sie den mikroskopischen Befund.
    label: Morphology | Morphologie
    answers: text
  diagnosis:
    ask: What is the most likely diagnosis? | Wie lautet die wahrscheinlichste Diagnose?
    label: Diagnosis | Diagnose
    role: diagnosis
    answers: text
