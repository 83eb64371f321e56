"""Whether a later instruction goes against one that was to last. Pure."""

import re

from holdover.analysis.prompts import directives
from holdover.analysis.prompts.signals import bare
from holdover.text.words import terms

# To ask for one is to ask not to have the others.
_RIVALS = [
    terms(group)
    for group in (
        "npm pnpm yarn bun",
        "pip uv poetry pipenv conda pdm",
        "tabs spaces",
        "curl httpie wget",
        "jest vitest mocha",
        "pytest unittest",
        "single double",
        "rebase merge squash",
        "black ruff yapf",
        "prettier biome",
        "british american",
        "docker podman",
        "main master develop trunk",
        "english french german spanish italian portuguese dutch russian chinese japanese korean",
    )
]
_IMPLIED = terms("indent indentation")
_USE_FOR = re.compile(r"(?i)\b(?:use|prefer) (.{1,200}?) (?:for|as|to) (.+)")
_CONDITIONAL = re.compile(r"(?i)\b(?:without|unless|until|before)\b")


def goes_against(later: str, earlier: str) -> bool:
    new, old = bare(later), bare(earlier)
    if directives.takes_back(new):
        # "You can push now" is the very leave that "never push without asking" asks for.
        asks_leave = _CONDITIONAL.search(old) and not _CONDITIONAL.search(new) and "forget" not in new.lower()
        return not asks_leave and directives.retires(f"{new} now", False, directives.Instruction("", old, 0), "")
    if directives.retires(new, True, directives.Instruction("", old, 0), ""):
        return True
    (asked, banned), (old_asked, _) = (directives.stance(text) for text in (new, old))
    wanted, was_wanted = (terms(" ".join(each)) for each in (asked, old_asked))
    if any(set(ban) <= set(old_asked) and set(old_asked) - set(ban) <= set(asked) for ban in banned):
        return True
    numbers, old_numbers = (re.findall(r"\d+(?:\.\d+)*", text) for text in (new, old))
    wanted, was_wanted = ({term for term in each if not term.isdecimal()} - _IMPLIED for each in (wanted, was_wanted))
    if numbers and old_numbers and numbers != old_numbers and wanted and wanted == was_wanted:
        return True
    for rivals in _RIVALS:
        chosen, was_chosen = wanted & rivals, was_wanted & rivals
        # For the same purpose, or for any: tabs in Makefiles are no argument against spaces elsewhere.
        if chosen and was_chosen and chosen.isdisjoint(was_chosen) and wanted - rivals <= was_wanted - rivals:
            return True
    if (one := _USE_FOR.search(new)) and (other := _USE_FOR.search(old)) and wanted and was_wanted:
        return bool(terms(one[2])) and terms(one[2]) == terms(other[2]) and terms(one[1]) != terms(other[1])
    return False
