"""Choose the text and label columns from their names and their values."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from reviewfit.config.specs import Source
from reviewfit.errors import UserError, option, suggestion
from reviewfit.io import evidence, headings
from reviewfit.io.evidence import Trend, distinct_share, is_prose, non_missing, share, trends
from reviewfit.io.headings import LABELS, PAIRS, TEXTS, WORDS, by_name, is_known, mentions
from reviewfit.io.path_info import CLASS_COLUMN
from reviewfit.io.ratings import class_advice, classify
from reviewfit.io.rows import Preview

_MAX_SUGGESTIONS = 3


class Candidates(NamedTuple):
    """The columns that could be the text, or the label."""

    best: list[str]
    alternatives: Sequence[str] = ()  # less likely, but worth mentioning to the user
    paired: bool = False  # `best` is the two halves of a review, such as pros and cons
    caveat: str = ""  # why `best` may be wrong, even if there is no alternative


def require(name: str, key: str, preview: Preview, file: str) -> str:
    """Return the column that the setting `key` names, by heading or by position from 1."""
    names = list(preview.columns)
    if column := headings.find_column(name, names):
        return column
    if re.fullmatch("[0-9]{1,4}", name) and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    hint = f"{_list_columns(preview)}{suggestion(name, names)}"
    raise UserError(f"{file} has no column `{name}`, which `{key}` names. {hint}")


def confirm(candidates: Candidates, key: str, preview: Preview, file: str) -> list[str]:
    """Return notes on the chosen column. Raise if there is no best candidate, or several."""
    quoted = [f"`{name}`" for name in candidates.best]
    choices = candidates.best if len(quoted) > 1 else candidates.alternatives[:_MAX_SUGGESTIONS]
    options = " or ".join(f"`{option(key, name)}`" for name in choices)
    fix = options or f"`--{key} COLUMN`"
    ask = f"Name one with `{key}`: {fix}."
    if candidates.paired:
        return [f"The text is {' and '.join(quoted)}, joined. To read one alone, give {options}."]
    if not quoted:
        raise UserError(f"No column of {file} looks like the {key}. {_list_columns(preview)} {ask}")
    if len(quoted) > 1:
        ask += " Give `--text` twice to join two columns." if key == "text" else ""
        raise UserError(f"In {file}, the {key} could be column {' or '.join(quoted)}. {ask}")
    if not options and not candidates.caveat:
        return []
    return [f"The {key} is {quoted[0]}{candidates.caveat}. If another column is meant, give {fix}."]


def no_label_error(labels: Candidates, preview: Preview, by: str | None, file: str) -> UserError:
    """Return the error for a file without a label. The column `by` is not suggested as one."""
    segments = by and headings.find_column(by, preview.columns)
    others = [name for name in preview.columns if name != segments]
    choices = [name for name in labels.alternatives if name in others][:_MAX_SUGGESTIONS]
    fix = " or ".join(f"`{option('label', name)}`" for name in choices) or "`--label COLUMN`"
    return UserError(
        f"No column of {file} looks like the label. {_list_columns(preview)} If the reviews have "
        "no ratings, give `--unrated` (in a config, `unrated: true`) to find their themes. "
        f"Otherwise, name the column with `label`: {fix}.{_class_hint(preview, others)}"
    )


def _list_columns(preview: Preview) -> str:
    names = [f"`{name[:40]}`" for name in preview.columns]
    shown = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"{'Its columns are' if preview.layout.named else 'Having no header, it has'} {shown}."


def _class_hint(preview: Preview, names: list[str]) -> str:
    """Return advice on the columns that seem to contain classes with unknown names."""
    hints = []
    for name in _without_word("detail", names):
        values = preview.columns[name]
        classes = list(dict.fromkeys(non_missing(values)))
        are_words = not any(evidence.is_number(value) or len(value) > 30 for value in classes)
        if are_words and 2 <= len(classes) <= min(7, len(values) / 2):
            hints.append(f" If it is `{name}`, {class_advice(classes, option('label', name))}.")
    folders = " If the names of files or folders are classes, give `--positive` and `--negative`."
    return "".join(hints[:_MAX_SUGGESTIONS]) or ("" if preview.layout.named else folders)


def label_candidates(preview: Preview, source: Source, guess: bool = True) -> Candidates:
    """Return the columns that contain the user's classes, or else those with a label's usual name.

    With `guess`, weaker evidence counts too: a word in the name, values such as `4 stars`, numbers
    that rise with the praise in the texts, or a class in the file's path.
    """
    matching = [name for name in preview.columns if _has_class(name, preview, source.classes)]
    if matching or (source.classes and not guess):
        return Candidates(by_name(matching, LABELS) or _with_word("category", matching) or matching)

    # Collect the evidence. Each list is the names of the columns that pass one test.
    columns = {name: cells for name, cells in preview.columns.items() if name != CLASS_COLUMN}
    known = [name for name in columns if by_name([name], LABELS)]
    short = [name for name in known if share(columns[name], is_prose) < 0.3]
    numeric = [name for name in columns if share(columns[name], evidence.is_in_rating_range) > 0.8]
    questions = _without_word("counting", list(filter(headings.is_question, numeric)))
    explicit = [name for name in numeric if share(columns[name], evidence.is_explicit_rating) > 0.8]
    allowed = {*questions, *explicit, *_without_word("not_label", numeric)}
    possible = [name for name in numeric if name in allowed] if len(columns) > 1 else []
    hinted = _with_word("label", possible)
    by_reviewer = _with_word("reviewer", hinted)
    by_values = [name for name in possible if name in explicit]
    by_values += [name for name in preview.classes if name in possible and name not in by_values]
    # A number that is constant within each hotel or product is not the reviewer's rating.
    items = [columns[name] for name in _with_word("subject", columns)]
    constant = [name for name in numeric if evidence.is_constant_within(columns[name], items)]
    usual = by_name(numeric, LABELS[:2]) or by_name(short, LABELS[:2])
    trend = trends(columns, numeric) if constant or numeric != usual else {}
    rising = [name for name in trend if trend[name] == "follows"]
    by_tone = [name for name in rising if name in possible]
    by_path = [CLASS_COLUMN] if CLASS_COLUMN in preview.columns else []

    # Choose by the strongest evidence that any column has.
    evident = usual or by_reviewer or hinted or by_name(numeric, LABELS) or by_values
    by_range = [] if evident or by_tone else _plausible_scales(preview, possible, trend)
    best = (evident or by_tone or by_range or by_path or by_name(short, LABELS)) if guess else usual
    if not best:
        return Candidates([], numeric)
    best = _drop_duplicates(best, preview.columns)
    finer = [n for n in possible if evidence.is_derived_from(preview.columns[best[0]], columns[n])]
    if finer and len(best) == 1 and not by_name(best, LABELS[:1]):
        return Candidates(_drop_duplicates(finer, columns), best)

    # List the alternatives, and replace a choice that is constant within each hotel or product.
    no_best_rises = set(best).isdisjoint(rising)
    likely = [*best, *by_reviewer, *(name for name in numeric if is_known(name, LABELS[1:]))]
    likely += [*hinted, *by_values, *(rising if no_best_rises else ())]
    if by_range:
        likely += by_path
    if by_tone and not evident:
        likely += [name for name in possible if trend[name] != "unrelated"]
    if set(best) & set(constant):
        likely += possible
    varying = [name for name in best if name not in constant]
    best = varying or by_reviewer or (by_tone if no_best_rises else []) or best
    caveat = ""
    if best[0] in constant and best[0] not in rising:
        caveat = ", though it never changes within a hotel or product"
    elif not usual and trend.get(best[0]) == "unrelated":
        caveat = ", though it does not rise with the praise in the texts"
    elif by_range and preview.layout.named:
        caveat = ", only because its numbers fill a usual scale"
    return Candidates(best, [n for n in dict.fromkeys(likely) if n not in best], caveat=caveat)


def _plausible_scales(preview: Preview, names: list[str], trend: Mapping[str, Trend]) -> list[str]:
    """Return the columns among `names` that could be the label from their numbers alone."""
    columns, has_class = preview.columns, CLASS_COLUMN in preview.columns
    if not preview.layout.named:  # in a file of one class, a column with both 0 and 2 is a count
        return [name for name in names if not (has_class and {"0", "2"} <= set(columns[name]))]
    # With a header, the column must be the only one besides the text and any ids.
    if has_class or len(_without_word("id", columns)) != 2:
        return []
    return [n for n in names if evidence.spans_a_scale(columns[n]) and trend.get(n) != "unrelated"]


def _has_class(name: str, preview: Preview, classes: Sequence[str]) -> bool:
    values = {*preview.columns[name], *preview.classes.get(name, ())} if classes else ()
    has_match = any(classify(value[:2000], classes, ()).value == 1 for value in values)
    return has_match and not is_known(name, TEXTS)


def text_candidates(preview: Preview, taken: Sequence[str | None]) -> Candidates:
    """Return the columns that could be the text, other than `taken`, whose first is the label.

    A usual name takes precedence, then a pair such as pros and cons, then prose, and last a name
    that ends in a word such as `comment`.
    """
    columns = {n: cells for n, cells in preview.columns.items() if n not in (*taken, CLASS_COLUMN)}
    if len(preview.columns.keys() - {CLASS_COLUMN}) == 1:
        return Candidates(list(columns))

    # Collect the evidence. A survey's question is never excluded for a word in its heading.
    textual = [name for name in columns if share(columns[name], evidence.is_number_or_flag) < 0.9]
    filled = [name for name in _without_word("not_text", textual) if non_missing(columns[name])]
    answers = _without_word("reply", _with_word("answer", filled))
    questions = list(filter(headings.is_question, filled))
    not_metadata = _without_word("about", _without_word("answer", filled))
    possible = [name for name in filled if name in questions or name in not_metadata]
    usual = by_name(possible, TEXTS[:1])
    eligible = [name for name in possible if name in questions or _without_word("title", [name])]
    all_prose = [name for name in textual if share(columns[name], is_prose) > 0.3]
    prose = [name for name in _without_word("detail", eligible) if name in all_prose]
    # Prose that repeats far more often than other prose does is a product's description.
    top_share = max((distinct_share(columns[name]) for name in prose), default=0)
    varied = [name for name in eligible if distinct_share(columns[name]) > top_share / 2]
    top_count = max((len(non_missing(columns[name])) for name in prose), default=0)
    likely = [n for n in prose if n in varied and len(non_missing(columns[n])) > top_count / 4]

    if not (usual or by_name(varied, TEXTS)):
        for halves in PAIRS:
            pair = [name for half in halves for name in eligible if mentions(name, half)]
            if len(pair) == len(set(pair)) == 2 and not all(mentions(n, halves[0]) for n in pair):
                return Candidates([name for name in eligible if name in pair], paired=True)
    # Without a header, the usual columns are the class, an optional title, and the text.
    if not preview.layout.named and taken[0] == "1" and list(columns) in (["2"], ["2", "3"]):
        last = max(columns)
        is_longest = sum(map(len, columns[last])) >= sum(map(len, columns["2"]))
        if (preview.escapes or last in prose) and (is_longest or "2" not in prose):
            return Candidates([last])
    hinted = list(dict.fromkeys([*by_name(varied, TEXTS), *_with_word("text", likely)]))
    best = usual or by_name(textual, TEXTS[:1])[:1] or hinted or likely
    best = best or _with_word("text_last", eligible) or [n for n in answers if n in all_prose]
    best = _drop_duplicates(best, columns)
    # A title or an answer is an alternative only if it contains more text than the best column.
    size = {name: sum(map(len, set(columns[name]))) for name in (*best, *all_prose)}
    longer = [name for name in all_prose if all(size[name] > size[chosen] for chosen in best)]
    alternatives = [*prose, *_without_word("reply", longer), *(() if best else eligible)]
    return Candidates(best, [name for name in dict.fromkeys(alternatives) if name not in best])


def _drop_duplicates(names: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the names, keeping only the fullest of any columns that are equal in most rows."""
    kept: list[str] = []
    for name in sorted(names, key=lambda name: -sum(map(bool, columns[name]))):
        if not any(evidence.mostly_agree(columns[name], columns[other]) for other in kept):
            kept.append(name)
    return [name for name in names if name in kept]


def _with_word(kind: str, names: Collection[str]) -> list[str]:
    return [name for name in names if mentions(name, WORDS[kind])]


def _without_word(kind: str, names: Collection[str]) -> list[str]:
    return [name for name in names if not mentions(name, WORDS[kind])]
