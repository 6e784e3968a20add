import numpy as np
import pytest

from phenocast.records.units import factor


@pytest.mark.parametrize(
    ("unit", "to", "expected"),
    [
        ("10*-3.eq/L", "mEq/L", 1),
        ("UCUM/g/L", "mg/dL", 100),
        ("ng/mL", "µg/L", 1),
        ("10*9/L", "K/uL", 1),
        ("{cells}/uL", "10^3/mm3", 0.001),
        ("10*12/L", "M/uL", 1),
        ("[iU]/L", "mU/mL", 1),
        ("mm[Hg]", "mmHg", 1),
        ("ug/g", "mg/kg", 1),
        ("um3", "fL", 1),
        ("mmol/L", "mg/dL", np.nan),
        ("mEq/L", "mmol/L", np.nan),
        ("%", "g/dL", np.nan),
        ("lb", "kg", np.nan),
    ],
)
def test_conversions(unit, to, expected):
    np.testing.assert_allclose(factor(unit, to), expected)
