"""Reads one cell as a date or a time, in exactly the order asked for. pandas and dateutil swap parts to fit."""

import datetime
import re

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?"
_DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?P<date>[0-9]{{1,4}}(?P<mark>[-/]|\.\ ?)[0-9]{{1,2}}(?P=mark)[0-9]{{1,4}}
        | (?:(?:{_DAY}|[0-9]{{4}})[-/\ ]?)? {_MONTH} [-/\ ]? (?:{_DAY},?\ )? [0-9]{{2,4}}
        | (?:19|20)[0-9]{{2}}[-/](?:0?[1-9]|1[0-2]) | (?:0?[1-9]|1[0-2])[-/](?:19|20)[0-9]{{2}}
        | q[1-4][-/\ ]?[0-9]{{4}} | [0-9]{{4}}[-/\ ]?q[1-4])?
    (?:(?:^|t|,?\ ) (?P<clock>{_CLOCK}) \ ? (?P<half>[ap]m)? \ ? (?P<zone>z|utc|[-+][0-9]{{2}}:?[0-9]{{2}})?)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
ORDERS = ("dmy", "mdy", "ymd")
EPOCH = datetime.datetime(1970, 1, 1)


def looks_like_a_date(text: str) -> bool:
    found = _DATE.fullmatch(text)
    return bool(found and (found["date"] or found["clock"]))


def moment(text: str, order: str) -> datetime.datetime | None:
    """The time that text names if its parts are in this order, in UTC if it has a zone. None if there is none."""
    found = _DATE.fullmatch(text.lower())
    if not found:
        return None
    try:
        time = _day(found["date"], order) if found["date"] else EPOCH
        if found["clock"]:
            hours, minutes, seconds = map(float, [*found["clock"].replace(",", ".").split(":"), "0"][:3])
            if found["half"]:
                hours = hours % 12 + 12 * (found["half"] == "pm")
            time += datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)
        if (zone := found["zone"]) and zone[0] in "+-":
            time -= datetime.timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[-2:]))
    except (ValueError, OverflowError):
        return None
    return time


def _day(text: str, order: str) -> datetime.datetime:
    if quarter := re.search(r"q([1-4])", text):
        return datetime.datetime(int(text.replace(quarter[0], "").strip("-/ ")), 3 * int(quarter[1]) - 2, 1)
    parts = re.findall(r"[0-9]+", text)
    month = next((number for number, name in enumerate(_MONTHS, 1) if name in text), None)
    if len(parts[0]) == 4:
        order = "ymd"
    elif month and order == "mdy":
        order = "dmy"
    letters = order.replace("m", "") if month else order
    if len(parts) < len(letters):
        letters = letters.replace("d", "")
    named = dict(zip(letters, parts, strict=True))
    year = int(named["y"])
    if len(named["y"]) == 2:
        year += 2000 if year < 69 else 1900
    elif len(named["y"]) != 4:
        raise ValueError(text)
    return datetime.datetime(year, month or int(named["m"]), int(named.get("d", 1)))
