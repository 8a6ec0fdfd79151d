"""The words for days, as patterns: in English alone, and with six other languages.

Those are German, French, Spanish, Italian, Portuguese and Dutch.
"""

from typing import NamedTuple


class DayNames(NamedTuple):
    """Each field holds the alternatives of a pattern, with no group around them."""

    weekdays: tuple[str, ...]  # from Monday on
    months: tuple[str, ...]
    yesterday: str
    today: str
    tomorrow: str
    day_after_tomorrow: str
    this_week: str
    next_week: str
    weekend: str
    next_month: str


ENGLISH = DayNames(
    weekdays=(
        # "mon", "sat" and "sun" are ordinary words too.
        r"monday|(?<=by |on )mon|(?<=next |this )mon|mon(?=,? \d| at | *$|[.;)])",
        "tuesday|tues?",
        "wednesday|weds?",
        "thursday|thu|thurs?",
        "friday|fri",
        r"saturday|sat(?= \d)",
        r"sunday|sun(?= \d)",
    ),
    months=(
        "jan|january",
        "feb|february",
        "mar|march",
        "apr|april",
        "may",
        "jun|june",
        "jul|july",
        "aug|august",
        "sep|sept|september",
        "oct|october",
        "nov|november",
        "dec|december",
    ),
    yesterday="yesterday|last night",
    today="today|tonight",
    tomorrow="tomorrow|tmrw?",
    day_after_tomorrow="(?:the )?day after tomorrow",
    this_week="(?:this|the rest of the) week",
    next_week="next week",
    weekend="week-?end",
    next_month="next month",
)

_OTHER_WEEKDAYS = (
    "montag|lundi|lunes|lunedì|segunda-feira|maandag",
    "dienstag|mardi|martes|martedì|terça-feira|dinsdag",
    "mittwoch|mercredi|miércoles|mercoledì|quarta-feira|woensdag",
    "donnerstag|jeudi|jueves|giovedì|quinta-feira|donderdag",
    "freitag|vendredi|viernes|venerdì|sexta-feira|vrijdag",
    "samstag|samedi|sábado|sabato|zaterdag",
    "sonntag|dimanche|domingo|domenica|zondag",
)
_OTHER_MONTHS = (
    "januar|janvier|enero|gennaio|janeiro|januari",
    "februar|février|febrero|febbraio|fevereiro|februari",
    "märz|mars|marzo|março|maart",
    "avril|abril|aprile",
    "mai|mayo|maggio|maio|mei",
    "juni|juin|junio|giugno|junho",
    "juli|juillet|julio|luglio|julho",
    "août|agosto|augustus",
    "septembre|septiembre|settembre|setembro",
    "oktober|octobre|octubre|ottobre|outubro",
    "novembre|noviembre|novembro",
    "dezember|décembre|diciembre|dicembre|dezembro",
)


def _joined(english: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{ours}|{theirs}" for ours, theirs in zip(english, others, strict=True))


ALL_LANGUAGES = DayNames(
    weekdays=_joined(ENGLISH.weekdays, _OTHER_WEEKDAYS),
    months=_joined(ENGLISH.months, _OTHER_MONTHS),
    # Not the French "hier", which is "here" in German and Dutch.
    yesterday=f"{ENGLISH.yesterday}|gestern|ayer|ieri|ontem|gisteren",
    today=f"{ENGLISH.today}|heute(?: morgen)?|aujourd'hui|hoy|oggi|hoje|vandaag",
    tomorrow=f"{ENGLISH.tomorrow}|morgen|demain|(?<!la )(?<!esta )mañana|domani|amanhã",
    day_after_tomorrow=(
        f"{ENGLISH.day_after_tomorrow}|übermorgen|après-demain|pasado mañana|dopodomani"
    ),
    this_week=f"{ENGLISH.this_week}|diese woche|cette semaine|esta semana",
    next_week=(
        f"{ENGLISH.next_week}|(?:nächste|kommende)n? woche|semaine prochaine|próxima semana"
        "|semana que viene|prossima settimana|settimana prossima|volgende week"
    ),
    weekend=f"{ENGLISH.weekend}|wochenende|fin de semana",
    next_month=f"{ENGLISH.next_month}|nächsten monat|mois prochain|mes que viene",
)
