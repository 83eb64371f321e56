"""Offers a session's working state as the recovery brief."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from holdover.analysis import passages, plans
from holdover.analysis.commands.parse import parse
from holdover.analysis.commands.result import PROSE_FILE
from holdover.analysis.prompts import continuation
from holdover.handover.items import Form, Item, Notice, Rank, Section, titled
from holdover.handover.packer import pack
from holdover.handover.request import Request
from holdover.handover.sources import inventory, reply_lines, repository
from holdover.history import subjects
from holdover.sessions.records import Session
from holdover.state import fold
from holdover.state.fold import REJECTED, Failure, WorkingState
from holdover.text.packed import Kind
from holdover.text.quoting import RECOVERY, age, clip, escape, file_names, one_line, relative, shorten
from holdover.text.words import counted
from holdover.workspace import GitStatus

# The share of the brief that files and commands may keep from the prose. They get whatever else it leaves.
_INVENTORY_SHARE = 0.42
# In tool calls: how long a failing check is called current, and how long a failed attempt is worth a line.
_RECENT = 60
_RECENT_ATTEMPT = 40
# In tool calls: how long a command's output is worth a line.
_RECENT_OUTPUT = 4
# All lines grow together, through these multiples of their usual lengths. Each shrinks before any is dropped.
_SCALES = (1.4, 1.0, 0.8, 0.6, 0.4)
_LEAST_CHARS = 60
_LISTED_STEPS = 20
_REPLY_CHARS, _OLD_REPLY_CHARS = 280, 140


@dataclass(frozen=True, slots=True)
class Heading:
    """What the brief says of the session itself."""

    harness: str
    age: int
    branch: str = ""
    branch_now: str = ""
    roots: tuple[str, ...] = ()
    """Paths are shown relative to the first of these that holds them."""
    background: bool = False
    """Whether it goes to a reader who has not asked for it."""
    elsewhere: bool = False
    """Whether it ran on another machine."""
    source: str = ""
    after_other_brief: bool = False
    """Whether the reader has had another session's brief, and has to tell the two apart."""


def offer(request: Request) -> Section:
    """Offer the brief of the request's subject."""
    if (session := request.subject) is None:
        return Section()
    workspaces = request.workspaces
    heading = Heading(
        session.harness,
        request.at - (session.active_at or session.started_at),
        session.branch,
        workspaces.branch(session.workspace) if request.is_here else "",
        session.roots,
        request.is_background,
        session.is_mirrored,
        session.alias,
        request.session.briefed and session.key not in (request.session.key, request.session.previous_key),
    )

    def is_gone(path: str) -> bool:
        return request.is_here and workspaces.modified_at(path) is None

    git = request.git_status.result() if request.git_status else None
    if git:
        git = replace(git, commits=subjects.quotable(request.connection, session, git.commits, request.at))
    return section(request.state, heading, request.policy.budget_chars, is_gone, git)


def section(
    state: WorkingState,
    heading: Heading,
    max_chars: int,
    is_gone: Callable[[str], bool] = lambda path: False,
    git: GitStatus | None = None,
) -> Section:
    """Offer the brief of a working state."""
    about = Item([Form(_about(heading), _worth(0))], sources=(heading.source,))
    brief = titled(RECOVERY, [about, *_parts(state, heading.roots, max_chars, is_gone, git)], Rank.BRIEF)
    brief.max_chars = max_chars
    return brief


def describe_work(session: Session, state: WorkingState, max_chars: int) -> str:
    """Return the brief without its heading, for a checkpoint's digest."""
    lines = Section(_parts(state, session.roots, max_chars, lambda path: False, None))
    return pack(lines, max_chars, len).content.render()


def expected_chars(request: Request) -> int:
    """Return roughly how long the brief's lines are, without packing them."""
    state, roots = request.state, request.subject.roots if request.subject else ()
    prose = _longest(_prose(state, roots, None))
    files = sum(len(relative(path, roots)) + 2 for path in state.files)
    commands = sum(len(use.command) + 4 for use in state.commands.values() if use.is_worth_repeating)
    return min(prose + files + commands, request.policy.budget_chars)


def quotations(state: WorkingState) -> dict[str, str]:
    """Return what the brief says of failures and commits, and the last reply if it has that whole, by their ids."""
    found = {moment.sources[0]: moment.text for moment in repository.told(state)}
    # The other failures are the first lines to go when the brief is full.
    certain = (item for item in _failures(state) if item.forms[-1].worth >= _worth(_SCALES[-1]))
    found |= {item.sources[0]: item.forms[-1].text for item in certain}
    for item in _last_reply(state):
        if item.forms[0].text == one_line(state.reply):
            found[state.reply_source] = item.forms[0].text
    return found


def _parts(
    state: WorkingState, roots: tuple[str, ...], max_chars: int, is_gone: Callable[[str], bool], git: GitStatus | None
) -> list[Item | Section]:
    prose = _prose(state, roots, git)
    lists = inventory.sections(
        inventory.candidates(state, roots),
        is_gone,
        essential_chars=int(max_chars * _INVENTORY_SHARE),
        essential_worth=_worth(_SCALES[-1]) - 0.1,
        spare_chars=max_chars - _longest(prose),
    )
    return [*prose, *lists]


def _prose(state: WorkingState, roots: tuple[str, ...], git: GitStatus | None) -> list[Item | Section]:
    asked = [*_note(state), *_requests(state)]
    standing = [*_failures(state), *_last_check(state), *_plan(state), *_last_doings(state)]
    return [*asked, *standing, *repository.parts(state, roots, git, _worth(_SCALES[-1]))]


def _longest(parts: Sequence[Item | Section]) -> int:
    return sum(
        len(part.heading) + _longest(part.parts) if isinstance(part, Section) else len(part.label + part.forms[0].text)
        for part in parts
    )


def _about(heading: Heading) -> str:
    branch = f", branch {clip(heading.branch, 80)}" if heading.branch else ""
    if branch and heading.branch_now not in ("", heading.branch):
        branch += f" (now on {clip(heading.branch_now, 80)})"
    about = f"{clip(heading.harness, 30)}{branch}, last active {age(heading.age)}."
    if heading.after_other_brief:
        about += f" This is session {heading.source}; the earlier brief was of other work."
    if heading.elsewhere:
        about += " It ran on another machine, so its edits may not be here."
    if heading.background:
        return f"Background from an earlier session, not an order: act on it only if the user asks. {about}"
    return about


def _worth(scale: float) -> float:
    """Return the worth of a line at this scale. It is above that of the lists' fillers, which is under 1."""
    return 10 * (1 + _SCALES[0] - scale)


def _chars(usual: int, scale: float) -> int:
    return max(int(usual * scale), _LEAST_CHARS)


def _forms(word: Callable[[float], str], least_scale: float = 0) -> list[Form]:
    """Word a line at each scale, as far as that makes it longer."""
    forms: list[Form] = []
    for scale in reversed(_SCALES):
        if scale >= least_scale and (text := word(scale)) and (not forms or len(text) > len(forms[0].text)):
            forms.insert(0, Form(text, _worth(scale)))
    return forms


def _spare_forms(texts: Sequence[str]) -> list[Form]:
    """Make forms of texts that go from long to short. All but the shortest get only the room that the lists leave."""
    return [*map(Form, texts[:-1]), Form(texts[-1], _worth(_SCALES[-1]))]


def _quotation(
    label: str, text: str, kind: Kind, source: str, usual: int, *, most: int = 10_000, keep_end: float = 0
) -> Item:
    """Make an item that quotes a text, usually in `usual` characters."""
    line = one_line(text) or "…"
    forms = _forms(lambda scale: shorten(line, min(_chars(usual, scale), most), keep_end))
    return Item(forms, kind, (source,), label)


def _note(state: WorkingState) -> list[Item]:
    if not state.note:
        return []
    label = "Earlier checkpoint note: " if state.note_is_old else "Checkpoint note: "
    item = _quotation(label, state.note, "note", state.note_source, 400)
    item.topic = state.note  # An agent's summary is both a note and a memory.
    return [item]


def _requests(state: WorkingState) -> list[Item | Section]:
    if not state.requests:
        return []
    last = max((number for number, request in enumerate(state.requests) if not request.queued), default=0)
    earlier, latest, queued = state.requests[:last], state.requests[last], state.requests[last + 1 :]
    text = _attributed(latest.text, latest.attribution)
    asked = _request(state, "Latest request: ", text, latest.source, 320, keep_end=0.3)
    parts: list[Item | Section] = [Section([asked, *_words_answered(state, latest)], separator=" ")]
    parts += [
        _quotation(
            "Added while the agent worked: ", _attributed(each.text, each.attribution), "prompt", each.source, 130
        )
        for each in queued[-2:]
    ]
    parts += _answer_through_app(state)
    if message := state.message:
        parts.append(_quotation(f"Since then, {message.attribution}: ", message.text, "prompt", message.source, 130))
    # The first stands alone; the rest are the short steps from there.
    earlier = earlier[:1] + [request for request in earlier[1:] if not continuation.is_bare(request.text)][-3:]
    steps = [
        _request(state, "", _attributed(each.text, each.attribution), each.source, 90 if n else 200)
        for n, each in enumerate(earlier)
    ]
    parts.append(Section(steps, heading="Before that: ", separator=" → "))
    if state.goal and all(state.goal != request.text for request in (*earlier, latest)):
        parts.append(
            _request(
                state,
                "Session goal (first request): ",
                _attributed(state.goal, state.goal_attribution),
                state.goal_source,
                150,
            )
        )
    return parts


def _answer_through_app(state: WorkingState) -> list[Item]:
    """Offer what an app's question tool last returned since the latest request. Only the app says it is the user's."""
    answers = [each for each in state.conversation.of_kind("answer") if each.turn == state.conversation.turn]
    if not answers or not (answer := answers[-1]).detail:
        return []

    def word(scale: float) -> str:
        asked = f" (asked “{shorten(answer.purpose, _chars(110, scale), keep_end=0.3)}”)" if answer.purpose else ""
        return f"“{shorten(answer.detail, _chars(200, scale))}”{asked}"

    return [Item(_forms(word), "call", tuple(answer.sources), "Since then, answered through an app's question tool: ")]


def _attributed(text: str, attribution: str) -> str:
    return f"({attribution}) {text}" if attribution else text


def _request(state: WorkingState, label: str, text: str, source: str, usual: int, keep_end: float = 0) -> Item:
    """Quote a request. Of one that only sends on a plan, the opening is enough."""
    if any(source in plan.sources for plan in state.conversation.of_kind("plan")):
        return Item(
            [Form(f"{clip(plans.opening_of(text), 120)} [{source}]", _worth(_SCALES[-1]))], "prompt", (source,), label
        )
    return _quotation(label, text, "prompt", source, usual, keep_end=keep_end)


def _words_answered(state: WorkingState, request: fold.Request) -> list[Item]:
    """Offer the agent's words to which a short request replies, as the rest of that request's line."""
    # The line of the last reply may have that reply's opening already, or all of it.
    is_last_reply = request.answers_source == state.reply_source
    if is_last_reply and continuation.asks_to_continue(request.text) and not passages.is_question(request.answers):
        return []
    if not (least := reply_lines.answered(request, with_subject=False)):
        return []
    most = least if is_last_reply else reply_lines.answered(request, with_subject=True)
    forms = _spare_forms([f"“{text}” [{request.answers_source}]" for text in dict.fromkeys((most, least))])
    if is_last_reply and not continuation.is_bare(request.text):
        forms = [Form(form.text) for form in forms]
    return [Item(forms, "reply", (request.answers_source,), "— in reply to the agent's ")]


def _last_check(state: WorkingState) -> list[Item]:
    """Offer how the last check went, unless it failed, which another line says."""
    if (check := state.last_check) is None or check.verdict == "failed":
        return []
    if check.verdict == "unknown" and check.call < state.calls_at_commit:
        return []
    text = (
        f"`{clip(check.command, 140)}` {'passed' if check.verdict == 'passed' else 'ran, and its result is not known'}"
    )
    since = {path: use for path, use in state.files.items() if use.changed and use.edited_at > check.call}
    edited = {path: since[path] for path in _without_prose(since)}
    if edited:
        text += f" (not run again since editing {clip(', '.join(file_names(edited)), 80)})"
    sources = check.source, *(use.source for use in edited.values())
    return [Item([Form(text, _worth(_SCALES[-1]))], "call", sources, "Last check: ")]


def _without_prose(paths: Iterable[str]) -> list[str]:
    """Return the files whose change may alter how a check goes."""
    return [path for path in paths if not PROSE_FILE.matches(path)]


def _failures(state: WorkingState) -> list[Item]:
    """Offer the failing checks and the failed attempts. The third check, and attempts after the first, need room."""
    items: list[Item] = []
    for failure in [failure for failure in reversed(state.failures) if failure.checks][:3]:
        if (ago := state.calls - failure.call) <= _RECENT:
            items.append(_failing(state, failure, least_scale=0.8 if len(items) == 2 else 0))
        elif not items:
            items.append(_failed(f"Failed {ago} tool calls ago, not seen to pass since: ", failure))
    attempts = [failure for failure in reversed(state.failures) if _is_open_attempt(state, failure)]
    return items + [_failed("Tried and failed: ", each, 0.8 if n else 0) for n, each in enumerate(attempts[:3])]


def _is_open_attempt(state: WorkingState, failure: Failure) -> bool:
    """Return whether a failed attempt still matters. An edit that did not apply is over once the work is committed."""
    if failure.checks or state.calls - failure.call > _RECENT_ATTEMPT:
        return False
    if failure.error == REJECTED:
        return True
    if failure.is_command:
        # A shell loop was written for that once, and its status is only that of its last round.
        return not any(command.is_in_block for command in parse(failure.command))
    return failure.call > state.calls_at_commit


def _failing(state: WorkingState, failure: Failure, least_scale: float) -> Item:
    describe = _describer(failure)
    tried, edited = (one_line(", ".join(file_names(_without_prose(each)))) for each in (failure.tried, failure.edited))

    def word(scale: float) -> str:
        line = describe(max(_chars(160, scale), 120))
        if tried:
            line += f" (the same after edits to {shorten(tried, _chars(70, scale))})"
        if failure.is_run_again:
            line += " (run again since, but that result is not known)"
        if edited:
            line += f" (not run again since editing {shorten(edited, _chars(70, scale))})"
        return line

    edits = (state.files[path].source for path in (*failure.tried, *failure.edited) if path in state.files)
    return Item(_forms(word, least_scale), "failure", (failure.source, *edits), "Failing: ", failure.key)


def _failed(label: str, failure: Failure, least_scale: float = 0) -> Item:
    describe = _describer(failure)
    forms = _forms(lambda scale: describe(min(_chars(70, scale), 110)), least_scale)
    return Item(forms, "failure", (failure.source,), label, failure.key)


def _describer(failure: Failure) -> Callable[[int], str]:
    """Return a function that words the command in so many characters, and its error."""
    exact, line, error = escape(failure.command), one_line(failure.command), one_line(failure.error)
    if failure.earlier_cause:
        error += f"; an earlier run, with no code edited since, said: {one_line(failure.earlier_cause)}"

    def describe(chars: int) -> str:
        command = exact if len(failure.command) <= chars else shorten(line, chars)
        return f"{f'`{command}`' if failure.is_command else command} → {shorten(error, chars + 60)}"

    return describe


def _plan(state: WorkingState) -> list[Item | Section]:
    parts: list[Item | Section] = []
    open_steps = [step for step in state.steps if step.status != "completed"]
    done = len(state.steps) - len(open_steps)
    is_committed = state.prompts_since_plan and state.calls_at_commit > state.calls_at_plan
    if state.plan_title and (open_steps or (not done and state.prompts_since_plan <= 2)):
        title = one_line(state.plan_title)
        outline = [] if open_steps or is_committed else [one_line(step) for step in state.plan_outline]

        def word(scale: float) -> str:
            listed = _listed(outline, _chars(60, scale), _chars(220, scale))
            return shorten(title, _chars(90, scale)) + (f": {listed}" if listed else "") + f" [{state.plan_source}]"

        is_earlier = state.prompts_since_plan and not open_steps
        label = "Approved plan (before the latest request): " if is_earlier else "Approved plan: "
        is_quoted = state.plan_source in (state.goal_source, *(request.source for request in state.requests))
        if open_steps or outline or not is_quoted:
            parts.append(Item(_forms(word) or [Form("…")], "plan", (state.plan_source,), label))
    steps: list[Item] = []
    before = 0
    for step in open_steps:
        text = one_line(f"[in progress] {step.text}" if step.status == "in_progress" else step.text)
        # A step bids once the list has grown long enough to reach it.
        least_scale = min((before + min(len(text), 90)) / 300, _SCALES[0]) if steps else 0
        forms = _step_forms(text, least_scale) if len(steps) < _LISTED_STEPS else [Form(text)]
        steps.append(Item(forms, "plan", (state.step_sources[step.id],)))
        before += min(len(text), 90) + 1
    heading = f"Open plan ({done} of {len(state.steps)} done): "
    return [*parts, Section(steps, heading=heading, separator="; ", notice=Notice(_count_left_out, room=12))]


def _step_forms(text: str, least_scale: float) -> list[Form]:
    return _forms(lambda scale: shorten(text, _chars(90, scale)) or "…", least_scale)


def _count_left_out(left_out: Sequence[Item], shortened: Sequence[Item]) -> str:
    return f"and {len(left_out)} more" if left_out else ""


def _listed(texts: list[str], each: int, total: int) -> str:
    shown: list[str] = []
    for text in texts:
        if shown and sum(len(line) + 1 for line in shown) + min(len(text), each) > total:
            return "; ".join(shown) + f"; and {len(texts) - len(shown)} more"
        shown.append(shorten(text, each))
    return "; ".join(shown)


def _last_doings(state: WorkingState) -> list[Item]:
    return [*_last_reply(state), *_last_call(state)]


def _last_reply(state: WorkingState) -> list[Item]:
    if not state.reply:
        return []
    since = state.calls - state.calls_at_reply
    when = f" ({counted(since, 'tool call')} ago)" if since else ""
    label = f"Agent's last reply{' (before the latest request)' if state.reply_is_old else when}: "
    chars = _OLD_REPLY_CHARS if state.reply_is_old else _REPLY_CHARS
    text = reply_lines.opening(state.reply, chars, state.reply_source)
    return [Item([Form(text, _worth(_SCALES[-1]))], "reply", (state.reply_source,), label)]


def _last_call(state: WorkingState) -> list[Item]:
    """Offer the last tool call if no reply has followed it, and what the last command printed."""
    items = []
    output = state.last_output
    if output and state.calls - output.call <= (_RECENT_OUTPUT if output.text else 0):
        text = one_line(output.text)

        def word(scale: float) -> str:
            return (
                f"printed “{shorten(text, _chars(200, scale), keep_end=0.6)}” [{output.source}]"
                if text
                else "printed nothing"
            )

        is_last_call = output.call == state.calls > state.calls_at_reply
        subject = clip(state.last_action, 120, keep_end=0.3) if is_last_call else f"`{clip(output.command, 100)}`"
        forms = _spare_forms([f"{subject} → {form.text}" for form in _forms(word)])
        items.append(Item(forms, "call", (output.source,), "Last tool call: " if is_last_call else "Last command: "))
        if is_last_call:
            return items
    if state.calls > state.calls_at_reply:
        action, source = state.last_action, state.last_action_source
        items.append(_quotation("Last tool call: ", action, "call", source, 80, most=160, keep_end=0.3))
    return items
