"""Folds a session's events into its working state. The fold is pure, and the state is of bounded size.

Whatever the state quotes comes with its source, which is the short id of an event.
"""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from holdover.analysis import fetched, plans, replies
from holdover.analysis.commands import endings, errors, purpose, rerunning
from holdover.analysis.commands.result import PROSE_FILE, Call, Result, project_files, result_of
from holdover.analysis.commands.verdict import Verdict
from holdover.analysis.prompts import authorship
from holdover.analysis.prompts import continuation as requests
from holdover.analysis.prompts.directives import Instruction, update_instructions
from holdover.events import Compaction, Event, InstructionDropped, Note, Plan, Prompt, Reply, Step, Subagent, ToolCall
from holdover.state.conversation import Conversation
from holdover.state.last_output import LastOutput, last_output_of
from holdover.text.quoting import clip

# Raise it whenever the fold changes. States that an older one stored are then folded anew.
FOLD = 14

HALF_LIFE = 30
"""In tool calls: how fast a use of a file or command counts for less."""
REJECTED = "the user rejected it"
"""The error of a call that the user did not allow."""

_KEPT_USES = 120
_KEPT_REQUESTS = 6
_KEPT_FAILURES = 12
_KEPT_STEPS = 100
_KEPT_QUERIES = 20
_TEXT_CHARS = 1500
_COMMAND_CHARS = 300
_LONGEST_COMMAND = 20_000
# A request shorter than this, such as "go with option 1", often leans on what the agent had just said.
_SHORT_REQUEST = 120
# In tool calls: how soon a command must follow a failed one, to count as its replacement.
_SOON_AFTER = 4
_HABIT = 0.15
_SUBAGENT_WEIGHT = 0.3
_NOT_READ_YET = LastOutput("", "", 0, "")


@dataclass(slots=True)
class Use:
    """How much and how lately a file or a command was used."""

    weight: float = 0
    call: int = 0
    count: int = 0
    changed: bool = False
    command: str = ""
    """As it was last run with success."""
    cwd: str = ""
    source: str = ""
    """A changed file's last edit, another file's last read, or a command's last run with success."""
    edited_at: int = 0
    """How many tool calls had been made when the file was last edited."""
    is_worth_repeating: bool = False
    """Whether the command passed, does no harm, and is a check or took the place of one that failed."""

    def score(self, calls: int) -> float:
        """Return its weight, faded by the tool calls since its last use."""
        return float(self.weight * 0.5 ** ((calls - self.call) / HALF_LIFE))

    def rank(self, calls: int) -> float:
        """Return its score with a bonus for habit: what was gone back to before will be again, even after a pause."""
        return self.score(calls) + _HABIT * min(self.count - 1, 5)


@dataclass(slots=True)
class Failure:
    """A command or an edit that failed, and has not succeeded since."""

    result: Result
    command: str
    """As it was typed, or for an edit a few words."""
    call: int
    runs: int = 1
    tried: list[str] = field(default_factory=list)
    """The files that were edited between runs, to no avail."""
    edited: list[str] = field(default_factory=list)
    """The files edited since the last run."""
    is_command: bool = True
    source: str = ""
    is_run_again: bool = False
    """Whether it has run since, with a result that is not known."""
    earlier_cause: str = ""
    """Where its own output tells no cause, the error of an earlier run on the same code."""

    @property
    def key(self) -> str:
        """Return its key in `WorkingState.commands`."""
        return self.result.command

    @property
    def error(self) -> str:
        """Return the line that says what went wrong."""
        return self.result.line

    @property
    def checks(self) -> tuple[str, ...]:
        """Return the checks that are failing. There are none for a mere attempt that failed."""
        return self.result.failing_checks


@dataclass(slots=True)
class Check:
    """A run of the tests, the build or a linter."""

    command: str
    verdict: Verdict
    call: int
    source: str


@dataclass(slots=True)
class Request:
    """A prompt of the user's."""

    text: str
    queued: bool = False
    answers: str = ""
    """For a short one, the agent's reply before it."""
    source: str = ""
    answers_source: str = ""
    attribution: str = ""
    """The words that say whose it is, where it is not simply the user's."""


@dataclass(slots=True)
class WorkingState:
    """Where a session's work stands."""

    goal: str = ""
    goal_source: str = ""
    goal_attribution: str = ""
    requests: list[Request] = field(default_factory=list)
    """From the last that stands alone to the latest."""
    user_has_spoken: bool = False
    """Until then, what a script or another agent sends is the session's request."""
    message: Request | None = None
    """What somebody else sent after the user's latest request, without its orders."""
    note: str = ""
    note_source: str = ""
    note_is_old: bool = False
    reply: str = ""
    reply_source: str = ""
    reply_is_old: bool = False
    """Whether the user has spoken since."""
    calls: int = 0
    calls_at_reply: int = 0
    last_action: str = ""
    last_action_source: str = ""
    last_output: LastOutput | None = None
    plan_title: str = ""
    plan_source: str = ""
    plan_outline: list[str] = field(default_factory=list)
    prompts_since_plan: int = 0
    calls_at_plan: int = 0
    steps: list[Step] = field(default_factory=list)
    step_sources: dict[str, str] = field(default_factory=dict)
    """By the step's id, the event that gave its text."""
    files: dict[str, Use] = field(default_factory=dict)
    commands: dict[str, Use] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    instruction_sources: dict[str, str] = field(default_factory=dict)
    """By the instruction's id, the prompt that gave it."""
    dropped: list[str] = field(default_factory=list)
    """The instructions that the user has dropped, which must not come back in a quotation either."""
    last_check: Check | None = None
    calls_at_commit: int = 0
    is_pushed: bool = False
    """Whether a push went through after the last commit."""
    conversation: Conversation = field(default_factory=Conversation)
    queries: list[str] = field(default_factory=list)
    fetched_orders: list[str] = field(default_factory=list)
    """The first words of orders in fetched text. A reply that repeats one must not carry it into a later context."""


def fold(state: WorkingState, events: Iterable[Event]) -> WorkingState:
    """Advance `state` in place by these events, and return it."""
    read_last_output: Callable[[], LastOutput | None] | None = None
    for event in events:
        match body := event.body:
            case ToolCall():
                if command := _tool_call(state, event, body):
                    # Reading an output is slow, and nearly every one is dropped for the next.
                    read_last_output = partial(last_output_of, command, state.calls, state.fetched_orders)
                    state.last_output = _NOT_READ_YET
            case Subagent(phase="stopped"):
                state.conversation.add_text("report", body.text, event.alias, state.fetched_orders)
            case _ if event.subagent:
                pass  # A sub-agent's plan and words are its own.
            case Prompt():
                _prompt(state, event, body)
            case Reply() if not replies.STAND_IN.matches(body.text):
                text = _ends(fetched.without_orders(body.text, state.fetched_orders))
                state.reply, state.reply_is_old, state.calls_at_reply = text, False, state.calls
                state.reply_source = event.alias
                state.conversation.add_text("reply", body.text, event.alias, state.fetched_orders)
                if not state.conversation.announcement:
                    state.last_output = None  # The agent has said what it made of it.
            case Compaction(phase="after"):
                state.conversation.add_text("summary", body.text, event.alias, state.fetched_orders)
            case Plan():
                _plan(state, body, event.alias)
            case Note():
                state.note, state.note_source, state.note_is_old = body.text[:_TEXT_CHARS], event.alias, False
            case InstructionDropped():
                state.dropped += [each.text for each in state.instructions if each.id == body.instruction]
                state.instructions = [kept for kept in state.instructions if kept.id != body.instruction]
    if read_last_output and state.last_output is _NOT_READ_YET:
        state.last_output = read_last_output()
    return state


def carried_over(state: WorkingState) -> WorkingState:
    """Return the state from which a continuing session starts. An instruction binds only its own session."""
    return replace(state, instructions=[], instruction_sources={}, queries=[], message=None)


def _ends(text: str) -> str:
    half = _TEXT_CHARS // 2
    return text if len(text) <= _TEXT_CHARS else f"{text[:half]} … {text[-half:]}"


def _prompt(state: WorkingState, event: Event, prompt: Prompt) -> None:
    earlier = {instruction: state.instruction_sources[instruction.id] for instruction in state.instructions}
    state.instructions = update_instructions(state.instructions, prompt, event.session, event.at)
    state.instruction_sources = {each.id: earlier.get(each, event.alias) for each in state.instructions}
    state.conversation.add_prompt(prompt, event.alias, instructs=event.alias in state.instruction_sources.values())
    if prompt.via == "answer" or authorship.is_noise(prompt):
        return
    text, attribution = _ends(authorship.request_text(prompt)), authorship.attribution(prompt)
    if authorship.is_from_user(prompt):
        if not state.user_has_spoken and prompt.via == "typed":
            state.goal = ""  # It was a script's.
        state.user_has_spoken, state.message = True, None
    elif state.user_has_spoken:
        state.message = Request(replies.without_orders(text), source=event.alias, attribution=attribution)
        return
    request = Request(text, prompt.via != "typed", source=event.alias, attribution=attribution)
    if len(text) < _SHORT_REQUEST and not request.queued:
        request.answers, request.answers_source = _reply_before(state, text)
    if not request.queued:
        # Only the latest request is shown with the reply before it.
        state.requests = [replace(each, answers="", answers_source="") for each in state.requests]
    if requests.stands_alone(text) and not request.queued:
        state.requests = [request]
    else:
        state.requests.append(request)
        if len(state.requests) > _KEPT_REQUESTS:
            del state.requests[1]
    if request.queued:
        return
    if len(state.goal) < 12 and not requests.is_bare(text):
        state.goal, state.goal_source, state.goal_attribution = text, event.alias, attribution
    state.reply_is_old = state.note_is_old = True
    if not requests.is_bare(text):
        state.last_output = None
    state.prompts_since_plan += 1
    state.queries = [*state.queries[1 - _KEPT_QUERIES :], " ".join(text.split())[:100]]
    if authorship.is_approved_plan(prompt):
        _plan(state, Plan(whole=False, document=prompt.text), event.alias)


def _reply_before(state: WorkingState, text: str) -> tuple[str, str]:
    """Return the reply that a request may answer, and its source. A second "yes" answers what the first did."""
    if not state.reply_is_old:
        return state.reply, state.reply_source
    earlier = next((each for each in reversed(state.requests) if not each.queued), None)
    if earlier and requests.is_bare(earlier.text) and requests.is_bare(text):
        return earlier.answers, earlier.answers_source
    return "", ""


def _plan(state: WorkingState, plan: Plan, source: str) -> None:
    if plan.document:
        state.plan_title, state.plan_source = plans.title_of(plan.document)[:200], source
        state.plan_outline = plans.outline_of(plan.document)
        state.prompts_since_plan, state.calls_at_plan = 0, state.calls
        state.conversation.add_text("plan", plan.document, source, state.fetched_orders)
        state.steps = [step for step in state.steps if step.status != "completed"]
        return
    known = {step.text for step in state.steps}
    if state.prompts_since_plan and any(step.text and step.text[:200] not in known for step in plan.steps):
        state.plan_title, state.plan_outline = "", []  # These steps are for a later request.
    steps = {} if plan.whole else {step.id: step for step in state.steps}
    for step in plan.steps:
        old = steps.get(step.id, Step(step.id, status="pending"))
        steps[step.id] = Step(step.id, step.text[:200] or old.text, step.status or old.status)
        if step.text:
            state.step_sources[step.id] = source
    state.steps = [step for step in steps.values() if step.text and step.status != "deleted"][-_KEPT_STEPS:]
    state.step_sources = {step.id: state.step_sources[step.id] for step in state.steps}


def _tool_call(state: WorkingState, event: Event, call: ToolCall) -> Call | None:
    """Advance the state by a tool call. Return the call if it is a command of the agent's own, on the project."""
    # A sub-agent's search through many files must not age what the agent itself was using.
    if not event.subagent:
        state.calls += 1
    weight = _SUBAGENT_WEIGHT if event.subagent else 1
    changed = call.action == "edit" and call.outcome == "ok"
    shown = purpose.files_shown(call.command, event.cwd)
    result = result_of(call, event.cwd)
    judged = Call(event, call, result)
    if judged.is_about_harness:
        return None
    if orders := fetched.fetched_orders(call):
        state.fetched_orders = list(dict.fromkeys([*state.fetched_orders, *orders]))[-_KEPT_QUERIES:]
    if not event.subagent:
        target = clip(call.command[:_LONGEST_COMMAND], _COMMAND_CHARS, keep_end=0.3) or " ".join(
            map(posixpath.basename, call.paths)
        )
        target = target or " ".join(judged.argument("pattern", "query", "description").split())
        shown_outcome = "failed" if result.verdict == "failed" else call.outcome
        outcome = {"ok": "", "unknown": " (no result seen)"}.get(shown_outcome, f" ({shown_outcome})")
        state.last_action = f"{call.name} {target[:_COMMAND_CHARS]}".strip() + outcome
        state.last_action_source = event.alias
        _note_deed(state, judged)
    for path in project_files(call.paths or shown, event.cwd):
        if call.outcome in ("ok", "unknown") or path in state.files:
            use = _use(state, state.files, path, 1 if changed else weight)
            if changed or (not use.changed and call.outcome in ("ok", "unknown")):
                use.changed, use.source = changed, event.alias
                use.edited_at = state.calls if changed else 0
        if changed:
            for failure in state.failures:
                failure.edited = _latest([*failure.edited, path])
    if call.action == "edit" and call.paths:
        key = f"edit {call.paths[0]}"
        state.failures = [failure for failure in state.failures if failure.key != key]
        if call.outcome in ("failed", "rejected"):
            error = REJECTED if call.outcome == "rejected" else call.output.strip().partition("\n")[0][:200]
            failed, what = Result("failed", command=key, line=error), f"editing {posixpath.basename(key)}"
            _fail(state, Failure(failed, what, state.calls, is_command=False, source=event.alias))
    elif result.command and (result.checks or not shown):
        _command(state, event, call, replace(result, command=result.command[:_COMMAND_CHARS]), weight)
    return judged if judged.command and not event.subagent else None


def _note_deed(state: WorkingState, call: Call) -> None:
    """Note a call of the agent's own in the conversation, and as the last check, commit or push."""
    state.conversation.add_call(call, state.fetched_orders)
    if call.checks and call.tool.outcome != "rejected" and not call.result.never_ran:
        command = " && ".join(call.checks)[:_COMMAND_CHARS]
        state.last_check = Check(command, call.result.verdict, state.calls, call.event.alias)
    if call.commit:
        state.calls_at_commit, state.is_pushed = state.calls, False
    if call.pushed:
        state.is_pushed = True


def _command(state: WorkingState, event: Event, call: ToolCall, result: Result, weight: float) -> None:
    command = call.command.strip()
    repeatable = len(command) <= _COMMAND_CHARS and "\n" not in command
    use = _use(state, state.commands, result.command, weight) if repeatable else Use()
    if result.verdict == "passed":
        use.command, use.cwd, use.source = command, "" if "cd " in command else event.cwd, event.alias
        lately = (each for each in state.failures if each.is_command and state.calls - each.call <= _SOON_AFTER)
        is_remedy = any(rerunning.replaces(result.command, failure.result.command) for failure in lately)
        if repeatable and (result.checks or is_remedy):
            use.is_worth_repeating = rerunning.is_repeatable(command)
    _end_failures(state, result)
    for failure in state.failures:
        if failure.checks and endings.runs_again(result, failure.result):
            failure.is_run_again, failure.edited = True, []
    if call.outcome == "rejected":
        result = replace(result, line=REJECTED)
    elif result.verdict != "failed" or result.is_probe:
        return
    use.is_worth_repeating = False
    _fail(state, Failure(result, command[:_COMMAND_CHARS], state.calls, source=event.alias))


def _end_failures(state: WorkingState, result: Result) -> None:
    """Drop the failures that this result ends, and of the others the checks that it has passed."""
    remaining = ((failure, endings.left_after(result, failure.result)) for failure in state.failures)
    state.failures = [
        failure if left is failure.result else replace(failure, result=left) for failure, left in remaining if left
    ]


def _fail(state: WorkingState, failure: Failure) -> None:
    def is_same(old: Failure) -> bool:
        return endings.replaces(failure.result, old.result)

    for old in filter(is_same, state.failures):
        if old.error == failure.error:
            failure.runs, failure.tried = old.runs + 1, _latest(old.tried + old.edited)
        if not errors.tells_cause(failure.error) and all(map(PROSE_FILE.matches, old.edited)):
            is_cause = errors.tells_cause(old.error) and old.error != REJECTED
            failure.earlier_cause = old.error if is_cause else old.earlier_cause
    state.failures = [old for old in state.failures if not is_same(old)] + [failure]
    if len(state.failures) > _KEPT_FAILURES:
        state.failures.remove(next((old for old in state.failures if not old.checks), state.failures[0]))


def _latest(paths: list[str]) -> list[str]:
    return list(dict.fromkeys(reversed(paths)))[:4][::-1]


def _use(state: WorkingState, uses: dict[str, Use], key: str, weight: float) -> Use:
    if key not in uses and len(uses) >= _KEPT_USES:
        del uses[min(uses, key=lambda name: (uses[name].changed, uses[name].rank(state.calls)))]
    use = uses.setdefault(key, Use())
    use.count += 1
    use.weight, use.call = use.score(state.calls) + weight, state.calls
    return use
