"""What the names of columns mean. Each pattern matches a whole name, without case, accents or punctuation.

Names only ever add to what a column's values show, so a language that is missing here is still handled.
"""

import re
import unicodedata

from phenocast._util.keys import name_key


def plain(text: str) -> str:
    """A name's key without accents."""
    key = name_key(text)
    return key if key.isascii() else _without_marks(key)


def _without_marks(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def _any(words: str) -> str:
    return f"(?:{'|'.join(_without_marks(words).split())})"


def _either_order(first: str, second: str) -> str:
    return f"{first}{_OF}{second}|{second}{_OF}{first}"


_OF = _any("s of de del do da du di der des dela d") + "?"
_ID = _any(
    "id identifier nbr no nr num number code key n nro numero nummer numer cislo codigo codice kennung "
    "identifiant identificador номер код 号 编号 番号 번호"
)
_PERSON = _any(
    "subject subj patient participant person individual donor volunteer patienten paciente paziente "
    "pacjenta? pacient potilas proband(en)? teilnehmer deelnemer sujet sujeto soggetto participante "
    "partecipante пациента? 患者 病人 受试者 환자"
)
_SPECIMEN = _any("proben? muestra amostra echantillon campione probk[ai] образ(ец|ца) 样本 样品 検体")
_NUMBERED_BY = _any(
    "nhs chi hosp hospital medicare medicaid insurance socialsecurity nationalinsurance passport chart "
    "medicalrecord healthcard versicherten dossier historia(clinica)? prontuario 住院 病历 病案 门诊 カルテ"
)

SUBJECT = re.compile(
    f"(host|study|unique)?{_PERSON}({_OF}{_ID}|name)?|{_ID}{_OF}{_PERSON}"
    f"|(pat|pt|child|infant|member|host|mouse|animal)id|usubjid|patientkey|pid|eid|mrn|medicalrecordnumber"
)
SAMPLE = re.compile(
    f"x?sample({_ID}|name|s)?|specimen{_ID}?|externalid|run(accession|id)?|id|rowname?s?"
    f"|(row|record|case|encounter|visit|admission|hadm|stay|icustay)id|(row|record|case|encounter|serial){_ID}"
    f"|{_SPECIMEN}({_ID}|name)?|{_ID}{_OF}{_SPECIMEN}"
)
# A number that an institution or a state gives to a person.
PERSONAL_NUMBER = re.compile(
    f"{_either_order(_NUMBERED_BY, _ID)}|"
    + _any(
        "nhs ssn nino ipp nir nhc dni nie nif cpf cpr bsn pesel hetu curp rut aadhaar personnummer "
        "codicefiscale rodnecislo fallnummer fallnr снилс 身份证号?"
    )
    + f"{_ID}?"
)
_NAME = _any(
    "(sur|fore|first|last|given|family|maiden|middle|full|nick|christian|f|l)?names? initials "
    "(vor|nach|familien|geburts|zu)name (pre)?noms? nomdefamille nombres?(completo)? "
    "(primer|segundo)?apellidos? (cog|sobre)?nome(completo)? (voor|achter)?naam (for|efter|etter)?na[mv]n "
    "(etu|suku)?nimi imie nazwisko jmeno prijmeni (kereszt|vezetek)?nev soyadi? adi?soyadi? "
    "имя фамилия отчество фио 姓名? 氏名 名前 名字 성명 이름 επωνυμο ονομα الاسم اسم"
)
_CARER = _any(
    "doctor dr gp physician consultant surgeon clinician nurse mother father nextofkin arzt medecin"
)
NAME = re.compile(f"({_PERSON}|pt|pat|{_CARER})?{_OF}{_NAME}(y|et|und|and|e)?{_NAME}?({_OF}{_PERSON})?")
CONTACT = re.compile(
    f"({_PERSON}|home|work|contact)?"
    + _any(
        "e?mail(address)? courriel correo(electronico)? (tele|cell|mobile)?phone tel telefono? telefone "
        "telefoon mobile handy fax (street|postal)?address(line)? street adresse? anschrift strasse "
        "direccion domicilio indirizzo endereco post(al)?code zip(code)? plz postleitzahl codepostal "
        "codigopostal cep телефон адрес 电话 地址 邮箱 電話 住所"
    )
    + rf"{_ID}?\d?"
)
BIRTH_DATE = re.compile(
    f"({_PERSON}|pt|pat)?(dob|ddn|born|nee?le|geb(dat|datum|oren)?|fnac|fechanac|dtnasc|brthdtc)|"
    + "(?!.*(weight|wt|year|jahr|annee|ano|anno|jaar|place|ort|lieu|order|mode|country|age)).*"
    + _any(
        "birth geburts naissance nacimiento nascita nascimento geboorte fodsels fødsels fodelse syntyma "
        "urodzenia narozeni szuletesi dogum рождения 出生 生日 生年月日 생년월일 γεννησησ ميلاد"
    )
    + ".*"
)
AGE = re.compile(
    _any("age alter edad eta idade leeftijd alder wiek vek yas возраст 年龄 年齢 나이") + "(years?|yrs?)?"
)
SEX = re.compile(_any("sex gender geschlecht sexe sexo sesso geslacht kon køn plec пол 性别 性別 성별"))
# Whole numbers that are amounts, however evenly they are spread. This matches any part of a name.
AMOUNT = re.compile(
    ".*"
    + _any(
        "reads depth count(?!r|y) total cost charge income salary price load copies platelet plt thromb "
        "plaq piastr leu[ck]o erythro wbc rbc cells steps days seconds duration kosten einkommen ingreso"
    )
    + ".*"
)
ROW_LABEL = re.compile(r"(column|unnamed)\d+|index|level0|dim[01]")
FEATURE = re.compile(
    "x?(feature|otu|asv|zotu|taxon|taxa|clade|observation|gene)s?(id|name)?|name|species|genus"
    "|consensustaxonomy|classification|pathway.*|genefamily.*"
)
LINEAGE = re.compile("(consensus)?(taxonomy|lineage)|taxon|taxa|classification|cladename")
FEATURE_DETAIL = re.compile("(ncbi|clade)?tax(onomy|on)?ids?|confidence|(rep)?sequence|numotus|taxlevel")
_STUDY = _any(
    "study studies cohort (bio)?project dataset trial studien? kohorten? etude cohorte estudio estudo "
    "studio coorte projekt projet proyecto исследование когорта 研究 队列"
)
_CENTRE = _any(
    "site cent(er|re|ro) hospital clinic institution facility zentrum klinik(um)? krankenhaus standort "
    "hopital ospedale ziekenhuis centrum osrodek центр больница 中心 医院 施設 病院"
)
_LABEL = f"(?:{_ID}|name|accession|label|nom|nombre|nome)"
STUDY = re.compile(f"(source|original)?{_STUDY}({_OF}{_LABEL})?|{_LABEL}{_OF}{_STUDY}")
BATCH = re.compile(
    f"{STUDY.pattern}|({_STUDY}|recruit(ing|ment)|enroll?(ing|ment)|clinical|medical|hospital)?"
    f"{_OF}{_CENTRE}({_OF}{_LABEL})?|{_LABEL}{_OF}{_CENTRE}"
)
FOLD = re.compile(r"(cv|k)?fold\d*|split\d*")
ROW_TOTAL = re.compile("(grand|row)?totals?|sum|totalreads")
ABOUT_PEOPLE = re.compile("age(years)?|sex|gender|bmi|weight|height")
OUTCOME = re.compile("label|outcome|target|class|diagnosis|disease|status")


def means(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.fullmatch(plain(name)) is not None


def ends_in_id(name: str) -> bool:
    """True of "provider_id" and "wardID", but not of "uric_acid" or "opioid"."""
    return re.search(r"[\W_](id|ID|Id|nbr|NBR)$|[a-z](ID|Id)$", name) is not None


def ends_in_number(name: str) -> bool:
    """True of "Hosp No", "Fall-Nr." and "StudyNumber", but not of "number of visits" or "amino"."""
    return re.search(r"(?i:[\W_](no|nr|num|number)\.?|nummer|#)$|[a-z](No|Nr|Number)$", name) is not None
