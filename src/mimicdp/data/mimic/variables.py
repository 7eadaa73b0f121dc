"""The benchmark's 17 variables, and how a charted text becomes a number."""

import math
import re

from mimicdp.data.reading.cells import FLOAT32_MAX, parse_number

REFILL = "Capillary refill rate"
DIASTOLIC = "Diastolic blood pressure"
INSPIRED_OXYGEN = "Fraction inspired oxygen"
EYES = "Glascow coma scale eye opening"
MOTOR = "Glascow coma scale motor response"
COMA_TOTAL = "Glascow coma scale total"
VERBAL = "Glascow coma scale verbal response"
GLUCOSE = "Glucose"
HEART_RATE = "Heart Rate"
HEIGHT = "Height"
MEAN_PRESSURE = "Mean blood pressure"
SATURATION = "Oxygen saturation"
BREATHING = "Respiratory rate"
SYSTOLIC = "Systolic blood pressure"
TEMPERATURE = "Temperature"
WEIGHT = "Weight"
PH = "pH"

VARIABLES = (
    REFILL, DIASTOLIC, INSPIRED_OXYGEN, EYES, MOTOR, COMA_TOTAL, VERBAL, GLUCOSE, HEART_RATE,
    HEIGHT, MEAN_PRESSURE, SATURATION, BREATHING, SYSTOLIC, TEMPERATURE, WEIGHT, PH,
)  # fmt: skip

COMA_PARTS = (EYES, MOTOR, VERBAL)

# The benchmark still holds these as text when it breaks a tie, so "99" beats "100".
COMPARED_AS_TEXT = {EYES, MOTOR, COMA_TOTAL, VERBAL, HEART_RATE, MEAN_PRESSURE, BREATHING}

# Score -> its spellings, CareVue's first and MetaVision's last.
SPELLINGS: dict[str, dict[int, tuple[str, ...]]] = {
    REFILL: {0: ("Normal <3 secs", "Brisk"), 1: ("Abnormal >3 secs", "Delayed")},
    EYES: {
        0: ("None",),
        1: ("1 No Response",),
        2: ("2 To pain", "To Pain"),
        3: ("3 To speech", "To Speech"),
        4: ("4 Spontaneously", "Spontaneously"),
    },
    MOTOR: {
        1: ("1 No Response", "No response"),
        2: ("2 Abnorm extensn", "Abnormal extension"),
        3: ("3 Abnorm flexion", "Abnormal Flexion"),
        4: ("4 Flex-withdraws", "Flex-withdraws"),
        5: ("5 Localizes Pain", "Localizes Pain"),
        6: ("6 Obeys Commands", "Obeys Commands"),
    },
    VERBAL: {
        1: ("1 No Response", "1.0 ET/Trach", "No Response-ETT", "No Response"),
        2: ("2 Incomp sounds", "Incomprehensible sounds"),
        3: ("3 Inapprop words", "Inappropriate Words"),
        4: ("4 Confused", "Confused"),
        5: ("5 Oriented", "Oriented"),
    },
    COMA_TOTAL: {score: (str(score), f"{score}.0") for score in range(3, 16)},
}
_SCORES = {
    variable: {text: float(score) for score, texts in scale.items() for text in texts}
    for variable, scale in SPELLINGS.items()
}
_PLAIN_NUMBER = re.compile(r"\d+\.?\d*|\.\d+", re.ASCII)
_TWO_PRESSURES = re.compile(r"(\d+)/(\d+)", re.ASCII)
KILOGRAMS_PER_POUND = 0.453592


def convert(variable: str, text: str, unit: str, item_label: str) -> float:
    """The value of one event in the benchmark's unit, or NaN if it is to be dropped."""
    if variable in _SCORES:
        return _SCORES[variable].get(text, math.nan)
    if variable in (SYSTOLIC, DIASTOLIC) and (pair := _TWO_PRESSURES.fullmatch(text)):
        text = pair[1 if variable == SYSTOLIC else 2]
    if variable in (GLUCOSE, PH, SATURATION) and not _PLAIN_NUMBER.fullmatch(text):
        return math.nan
    value = _in_common_unit(variable, parse_number(text), unit.lower(), item_label.lower())
    return value if abs(value) <= FLOAT32_MAX else math.nan


def parse_episode_cell(variable: str, text: str) -> float:
    """A cell of the benchmark's own episode files, where units are already converted."""
    if variable in _SCORES and variable != REFILL:
        return _SCORES[variable].get(text, math.nan)
    return parse_number(text)


def _in_common_unit(variable: str, value: float, unit: str, item_label: str) -> float:
    hints = f"{unit} {item_label}"
    if variable == INSPIRED_OXYGEN and "torr" not in unit:
        return value / 100
    if variable == SATURATION and value <= 1:
        return value * 100
    if variable == TEMPERATURE and value >= 79:
        return (value - 32) * 5 / 9
    if variable == WEIGHT and "oz" in hints:
        return value / 16 * KILOGRAMS_PER_POUND
    if variable == WEIGHT and "lb" in hints:
        return value * KILOGRAMS_PER_POUND
    if variable == HEIGHT and "in" in hints:
        return round(value * 2.54, 0)
    return value
