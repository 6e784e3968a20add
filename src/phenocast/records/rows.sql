{#- From one part's event tables to its candidate rows. Only checked integers are filled in.

    A code may be recorded after the encounter that it belongs to, as at discharge. So an event has the `day`
    on which it happened, which outcomes use, and the day from which it is `known`, which predictors use. -#}

{% macro has(column, bits) %}({{ column }} & {{ bits }}) <> 0{% endmacro %}

{% macro episode_starts(column) %}
    SELECT patient, list(day) AS days
    FROM (
        SELECT patient, day, lag(day) OVER (PARTITION BY patient ORDER BY day) AS previous
        FROM (SELECT DISTINCT patient, {{ column }} AS day FROM events)
    )
    WHERE previous IS NULL OR day - previous >= {{ task.episode_gap_days }}
    GROUP BY patient
{% endmacro %}

CREATE TABLE visits AS
SELECT patient, day, bit_or(type) AS types FROM encounters GROUP BY ALL;

-- A code belongs to the encounter that it names, or else to the encounters of its own day.
CREATE TABLE coded AS
SELECT patient, e.day, d.day AS recorded, greatest(d.day, e.day) AS known, e.type AS types, codes
FROM diagnoses d JOIN encounters e USING (patient, encounter)
UNION ALL
SELECT patient, day, day, day, coalesce(types, 0), codes
FROM (
    FROM diagnoses d ANTI JOIN (FROM encounters WHERE encounter IS NOT NULL) e
    ON d.patient = e.patient AND d.encounter = e.encounter AND e.day <= d.day
) LEFT JOIN visits USING (patient, day);

CREATE TABLE events AS
{% for event in task.events %}
    {% if event.kind == "encounter" and event.codes %}
        SELECT patient, day, min(known) AS known FROM coded
        WHERE {{ has("types", type_bits(event.types)) }} AND {{ has("codes", task.code_bits(event.codes)) }}
        GROUP BY ALL
    {% elif event.kind == "encounter" %}
        SELECT patient, day, day AS known FROM visits WHERE {{ has("types", type_bits(event.types)) }}
    {% elif event.kind == "diagnosis" %}
        SELECT patient, day, day AS known FROM diagnoses WHERE {{ has("codes", task.code_bits(event.codes)) }}
    {% elif event.kind == "prescription" %}
        SELECT patient, day, day AS known FROM medications m
        ANTI JOIN (FROM diagnoses WHERE {{ has("codes", task.code_bits(event.unless_codes)) }}) d
        ON d.patient = m.patient AND m.day - d.day BETWEEN 0 AND {{ event.unless_days_before }}
        WHERE {{ has("drugs", task.drug_bits(event.drugs)) }} AND supply >= {{ event.min_days_supply }}
        {% if event.oral %} AND oral {% endif %}
    {% else %}
        SELECT patient, death AS day, death AS known FROM patients WHERE death IS NOT NULL
    {% endif %}
    {% if not loop.last %} UNION ALL {% endif %}
{% endfor %};

CREATE TABLE entries AS
{% if task.cohort.codes %}
    SELECT
        patient,
        min(recorded) AS index_day,
        {% if task.cohort.one_of_them %} CASE WHEN min(known_in_setting) IS NOT NULL THEN {% endif %}
            CASE WHEN count(*) >= {{ task.cohort.min_dates }} THEN
                greatest(min(known, {{ task.cohort.min_dates }})[-1], min(known_in_setting))
            END
        {% if task.cohort.one_of_them %} END {% endif %} AS entry
    FROM (
        SELECT
            patient, least(day, recorded) AS code_day, min(recorded) AS recorded, min(known) AS known,
            min(CASE WHEN {{ has("types", type_bits(task.cohort.one_of_them)) }} THEN known END) AS known_in_setting
        FROM coded WHERE {{ has("codes", task.code_bits(task.cohort.codes)) }}
        GROUP BY ALL
    )
    GROUP BY patient
{% else %}
    SELECT patient, min(day) AS index_day, min(day) AS entry FROM visits GROUP BY patient
{% endif %};

-- Whole years. Where only the year of birth is known, `birth` is 1 January.
CREATE MACRO years_old(birth, day) AS
    year(day) - year(birth) - (month(day) * 32 + day(day) < month(birth) * 32 + day(birth))::INTEGER;

CREATE TABLE histories AS
SELECT
    patient, birth, death, last_contact, last_record, has_lab, index_day, entry,
    years_old(birth, index_day) AS index_age,
    happened.days AS starts, recorded.days AS known_starts,
    COLUMNS('^(first_|code_sets|last_visit)')
FROM patients
LEFT JOIN entries USING (patient)
LEFT JOIN ({{ episode_starts("day") }}) happened USING (patient)
LEFT JOIN ({{ episode_starts("known") }}) recorded USING (patient)
LEFT JOIN (SELECT patient, max(day) AS last_visit FROM visits GROUP BY patient) USING (patient)
LEFT JOIN (
    SELECT patient, bit_or(codes) AS code_sets
    {% for name in task.predictors.diagnoses %}
        , min(day) FILTER ({{ has("codes", task.code_bits([name])) }}) AS first_diagnosis_{{ loop.index0 }}
    {% endfor %}
    FROM diagnoses GROUP BY patient
) USING (patient)
LEFT JOIN (
    SELECT patient
    {% for name in task.predictors.drugs %}
        , min(day) FILTER ({{ has("drugs", task.drug_bits([name])) }}) AS first_drug_{{ loop.index0 }}
    {% endfor %}
    FROM medications GROUP BY patient
) USING (patient);

-- `passed` counts the criteria met before the first failure. A patient with no visit has one row with no day.
CREATE TABLE candidates AS
SELECT
    patient, day, code_sets,
    CASE
        {% for criterion in criteria %} WHEN ({{ criterion }}) IS NOT TRUE THEN {{ loop.index0 }} {% endfor %}
        ELSE {{ criteria | length }}
    END AS passed,
    (len([s FOR s IN starts IF s > day AND s <= day + {{ task.horizon_days }}]) > 0 IS TRUE)::TINYINT AS outcome,
    years_old(birth, day)::INTEGER AS age,
    coalesce(len([s FOR s IN known_starts IF s <= day]), 0)::INTEGER AS previous_episodes
    {% for _ in task.predictors.drugs %}
        , (first_drug_{{ loop.index0 }} <= day IS TRUE)::TINYINT AS drug_{{ loop.index0 }}
    {% endfor %}
    {% for _ in task.predictors.diagnoses %}
        , (first_diagnosis_{{ loop.index0 }} <= day IS TRUE)::TINYINT AS diagnosis_{{ loop.index0 }}
    {% endfor %}
FROM histories LEFT JOIN visits USING (patient);
