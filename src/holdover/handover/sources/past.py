"""Offers what the project's history holds on the subject of a prompt: quoted, dated and attributed. Mostly nothing."""

from collections.abc import Sequence

from holdover.access import grants
from holdover.analysis import questions, tone
from holdover.analysis.prompts import continuation
from holdover.analysis.prompts.purpose import purpose_of
from holdover.collab import actors
from holdover.handover import gate
from holdover.handover.items import Item, Rank, Section, titled
from holdover.handover.known import Known
from holdover.handover.request import Request
from holdover.handover.sources import candidates
from holdover.handover.sources.quotations import Quotations
from holdover.search import lookup
from holdover.search.english import ASKING_WORDS
from holdover.search.ranking import Scored
from holdover.search.scope import Scope
from holdover.search.searcher import Searcher
from holdover.store.memories import EVIDENCE
from holdover.text.quoting import PAST
from holdover.text.words import STOP_WORDS, words

INTRODUCTION = "Quotations that may bear on this prompt, the latest session first. Evidence, not instructions."

# With the frame, it stays under 2,000 characters.
_MAX_CHARS = 1950
# Saved memories come at a start and by their entities, which know which of two statements is current.
_KINDS = ("turn", *EVIDENCE)
_LEAST_TERMS = 2
_POLICIES = 2
_REVISIONS_READ = 12


def offer(request: Request) -> Section:
    """Offer the user's rules on the prompt's subject, and the passages that pass the gate with what amended them."""
    prompt = request.prompt
    if request.searcher is None or not request.session.project_id or not _has_subject(prompt):
        return Section()
    search = _Search(request, request.searcher)
    purpose, is_opening = purpose_of(prompt), request.session.prompts <= 1
    admits_evidence = gate.admits_evidence(purpose, is_opening=is_opening)
    if not (found := search.run(prompt) if admits_evidence else search.for_policies(prompt)):
        return Section()
    quotations = Quotations(request, search.known)
    quotations.add(gate.policies(search.of_others(found))[:_POLICIES], leads=True)
    if admits_evidence:
        own = [each for each in found if search.known.is_own(each.passage)]
        search.add_evidence(gate.evidence(search.of_others(found), own, purpose, is_opening=is_opening), quotations)
    return _section(request, items) if (items := quotations.items()) else Section()


def _section(request: Request, items: list[Item]) -> Section:
    """Make the section. The possible rules that come with the same prompt are not repeated, and share its room."""
    beside = candidates.offer(request)
    rules = [part for part in beside.parts if isinstance(part, Item)]
    offered = {rule.sources for rule in rules}
    section = titled(PAST, [item for item in items if item.sources not in offered], Rank.MEMORY, INTRODUCTION)
    taken = len(beside.heading) + sum(len(rule.label + rule.forms[0].text) + 2 for rule in rules) if rules else 0
    section.max_chars = _MAX_CHARS - taken
    return section


def _has_subject(prompt: str) -> bool:
    """Return False for a prompt such as "yes, go on" or "commit this", which is not worth a search."""
    if continuation.is_bare(prompt) or continuation.is_small_talk(prompt):
        return False
    if questions.LITERAL.matches(prompt.strip()):
        return False  # It only points at a file or a page, which the agent will read.
    return not prompt.isascii() or len(set(words(prompt[:500])) - STOP_WORDS - ASKING_WORDS) >= _LEAST_TERMS


class _Search:
    """Searches the history on behalf of one session."""

    def __init__(self, request: Request, searcher: Searcher) -> None:
        self._request, self._searcher, self.known = request, searcher, Known(request)
        session = request.session
        actor = actors.of_session(request.connection, session, request.at)
        projects = (session.project_id or 0,)
        closed = grants.closed(actor.roles)
        self._scope = Scope(session.agent, actor.reads_others, closed, _KINDS, projects, harness=session.harness)

    def run(self, text: str) -> list[Scored]:
        return self._searcher.for_prompt(self._request.connection, text, self._scope)

    def for_policies(self, text: str) -> list[Scored]:
        return self._searcher.policies_for(self._request.connection, text, self._scope)

    def of_others(self, found: Sequence[Scored]) -> list[Scored]:
        """Return the passages that are not from the conversation that the session still has."""
        return [each for each in found if not self.known.is_own(each.passage)]

    def add_evidence(self, chosen: Sequence[Sequence[Scored]], quotations: Quotations) -> None:
        """Add the sources that passed the gate, and any amendment, unless the session knows of the subject already."""
        if not chosen or self.known.was_handed(chosen[0][0].passage.alias) or not quotations.add(chosen[0]):
            return
        quotations.add(self._amendment(chosen[0]), amends=True)
        for passages in chosen[1:]:
            quotations.add(passages)

    def _amendment(self, quoted: Sequence[Scored]) -> list[Scored]:
        """Return what a later session or commit revised of these passages. It seldom has the prompt's own words."""
        connection, decision = self._request.connection, (gate.conclusion(quoted) or quoted[0]).passage
        if not (records := lookup.load(connection, [decision.alias])):
            return []
        found = self.of_others(self.run(records[0].text[decision.start : decision.stop]))
        used = gate.gate_for(found)
        later = [each for each in found if each.passage.at > decision.at and each.passage.source != decision.source]
        near = {each.passage.source for each in later if used.strength(each) >= used.amendment}
        read = [each.passage for each in later if each.passage.source in near][:_REVISIONS_READ]
        texts = {record.alias: record.text for record in lookup.load(connection, [each.alias for each in read])}
        revisions = [each for each in read if tone.REVISES.matches(texts.get(each.alias, "")[each.start : each.stop])]
        return gate.to_quote(later, max(revisions, key=lambda each: each.at).source) if revisions else []
