"""The event rows of a batch of stays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mimicdp.data.mimic.variables import SPELLINGS
from mimicdp.data.synthetic.patients import TRAITS, Stays
from mimicdp.data.synthetic.signs import SIGNS, Charting, Sign

# In spreads of a sign: what no trait explains of a stay's level, and the noise of one reading.
STAY_NOISE, READING_NOISE = 0.65, 0.6
JUNK = ["ERROR", ">60/minute", "see note, repeated", "-"]
JUNK_SHARE = 0.002
OTHER_ITEMS = {"CHARTEVENTS": 224_000, "LABEVENTS": 51_200, "OUTPUTEVENTS": 40_000}
_OTHER_SHARES = [0.9, 0.09, 0.01]
_OTHER_VALUES = [*(f"{n / 10:g}" for n in range(600)), *["Normal", "Left arm, lower"] * 100]


def draw_events(rng: np.random.Generator, stays: Stays, rows: int) -> dict[str, pa.Table]:
    """About `rows` events by table. Past a few hundred a patient, most are of unselected items."""
    selected = min(0.8 * rows, 200 * len(np.unique(stays.patient)) + 0.18 * rows)
    rounds = stays.seconds * selected / stays.seconds.sum() / _rows_per_round()
    parts: dict[str, list[pa.Table]] = {name: [] for name in OTHER_ITEMS}
    for sign in SIGNS:
        for charting, users in [
            (sign.carevue, ~stays.metavision),
            (sign.metavision, stays.metavision),
        ]:
            if charting is not None:
                table = "LABEVENTS" if charting.lab else "CHARTEVENTS"
                parts[table].append(_readings(rng, stays, users, rounds, sign, charting))
    others = max(0, rows - sum(len(part) for tables in parts.values() for part in tables))
    for name, count in zip(OTHER_ITEMS, rng.multinomial(others, _OTHER_SHARES), strict=True):
        parts[name].append(_other_events(rng, stays, count, OTHER_ITEMS[name]))
    return {name: _raw_rows(name, pa.concat_tables(part), stays) for name, part in parts.items()}


def _rows_per_round() -> float:
    return sum(sign.rate * sign.recorded for sign in SIGNS)


def _readings(
    rng: np.random.Generator,
    stays: Stays,
    users: np.ndarray,
    rounds: np.ndarray,
    sign: Sign,
    charting: Charting,
) -> pa.Table:
    recorded = users & (rng.random(len(stays)) < sign.recorded)
    counts = np.maximum(np.rint(rounds * sign.rate), 1).astype(int) * recorded
    stay = np.repeat(np.arange(len(stays)), counts)
    turn = np.arange(len(stay)) - np.repeat(np.cumsum(counts) - counts, counts)
    level = stays.traits @ np.array([sign.traits.get(trait, 0) for trait in TRAITS])
    level += STAY_NOISE * rng.standard_normal(len(stays))
    spreads = level[stay] + READING_NOISE * rng.standard_normal(len(stay))
    value = np.clip(sign.normal + sign.spread * spreads, *sign.limits)
    text = _spell(rng, value, sign, charting)
    item = np.full(len(stay), charting.item)
    return _events(stay, (turn + 0.5) / counts[stay], item, text, charting.unit, stays)


def _spell(rng: np.random.Generator, value: np.ndarray, sign: Sign, charting: Charting) -> pa.Array:
    steps = np.rint((value * charting.scale + charting.offset) * 10**charting.decimals)
    distinct, choice = np.unique(steps.astype(int), return_inverse=True)
    if scale := SPELLINGS.get(sign.variable):
        texts = [scale[score][-1 if charting is sign.metavision else 0] for score in distinct]
    else:
        texts = [f"{step / 10**charting.decimals:g}" for step in distinct]
    junk = np.flatnonzero(rng.random(len(value)) < JUNK_SHARE)
    choice[junk] = len(texts) + rng.integers(len(JUNK), size=len(junk))
    return pa.array(texts + JUNK).take(choice)


def _other_events(rng: np.random.Generator, stays: Stays, count: int, first_item: int) -> pa.Table:
    stay = np.repeat(
        np.arange(len(stays)), rng.multinomial(count, stays.seconds / stays.seconds.sum())
    )
    text = pa.array(_OTHER_VALUES).take(rng.integers(len(_OTHER_VALUES), size=count))
    item = first_item + rng.integers(200, size=count)
    return _events(stay, rng.random(count), item, text, "units", stays)


def _events(
    stay: np.ndarray, share: np.ndarray, item: np.ndarray, text: pa.Array, unit: str, stays: Stays
) -> pa.Table:
    minute = (stays.intime[stay] + share * stays.seconds[stay]).astype(np.int64) // 60
    units = pa.repeat(pa.scalar(unit or None, pa.string()), len(stay))
    return pa.table({"stay": stay, "time": minute * 60, "item": item, "text": text, "unit": units})


def _raw_rows(name: str, events: pa.Table, stays: Stays) -> pa.Table:
    """The columns of the real table, so that a row costs as much to read."""
    events = events.take(np.argsort(events["stay"].to_numpy(), kind="stable"))
    stay, time = events["stay"].to_numpy(), events["time"].to_numpy()
    blank, zeros = pa.nulls(len(stay), pa.int8()), np.zeros(len(stay), np.int8)
    is_number = pc.ascii_is_decimal(pc.replace_substring(events["text"], ".", ""))
    columns = {
        "SUBJECT_ID": stays.patient[stay],
        "HADM_ID": stays.admission[stay],
        "ICUSTAY_ID": stays.icustay[stay],
        "ITEMID": events["item"],
        "CHARTTIME": time.astype("datetime64[s]"),
        "STORETIME": (time + 600).astype("datetime64[s]"),
        "CGID": 14_000 + time // 43_200 % 7000,
        "VALUE": events["text"],
        "VALUENUM": pc.if_else(is_number, events["text"], None),
        "VALUEUOM": events["unit"],
    }
    if name == "LABEVENTS":
        return pa.table(columns | {"FLAG": blank}).drop_columns(["ICUSTAY_ID", "STORETIME", "CGID"])
    if name == "OUTPUTEVENTS":
        flags = dict.fromkeys(["STOPPED", "NEWBOTTLE", "ISERROR"], blank)
        return pa.table(columns | flags).drop_columns(["VALUENUM"])
    return pa.table(
        columns | {"WARNING": zeros, "ERROR": zeros, "RESULTSTATUS": blank, "STOPPED": blank}
    )
