"""How the invented hospital charts each variable."""

from dataclasses import dataclass

from mimicdp.data.mimic import variables as v


@dataclass(frozen=True)
class Charting:
    """An item, whose charted number is value x scale + offset."""

    item: int
    unit: str = ""
    scale: float = 1
    offset: float = 0
    decimals: int = 0
    lab: bool = False


@dataclass(frozen=True)
class Sign:
    """`traits` shift a stay's level, in spreads. `rate` is relative to a heart rate's."""

    variable: str
    normal: float
    spread: float
    limits: tuple[float, float]
    traits: dict[str, float]
    carevue: Charting | None
    metavision: Charting | None
    rate: float = 1
    recorded: float = 0.99


_COMA = {"coma": -1.0}
_BLOOD_PH = Charting(50820, "units", decimals=2, lab=True)

# fmt: off
SIGNS = [
    Sign(v.REFILL, 0, 0.4, (0, 1), {"shock": 1}, Charting(115), None, 0.2, 0.1),
    Sign(v.DIASTOLIC, 62, 8, (15, 150), {"pressure": 0.9, "shock": -0.4},
         Charting(8368, "mmHg"), Charting(220051, "mmHg")),
    Sign(v.INSPIRED_OXYGEN, 45, 11, (21, 100), {"breathing": 1},
         Charting(189, "torr", 0.01, decimals=2), Charting(223835), 0.4, 0.6),
    Sign(v.EYES, 3.2, 0.8, (1, 4), _COMA, Charting(184), Charting(220739), 0.4),
    Sign(v.MOTOR, 5, 1, (1, 6), _COMA, Charting(454), Charting(223901), 0.4),
    Sign(v.COMA_TOTAL, 11.5, 2.5, (3, 15), _COMA, Charting(198, "points"), None, 0.4),
    Sign(v.VERBAL, 3.6, 1.1, (1, 5), _COMA, Charting(723), Charting(223900), 0.4),
    Sign(v.GLUCOSE, 140, 30, (30, 700), {"metabolism": 1},
         Charting(807), Charting(50931, "mg/dL", lab=True), 0.5),
    Sign(v.HEART_RATE, 86, 12, (25, 220), {"shock": 1, "fever": 0.3},
         Charting(211, "BPM"), Charting(220045, "bpm")),
    Sign(v.HEIGHT, 169, 12, (130, 210), {},
         Charting(1394, "inches", 1 / 2.54), Charting(226730, "cm"), 0, 0.3),
    Sign(v.MEAN_PRESSURE, 79, 9, (20, 180), {"pressure": 0.9, "shock": -0.5},
         Charting(52, "mmHg"), Charting(220052, "mmHg")),
    Sign(v.SATURATION, 95, 2, (60, 100), {"breathing": -1},
         Charting(646, "%"), Charting(220277, "%")),
    Sign(v.BREATHING, 19, 3.5, (4, 60), {"breathing": 1, "fever": 0.2},
         Charting(618, "BPM"), Charting(220210, "insp/min")),
    Sign(v.SYSTOLIC, 121, 14, (40, 250), {"pressure": 1, "shock": -0.4},
         Charting(51, "mmHg"), Charting(220050, "mmHg")),
    Sign(v.TEMPERATURE, 37, 0.6, (32, 42), {"fever": 1},
         Charting(676, "Deg. C", decimals=1), Charting(223761, "?F", 1.8, 32, 1), 0.6),
    Sign(v.WEIGHT, 81, 14, (35, 220), {"metabolism": 0.8},
         Charting(763, "kg", decimals=1), Charting(226531, "lb", 2.2046, 0, 1), 0.05, 0.8),
    Sign(v.PH, 7.39, 0.05, (6.8, 7.8), {"shock": -0.6, "metabolism": -0.6},
         _BLOOD_PH, _BLOOD_PH, 0.3, 0.8),
]
# fmt: on
