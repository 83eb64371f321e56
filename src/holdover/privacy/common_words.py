"""Lists the words that give nothing away, and so are not redacted after they have stood in a private span."""

_ENGLISH = """
    able about above accept access account across act action active actual actually add additional address admin after
    afternoon again against age agent ago agree ahead all allow allowed almost alone along already also although always
    among amount and another answer any anybody anyone anything anyway anywhere api app appear application apply are
    area aren around ask assistant attach available avoid away back bad bank base based basic because become been before
    began begin behind being believe belong below beside best better between big birth birthday bit body book born boss
    both bottom break bring broke broken brought build built business busy but button buy call came can cannot card care
    careful carry case cause certain chance change chat check child choose city clean clear click client close colleague
    come comment common company complete confidential confirm connect connection consider contact contain continue copy
    correct cost could couldn count country course cover create credential current currently customer cut daily date day
    deal dear decide default delete describe detail did didn different direct does doesn doing don done down draft
    during each earlier early easy edit either else email employee empty end enough enter entire even evening ever every
    everyone everything exact exactly example except exist expect explain extra fact fail false family far fast feel few
    field fill final find fine finish first fix follow for forget forgot form forward found free friend from front full
    future gave general get getting give given going gone good got great group guess had hand happen hard has hasn have
    haven having he head hear hello help her here hers hidden hide high him his hold home hope hour how however idea
    ignore important include info information inside instead internal into isn issue item its itself job just keep kept
    key kind knew know known large last late later latest least leave left less let level life like likely limit line
    link list little live local login long look lose lost lot low made mail main make manager many matter may maybe mean
    meeting member mention message might mind mine minute miss moment money month more morning most move much must
    myself name near need needed neither never new next night nobody none nor normal not note nothing now number off
    offer office often okay old once one only onto open option order other otherwise our ours out outside over own owner
    page paid part partner pass passphrase password past pay payment people per perhaps person personal phone pick pin
    place plan please point possible prefer pretty price private probably problem project provide public put question
    quick quite rather read ready real really reason receive recent record redacted remember remove repeat replace reply
    report request require rest result return review right rule run running safe said salary same save saw say second
    secret section see seem seen send sensitive sent set setting several shall share she short should shouldn show side
    sign similar simple since single site small some somebody someone something sometimes soon sorry start state stay
    step still stop store such support suppose sure system take taken talk task team tell temporary text than thank
    thanks that the their theirs them then there these they thing think third this those though thought three through
    time today together told tomorrow too took top total tried true try turn two type under understand unless until
    update upon use used user username using usual usually value very via view wait want was wasn way week well went
    were what whatever when whenever where whether which while who whole whom whose why will with within without won
    word work would wouldn write written wrong wrote year yes yesterday yet you your yours yourself
"""
_PROGRAMMING = """
    args array assert async auth await backend backup bash bearer bin branch bug cache cat class cli cluster code column
    com command commit config const content context curl data database debug def deploy deployment dev development diff
    dir directory doc docker domain echo endpoint env environment error event exit export feature file flag folder
    format frontend function git github grep header host hostname html http https image import index input install int
    json label lib library localhost log machine master merge method mode model module net network node npm null object
    org origin output package patch path pip port print process prod production program prompt pull push python query
    release remote repo repository response role root route schema script server service session shell source sql src
    ssh stage staging status stderr stdout string subject sudo summary table tag target test tmp todo token tool url usr
    var variable version web www yaml
"""
_OTHER_LANGUAGES = """
    aber auch auf aus bitte das dass dem den der die ein eine einen für hat ich ist mein meine mit nicht oder sie sind
    und von wir avec ces dans des elle est les mais mes mon mot nous par pas passe pour que qui sur une vous como con
    del esta este las los más para pero por son una uno não meu minha uma che non sono een het niet van voor zijn для
    или как мой моя это что пароль passwort contraseña senha
"""

COMMON_WORDS = frozenset((_ENGLISH + _PROGRAMMING + _OTHER_LANGUAGES).split())
PARTICLES = frozenset(
    "的了是我你他她它们們在和与與这這那有就不也都要用请請把给給为為到个個吗嗎のはがをにでとですまもからた"
)
"""Chinese and Japanese characters that only join others."""

_ENDINGS = ("s", "es", "d", "ed", "ing", "ly")


def is_common(word: str) -> bool:
    """True if a word in lower case is an everyday one, or a plain inflection of one."""
    if word in COMMON_WORDS:
        return True
    stems = [word.removesuffix(ending) for ending in _ENDINGS if word.endswith(ending)]
    return any(len(stem) > 2 and (stem in COMMON_WORDS or stem + "e" in COMMON_WORDS) for stem in stems)
