# No pathologist has reviewed this file.
organ: Uterine cervix | Cervix uteri
names: [cervix, uterine cervix, cervix uteri, zervix, portio, gebärmutterhals]
start: [procedure, category, transformation_zone]
not_assessable:
  - p16, Ki-67 and HPV status. | p16, Ki-67 und HPV-Status.
nodes:
  procedure:
    ask: How was the specimen taken? | Wie wurde das Material gewonnen?
    label: Procedure | Entnahme
    role: specimen
    answers: [biopsy | Biopsie, curettage | Kürettage, loop or cone excision | Konisation]
  category:
    ask: What is the most serious change in the cervical tissue? | Was ist die schwerwiegendste Veränderung im Zervixgewebe?
    label: Kind of change | Art der Veränderung
    role: diagnosis
    answers:
      no significant abnormality | kein wesentlicher pathologischer Befund:
      benign change | gutartige Veränderung: [benign]
      squamous intraepithelial lesion | plattenepitheliale intraepitheliale Läsion: [lesion]
      adenocarcinoma in situ | Adenocarcinoma in situ:
      invasive carcinoma | invasives Karzinom: [carcinoma, vessels, extent]
  benign:
    ask: Which benign change is it? | Welche gutartige Veränderung liegt vor?
    label: Benign change | Gutartige Veränderung
    role: diagnosis
    answers: [cervicitis | Zervizitis, squamous metaplasia | Plattenepithelmetaplasie, endocervical polyp | Zervixpolyp]
  lesion:
    ask: What is the grade of the intraepithelial lesion? | Welchen Grad hat die intraepitheliale Läsion?
    label: Grade of the lesion | Grad der Läsion
    role: diagnosis
    answers:
      low-grade squamous intraepithelial lesion (CIN 1) | niedriggradige plattenepitheliale intraepitheliale Läsion (CIN 1):
      high-grade squamous intraepithelial lesion (CIN 2) | hochgradige plattenepitheliale intraepitheliale Läsion (CIN 2): [glands]
      high-grade squamous intraepithelial lesion (CIN 3) | hochgradige plattenepitheliale intraepitheliale Läsion (CIN 3): [glands]
  glands:
    ask: Does the lesion extend into glands? | Reicht die Läsion in Zervixdrüsen hinein?
    label: Extension into glands | Drüsenbeteiligung
  carcinoma:
    ask: Which type of carcinoma is it? | Welcher Karzinomtyp liegt vor?
    label: Type of carcinoma | Karzinomtyp
    role: diagnosis
    answers:
      squamous cell carcinoma | Plattenepithelkarzinom: [keratin]
      adenocarcinoma | Adenokarzinom:
      adenosquamous carcinoma | adenosquamöses Karzinom:
      small cell carcinoma | kleinzelliges Karzinom:
  keratin:
    ask: Is there keratinisation? | Liegt eine Verhornung vor?
    label: Keratinisation | Verhornung
  vessels:
    ask: Is there lymphovascular invasion? | Liegt eine Lymph- oder Blutgefäßinvasion vor?
    label: Lymphovascular invasion | Lymph- oder Blutgefäßinvasion
  extent:
    ask: How much of each fragment is tumour? | Wie viel jedes Fragments ist Tumor?
    label: Tumour extent | Tumorausdehnung
    measure: tumour
  transformation_zone:
    ask: Does the specimen hold the transformation zone? | Ist die Transformationszone miterfasst?
    label: Transformation zone | Transformationszone
