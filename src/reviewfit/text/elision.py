"""The words of French, Italian and Catalan that lose their last vowel to an apostrophe.

It is a closed list, because other languages write an apostrophe inside a word: `ma'am`,
`İstanbul'a`, `aujourd'hui`. It is part of tokenizer 2, so a change needs a new version.
"""

_WORDS = """c ç d j l m n s t v qu jusqu lorsqu puisqu quoiqu
    all coll dall dell nell sull agl dagl degl negl sugl gl gliel
    un alcun ciascun nessun qualcun quest quell tutt null nient qualch qualcos altr
    anch neanch ch com cos dov quand quant qual senz sott contr dev
    bell brav brutt buon grand mezz ottim pessim pover sant prim second terz quart ultim
    vent trent quarant cinquant sessant settant ottant novant cent"""
ELIDED = frozenset(_WORDS.split())  # none has more than eight bytes
