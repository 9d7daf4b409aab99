"""English words that carry grammar rather than meaning."""

_PRONOUNS = """i me my myself you your yours yourself yourselves he him his himself she her hers herself it its
itself we our ours ourselves they them their theirs themselves who whom what which"""
_DETERMINERS = "a an the this that these those all any both each few more most no other own same some such"
_AUXILIARIES = "am are be been being is was were do does did doing had has have having can should will"
_PREPOSITIONS = """about above after against at before below between by down during for from in into of off on out
over through to under up with"""
_CONJUNCTIONS = "and as because but if nor or so than until while"
_ADVERBS = "again further here how just not now once only then there too very when where why"
_NEGATED = "aren couldn didn doesn don hadn hasn haven isn mightn mustn needn shan shouldn wasn weren won wouldn"
_CONTRACTIONS = "it's she's should've that'll you'd you'll you're you've ain d ll m ma o re s t ve y"

FUNCTION_WORDS = frozenset(
    " ".join(
        [_PRONOUNS, _DETERMINERS, _AUXILIARIES, _PREPOSITIONS, _CONJUNCTIONS, _ADVERBS, _NEGATED, _CONTRACTIONS]
    ).split()
    + [f"{stem}'t" for stem in _NEGATED.split()]
)
"""The same set as TextAttack's stop words, so that `pwws` can match it."""
