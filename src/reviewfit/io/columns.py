"""Choosing the columns that hold the text and the label, by their names and their values."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from reviewfit.config.specs import Source
from reviewfit.errors import UserError, option, suggestion
from reviewfit.io import evidence, headings
from reviewfit.io.evidence import present, share, variety
from reviewfit.io.headings import LABELS, PAIRS, TEXTS, WORDS, by_name, find, is_known, mentions
from reviewfit.io.layouts import CLASS_COLUMN
from reviewfit.io.plan import Preview
from reviewfit.io.ratings import classify, naming_classes
from reviewfit.io.tone import Trend, trends

_SHOWN = 3


class Candidates(NamedTuple):
    likeliest: list[str]
    rivals: Sequence[str] = ()  # less likely, but enough so to be named
    paired: bool = False  # the likeliest are the two halves of a review
    doubt: str = ""  # why the likeliest may be wrong, even without a rival


def require(name: str, key: str, preview: Preview, file: str) -> str:
    """The column that a setting names, by its heading or by its position from 1."""
    names = list(preview.columns)
    if found := find(name, names):
        return found
    if re.fullmatch("[0-9]{1,4}", name) and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    hint = f"{_listing(preview)}{suggestion(name, names)}"
    raise UserError(f"{file} has no column `{name}`, which `{key}` names. {hint}")


def settle(found: Candidates, key: str, preview: Preview, file: str) -> list[str]:
    """The notes to go with a choice. If there is none to make, or several, it stops and asks."""
    quoted = [f"`{name}`" for name in found.likeliest]
    choices = found.likeliest if quoted[1:] else found.rivals[:_SHOWN]
    cures = " or ".join(f"`{option(key, name)}`" for name in choices)
    cure = cures or f"`--{key} COLUMN`"
    ask = f"Name one with `{key}`: {cure}."
    if found.paired:
        return [f"The text is {' and '.join(quoted)}, joined. To read one alone, give {cures}."]
    if not quoted:
        ask += _unknown_classes(preview) if key == "label" else ""
        raise UserError(f"No column of {file} looks like the {key}. {_listing(preview)} {ask}")
    if quoted[1:]:
        ask += " Give `--text` twice to join two columns." if key == "text" else ""
        raise UserError(f"In {file}, the {key} could be column {' or '.join(quoted)}. {ask}")
    if not cures and not found.doubt:
        return []
    return [f"The {key} is {quoted[0]}{found.doubt}. If another column is meant, give {cure}."]


def _listing(preview: Preview) -> str:
    names = [f"`{name[:40]}`" for name in preview.columns]
    shown = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"{'Its columns are' if preview.layout.named else 'Having no header, it has'} {shown}."


def _unknown_classes(preview: Preview) -> str:
    """The values of the columns that look like classes in words that we do not know."""
    sentences = []
    for name in _without("detail", preview.columns):
        values = preview.columns[name]
        kinds = list(dict.fromkeys(present(values)))
        worded = not any(evidence.is_number(kind) or len(kind) > 30 for kind in kinds)
        if worded and 2 <= len(kinds) <= min(7, len(values) / 2):
            sentences.append(f" If it is `{name}`, {naming_classes(kinds, option('label', name))}.")
    folders = " If the names of files or folders are classes, give `--positive` and `--negative`."
    return "".join(sentences[:_SHOWN]) or ("" if preview.layout.named else folders)


def label_candidates(preview: Preview, given: Source, guess: bool = True) -> Candidates:
    """By a usual name; or with `guess` by a telling name, spelling or trend, or by the path."""
    holding = [name for name in preview.columns if _holds(name, preview, given.classes)]
    if holding or (given.classes and not guess):
        return Candidates(by_name(holding, LABELS) or _with("category", holding) or holding)
    columns = {name: own for name, own in preview.columns.items() if name != CLASS_COLUMN}
    known = [name for name in columns if by_name([name], LABELS)]
    short = [name for name in known if share(columns[name], evidence.is_prose) < 0.3]
    small = [name for name, own in columns.items() if share(own, evidence.is_small) > 0.8]
    asked = _without("counting", list(filter(headings.is_question, small)))
    verdicts = [name for name in small if share(columns[name], evidence.is_verdict) > 0.8]
    allowed = {*asked, *verdicts, *_without("not_label", small)} if len(columns) > 1 else set()
    possible = [name for name in small if name in allowed]
    hinted = _with("label", possible)
    reviewers = _with("reviewer", hinted)
    spelled = [name for name in possible if name in verdicts]
    spelled += [name for name in preview.classes if name in possible and name not in spelled]
    # What never changes within a hotel is the hotel's own, and gives way to the guest's.
    subjects = [columns[name] for name in _with("subject", columns)]
    fixed = [n for n in small if any(evidence.is_fixed_by(columns[n], one) for one in subjects)]
    usual = by_name(small, LABELS[:2]) or by_name(short, LABELS[:2])
    trend = trends(columns, small) if fixed or small != usual else {}
    following = [name for name in trend if trend[name] == "follows"]
    toned = [name for name in following if name in possible]
    told = usual or reviewers or hinted or by_name(small, LABELS) or spelled
    bare = [] if told or toned else _bare_scales(preview, possible, trend)
    by_path = [CLASS_COLUMN] if CLASS_COLUMN in preview.columns else []
    found = (told or toned or bare or by_path or by_name(short, LABELS)) if guess else usual
    if not found:
        return Candidates([], small)
    found = _without_twins(found, preview.columns)
    finer = [n for n in possible if evidence.is_derived_from(preview.columns[found[0]], columns[n])]
    if finer and not found[1:] and not by_name(found, LABELS[:1]):
        return Candidates(_without_twins(finer, columns), found)

    outdone = set(found).isdisjoint(following)
    likely = [*found, *reviewers, *(name for name in small if is_known(name, LABELS[1:]))]
    likely += [*hinted, *spelled, *(following if outdone else ()), *(by_path if bare else ())]
    if toned and not told:
        likely += [name for name in possible if trend[name] != "unrelated"]
    likely += possible if set(found) & set(fixed) else ()
    found = [n for n in found if n not in fixed] or reviewers or (outdone and toned) or found
    doubt = ""
    if found[0] in fixed and found[0] not in following:
        doubt = ", though it never changes within a hotel or product"
    elif not usual and trend.get(found[0]) == "unrelated":
        doubt = ", though it does not rise with the praise in the texts"
    elif bare and preview.layout.named:
        doubt = ", only because its numbers fill a usual scale"
    return Candidates(found, [n for n in dict.fromkeys(likely) if n not in found], doubt=doubt)


def _bare_scales(preview: Preview, names: list[str], trend: Mapping[str, Trend]) -> list[str]:
    """Those that may be the label though neither their name nor their spelling says so."""
    columns, classed = preview.columns, CLASS_COLUMN in preview.columns
    if not preview.layout.named:  # within one class, a count shows by having both 0 and more than 1
        return [name for name in names if not (classed and {"0", "2"} <= set(columns[name]))]
    # Under a header they must span a scale, have only the text beside them, and not belie it.
    if classed or len(_without("id", columns)) != 2:
        return []
    return [n for n in names if evidence.spans_a_scale(columns[n]) and trend.get(n) != "unrelated"]


def _holds(name: str, preview: Preview, classes: Sequence[str]) -> bool:
    values = {*preview.columns[name], *preview.classes.get(name, ())} if classes else ()
    found = any(classify(value[:2000], classes, ()).value == 1 for value in values)
    return found and not is_known(name, TEXTS)


def text_candidates(preview: Preview, taken: Sequence[str | None]) -> Candidates:
    """By a usual name; else a pair of halves; else prose; else by a telling name."""
    columns = {n: own for n, own in preview.columns.items() if n not in (*taken, CLASS_COLUMN)}
    if len(preview.columns.keys() - {CLASS_COLUMN}) == 1:
        return Candidates(list(columns))
    worded = [name for name, own in columns.items() if share(own, evidence.is_no_text) < 0.9]
    filled = [name for name in _without("not_text", worded) if present(columns[name])]
    answers = _without("reply", _with("answer", filled))
    questions = list(filter(headings.is_question, filled))
    filled = [n for n in filled if n in questions or _without("about", _without("answer", [n]))]
    usual = by_name(filled, TEXTS[:1])
    eligible = [name for name in filled if name in questions or _without("title", [name])]
    hinted = _with("text_last", eligible)
    running = [name for name in worded if share(columns[name], evidence.is_prose) > 0.3]
    prose = [name for name in _without("detail", eligible) if name in running]
    # What repeats far more than other prose does describes the product.
    most = max((variety(columns[name]) for name in prose), default=0)
    varied = [name for name in eligible if variety(columns[name]) > most / 2]
    for halves in PAIRS if not (usual or by_name(varied, TEXTS)) else ():
        pair = [name for half in halves for name in eligible if mentions(name, half)]
        if len(pair) == len(set(pair)) == 2 and not all(mentions(n, halves[0]) for n in pair):
            return Candidates([name for name in eligible if name in pair], paired=True)
    fullest = max((len(present(columns[name])) for name in prose), default=0)
    likely = [n for n in prose if n in varied and len(present(columns[n])) > fullest / 4]
    if not preview.layout.named and taken[0] == "1" and list(columns) in (["2"], ["2", "3"]):
        last = max(columns)  # class, title, text
        longest = sum(map(len, columns[last])) >= sum(map(len, columns["2"]))
        if (preview.escapes or last in prose) and (longest or "2" not in prose):
            return Candidates([last])
    telling = list(dict.fromkeys([*by_name(varied, TEXTS), *_with("text", likely)]))
    found = usual or by_name(worded, TEXTS[:1])[:1] or telling or likely or hinted
    found = _without_twins(found or [name for name in answers if name in running], columns)
    # A title or an answer is a rival only if it holds more than the text does.
    size = {name: sum(map(len, set(columns[name]))) for name in (*found, *running)}
    longer = [name for name in running if all(size[name] > size[own] for own in found)]
    rivals = [*prose, *_without("reply", longer), *(() if found else eligible)]
    return Candidates(found, [name for name in dict.fromkeys(rivals) if name not in found])


def _without_twins(names: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[str]:
    """Of columns that hold the same value in most rows, keep the one with the fewest gaps."""
    kept: list[str] = []
    for name in sorted(names, key=lambda name: -sum(map(bool, columns[name]))):
        if not any(evidence.mostly_agree(columns[name], columns[other]) for other in kept):
            kept.append(name)
    return [name for name in names if name in kept]


def _with(kind: str, names: Collection[str]) -> list[str]:
    return [name for name in names if mentions(name, WORDS[kind])]


def _without(kind: str, names: Collection[str]) -> list[str]:
    return [name for name in names if not mentions(name, WORDS[kind])]
