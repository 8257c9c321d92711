language: English
decimal: "."
thousands: ","
heading: "DRAFT: for review by a pathologist. For research and teaching, not for diagnosis."
specimen: Specimen
description: Microscopic description
conclusion: Conclusion
not_assessable: Not assessable
provenance: Source and method
figures: Figures
accession: Accession (as given)
note: Clinical note (as given)
as_given: as given
slides: Slides
organ: Organ
organ_question: What is the organ?
waiting: "[To be answered by the pathologist]"
left_out: "{slide} was not analysed: {reason}"
measured: "[measured]"
unconfirmed: "[unconfirmed]"
recheck: "[recheck: edited before an answer changed]"
legend: Lines marked [measured] or [unconfirmed] are machine text. Other findings were answered, confirmed or written by the user.
still_unconfirmed: Answers from a model that the user has not confirmed
uncalibrated: Scores from a model are uncalibrated. The released models were trained on cancer slides, and may call benign tissue malignant.
source: "{slide}: SHA-256 {sha256}; {settings}."
present: present
not seen: not seen
indeterminate: indeterminate
inadequate: inadequate
other: other
needs immunostains or levels: needs immunostains or levels
at least: at least
fits_he: the colours fit H&E
not_he: the colours do not look like H&E
area: "{area} mm² in {count} fragments"
area_of_one: "{area} mm² in one fragment"
more_lengths: "{lengths} mm, and {count} smaller"
blur: soft focus in {share} of the tissue
folds: possible folds, {area} mm²
marks: "{area} mm² left out as pen, dirt or edges"
no_flaws: blur, folds and pen not detected
core: "{length} of {whole} mm ({share} of the area) in the {place} fragment"
outlined: "{cores}; from outlines on one section"
no_pixels: a feature file has no pixels
only_specks: only specks of tissue were found
needs_he: it needs an H&E scan of at least 5x
needs_map: this model has no tissue map
tissues:
  epithelium: epithelium
  stroma: stroma
  fat: fat
  lymphoid: lymphoid tissue
  blood: blood
  mucin: mucin
  necrosis: necrosis
  other: other tissue
  unrecognised: unrecognised
places:
  central: central
  upper: upper
  lower: lower
  left: left
  right: right
  upper left: upper left
  upper right: upper right
  lower left: lower left
  lower right: lower right
