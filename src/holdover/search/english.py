"""What a search needs to know of English, beyond what the index's stemmer does."""

_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten,
    fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone, grow grew grown, hear heard, hide hid hidden, hold held, keep kept,
    know knew known, leave left, lose lost, make made, man men, meet met, pay paid, person people, ride rode ridden,
    run ran, say said, see saw seen, sell sold, send sent, sing sang sung, speak spoke spoken, spend spent, swim swam,
    take took taken, teach taught, tell told, think thought, throw threw thrown, wear wore worn, win won, woman women,
    write wrote written
"""
FORMS = {word: tuple(group.split()) for group in _IRREGULAR.split(",") for word in group.split()}
"""For an irregular word, all of its forms: a question asks "did she buy", and its answer says "I bought"."""

_ASKING = """
    use uses used using want wanted user decide decided decision reason reasoning happen happened cause caused turn
    turned end ended actually actual real really get got make made say said tell know think go went way thing things
    need let lets ok okay yeah yes maybe like look see try check sure help explain still already ever instead rather
"""
ASKING_WORDS = frozenset(_ASKING.split())
"""Words with which a question or a request is put. They say little of its subject, however rare they are."""

TIME_WORDS = (
    *("yesterday", "today", "tonight", "tomorrow", "last", "next", "ago", "since", "recently"),
    *("week", "weekend", "month", "year", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
)
