"""Factors are those of the SI, of the yard and pound of 1959, and of the usual clinical conversion tables."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phenocast.io.clinical.quantities import parse_quantity
from phenocast.io.clinical.units import conversion, split_name


def converted(value, given, wanted, column=""):
    factor, offset = conversion(given, wanted, column)
    return value * factor + offset


@pytest.mark.parametrize(
    ("column", "value", "given", "wanted", "expected"),
    [
        ("CRP", 4, "mg/dL", "mg/L", 40),
        ("ferritin", 30, "ng/mL", "µg/L", 30),
        ("ferritin", 30, "mcg/l", "ug per litre", 30),
        ("weight", 154, "lbs", "kg", 69.853),
        ("height", 70, "inches", "cm", 177.8),
        ("temperature", 98.6, "°F", "deg C", 37),
        ("pO2", 10, "kPa", "mm Hg", 75.006),
        ("stay", 2, "weeks", "d", 14),
        ("age", 18, "months", "yrs", 1.5),
        ("WBC", 7000, "cells/µL", "×10⁹/L", 7),
        ("platelets", 250, "K/uL", "10*9/l", 250),
        ("ALT", 1, "µkat/L", "IU/L", 60),
        ("eGFR", 90, "mL/min/1.73m²", "ml/min/1.73 m2", 90),
        ("lactate", 2, "mM", "mmol/L", 2),
        ("Serum creatinine", 1, "mg/dL", "µmol/L", 88.4),
        ("fasting_glucose", 5.55, "mmol/L", "mg/dL", 100),
        ("LDL", 100, "mg/dl", "mmol/l", 2.586),
        ("Hb", 10, "g/dL", "mmol/L", 6.206),
        ("calcium", 5, "mEq/L", "mmol/L", 2.5),
        ("HbA1c", 53, "mmol/mol", "%", 7.0),
    ],
)
def test_conversions(column, value, given, wanted, expected):
    assert converted(value, given, wanted, column) == pytest.approx(expected, rel=5e-4)
    assert converted(expected, wanted, given, column) == pytest.approx(value, rel=5e-4)


@pytest.mark.parametrize(
    ("column", "given", "wanted"),
    [
        ("CRP", "nmol/L", "mg/L"),
        ("urea", "mg/dL", "mmol/L"),
        ("creatine kinase", "mg/dL", "µmol/L"),
        ("CA 125", "mg/dL", "mmol/L"),
        ("glucose", "mEq/L", "mmol/L"),
        ("lymphocytes", "%", "10^9/L"),
        ("dose", "mg", "mL"),
        ("dose", "puffs", "mg"),
    ],
)
def test_what_is_not_certain_is_not_converted(column, given, wanted):
    assert conversion(given, wanted, column) is None


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("CRP (mg/L)", "mg/L"),
        ("Weight [kg]:", "kg"),
        ("crp_mg_dl", "mg/dl"),
        ("Age in years", "years"),
        ("Hb, g/dL", "g/dL"),
        ("heart rate (min)", ""),
        ("cigarettes_per_day", ""),
        ("hr_min", ""),
        ("Smoker (yes/no)", ""),
    ],
)
def test_a_name_may_end_in_its_unit(name, unit):
    assert split_name(name)[1] == unit


@pytest.mark.parametrize(
    ("cell", "number", "unit"),
    [
        ("5'10\"", 5 + 10 / 12, "ft"),
        ("11 st 7", 11.5, "st"),
        ("3y 6m", 3.5, "y"),
        ("1h30", 1.5, "h"),
        ("2 days, 6:00:00", 2.25, "days"),
        ("38+2", 38 + 2 / 7, "weeks"),
        ("1.2×10^5 copies/mL", 120_000, "copies/mL"),
        ("5.2 x10^9/L", 5.2, "x10^9/L"),
        ("£30", 30, "£"),
        ("14.1 H", 14.1, ""),
        ("14 h", 14, "h"),
        ("< 3 mg/L (repeat)", 3, "mg/L"),
    ],
)
def test_quantities(cell, number, unit):
    found = parse_quantity(cell)
    assert (float(found.number), found.unit) == (pytest.approx(number), unit)


masses = st.sampled_from(["kg", "g", "mg", "µg", "lb", "oz", "stone"])


@given(masses, masses, masses, st.floats(1e-3, 1e6))
def test_a_conversion_does_not_depend_on_its_route(first, second, third, value):
    assert converted(converted(value, first, second), second, third) == pytest.approx(
        converted(value, first, third)
    )
