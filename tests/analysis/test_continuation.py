"""Which prompts ask to go on with earlier work. The wordings are model-written."""

import pytest

from holdover.analysis.prompts import continuation


def each(text):
    return [prompt.strip() for line in text.strip().splitlines() for prompt in line.split("|")]


CERTAIN = each("""
    continue | Continue. | contineu | pls continue 🙏 | carry on | keep going! | go on | go ahead | proceed | resume
    ok lets keep going with the rounding | Let's pick up where we left off | could you pick this back up?
    Hi! Can you continue from where you stopped? | continue working on the CSV export | continue the refactor
    continue, but use Decimal for the tax too | continue and add tests | finish what you started | finish it
    wrap it up | do the rest | back to work | get back to what we were doing | start from where we left off yesterday
    where were we? | Where did we leave off? | what's left to do? | what were we working on | catch me up
    remind me where we were | how far did we get with the migration? | We were in the middle of the Decimal change
    Claude hit its usage limit, please take over | sorry, my laptop died. carry on | I'm back, let's continue
    take over from codex | continue what Claude was doing | finish what codex started | resume the previous session
    proceed with the plan | continue with step 3 | I'd like you to keep working on the parser | take it from here
    good morning, shall we continue? | continue fixing the failing tests | please resume work on the importer
    same task as before | anything left from last time? | let's get this finished | picking up where we left off
    what did we do last time? let's keep going | look at the previous session and continue | 把剩下的做完
    请继续 | 繼續 | 好的，继续吧 | 继续之前的工作 | 接着做 | 我们上次做到哪了？ | 从上次停下的地方继续
    继续实现登录功能
    続けて | 続きをお願いします | 前回の続きから | 作業を再開してください | 계속 | 계속해 주세요 | 이어서 진행해줘
    продолжай | Продолжай, пожалуйста | давай продолжим | продолжи с того места, где остановились | продовжуй
    на чём мы остановились? | weiter | Mach bitte weiter | bitte weitermachen | lass uns mit der Rundung weitermachen
    Wo waren wir? | continúa | sigue por favor | sigamos con el redondeo | ¿Dónde nos quedamos? | pode continuar
    continue de onde paramos | on continue | continue s'il te plaît | reprends là où on s'est arrêté | continuez
    vai avanti | continua pure | ga verder | fortsätt | jatka | kontynuuj | pokračuj | devam et | lanjutkan
    kaldığımız yerden devam edelim | tiếp tục đi | ทำต่อ | जारी रखो | استمر | תמשיך | συνέχισε | folytasd
""")
IF_A_SESSION_HAS_IT = each("""
    finish the invoice rounding | back to the invoice rounding | resume the invoice rounding | wrap up the rounding
    the invoice rounding is half done, carry on | what's the status of the invoice rounding? | keep rounding invoices
    termina el invoice rounding | let's complete the rounding of invoices
""")
NEW_WORK = each("""
    continue statements in the parser are broken | resume upload fails | Resume parsing crashes on PDFs
    `continue` is not highlighted | continue-on-error should be off in CI | continue on error in the deploy job
    Continue with Google button is misaligned | continue with Apple doesn't work on iOS | Continue.dev support
    continue, break and return have the wrong colour | continuous integration is red | resume.pdf is not served
    continue the loop when a row is empty | resume the download if the network comes back | add a resume command
    go ahead and add a dark mode | Go ahead, delete the cache | go on vacation mode should mute alerts
    Complete the task: add a health route | pick up the new config on SIGHUP | keep the old name | next page is blank
    The player should resume where I left off | Run the tests. If they pass, continue | where are the tests?
    what's next.js doing here? | finished jobs stay in the list | proceed to checkout is greyed out | hi
    carry on luggage is priced wrongly | take over the port if it is free | where are we logging errors?
    Resume from checkpoint support for the trainer | look at the previous commit | move it to the left column
    继续按钮点不了 | 点击继续后页面白屏 | 失败后继续执行下一个任务 | 続行ボタンが押せない | 手続きが遅い
    계속 오류가 나요
    sigue fallando el login | continua dando erro no build | weitere Tests schreiben | Weiter-Button geht nicht
    продолжить не работает | продолжительность считается неверно
""")
TITLE = "Move invoice rounding over to Decimal"


@pytest.mark.parametrize("prompt", CERTAIN)
def test_a_wish_to_go_on_is_recognised(prompt):
    assert continuation.wish_to_go_on(prompt).is_certain


@pytest.mark.parametrize("prompt", IF_A_SESSION_HAS_IT)
def test_a_wording_that_may_be_new_work_names_its_topic(prompt):
    wish = continuation.wish_to_go_on(prompt)
    assert not wish.is_certain
    assert wish.share_in(TITLE) > 0.6


@pytest.mark.parametrize("prompt", NEW_WORK)
def test_new_work_is_never_certain_to_be_going_on(prompt):
    wish = continuation.wish_to_go_on(prompt)
    assert wish is None or not wish.is_certain


@pytest.mark.parametrize(
    "prompt", ["resume upload fails", "continue statements in the parser are broken", "resume the upload if it stalls"]
)
def test_a_report_about_software_is_no_wish_even_where_a_session_has_its_words(prompt):
    assert continuation.wish_to_go_on(prompt) is None


def test_a_further_request_is_no_part_of_the_topic():
    assert continuation.wish_to_go_on("keep going with the rounding and then fix the cart").topic == {"round"}


@pytest.mark.parametrize(
    ("prompt", "is_bare"),
    [("请继续", True), ("ok, pick it up where we left off", True), ("continue and add tests", False)],
)
def test_only_a_prompt_that_says_nothing_else_is_bare(prompt, is_bare):
    assert continuation.is_bare(prompt) is is_bare
