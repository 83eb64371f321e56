"""Offers the brief's lines on what is committed and what is not, from the session's events and from git."""

from collections.abc import Sequence

from holdover.handover.items import Form, Item, Section, remark
from holdover.privacy.secrets import redact
from holdover.state.conversation import Moment
from holdover.state.fold import WorkingState
from holdover.text.quoting import clip, file_names, relative
from holdover.workspace import GitStatus

_COMMITS = 3
_NAMES = 8


def told(state: WorkingState) -> list[Moment]:
    """Return the commits and the pull request that the brief names."""
    return state.conversation.of_kind("commit")[-_COMMITS:] + state.conversation.of_kind("pull_request")[-1:]


def parts(state: WorkingState, roots: tuple[str, ...], git: GitStatus | None, worth: float) -> list[Item | Section]:
    """Offer the lines. Without an answer from git, only the session's own events speak."""
    commits = [moment for moment in told(state) if moment.kind == "commit"]
    items = [
        Item([Form(f"{each.detail} “{clip(each.text, 80)}”".strip(), worth - age)], "call", tuple(each.sources))
        for age, each in zip(reversed(range(len(commits))), commits, strict=True)
    ]
    found: list[Item | Section] = [
        Section(items, heading="Committed and pushed: " if state.is_pushed else "Committed: ", separator="; ")
    ]
    for moment in state.conversation.of_kind("pull_request")[-1:]:
        found.append(Item([Form(moment.text, worth)], "call", tuple(moment.sources), "Pull request: "))
    edited = {relative(path, roots): use for path, use in state.files.items() if use.changed}
    if git is None or _is_another_history(state, git):
        since = [name for name, use in edited.items() if commits and use.edited_at > state.calls_at_commit]
        return [
            *found,
            *_names("Edited since the last commit: ", since, [edited[name].source for name in since], worth),
        ]
    changed = {relative(path, ()) for path in git.changed}
    pending = [name for name in edited if _covering(name) & changed]
    if edited or commits:
        if not pending:
            found.append(
                remark(
                    f"Uncommitted: {'none of the changed files below' if changed or git.deleted else 'nothing'}", worth
                )
            )
        elif len(pending) == len(edited):
            found.append(remark("Uncommitted: all of the changed files below", worth))
        else:
            found += _names("Uncommitted: ", pending, [edited[name].source for name in pending], worth)
    others = sorted(changed.difference(*map(_covering, edited)), key=lambda name: name.startswith("."))
    return found + _only_in_git(state, git, others, worth - _COMMITS)


def _is_another_history(state: WorkingState, git: GitStatus) -> bool:
    """Return whether the session has committed and git knows of no commit since it began, as on another branch."""
    return bool(state.conversation.of_kind("commit")) and not git.commits


def _only_in_git(state: WorkingState, git: GitStatus, changed: Sequence[str], worth: float) -> list[Item]:
    """Offer what a shell command or someone else did. It is not in the journal, so the log does not keep it either."""
    items = []
    ours = state.conversation.of_kind("commit")
    unknown = [
        f"{name[:7]} “{clip(redact(subject), 80)}”"
        for name, subject in git.commits
        if not any(subject[:200] == each.text or (each.detail and name.startswith(each.detail)) for each in ours)
    ]
    if unknown:
        label = "Commits that only git shows, maybe someone else's: "
        forms = [Form("; ".join(unknown[:count][::-1]), worth - 4 * (count - 1)) for count in (_COMMITS, 1)]
        items.append(Item(forms, "unrecorded", label=label))
    if changed or git.deleted:
        label = "Changes that only git shows, maybe someone else's: "
        deleted = [f"{git.deleted} deleted"] if git.deleted else []
        names = [clip(redact(name), 100, keep_end=0.7) for name in changed[:_NAMES]]
        forms = [
            Form(", ".join([*names[:count], *_more(len(changed) - count), *deleted]), worth - 2 * (count - 3))
            for count in (_NAMES, 3)
        ]
        items.append(Item(forms, "unrecorded", label=label))
    return items


def _names(label: str, paths: Sequence[str], sources: Sequence[str], worth: float) -> list[Item]:
    names = [*file_names(paths[:_NAMES]), *_more(len(paths) - _NAMES)]
    return [Item([Form(", ".join(names), worth)], "call", tuple(sources[:_NAMES]), label)] if paths else []


def _more(count: int) -> list[str]:
    return [f"and {count} more"] if count > 0 else []


def _covering(path: str) -> set[str]:
    """Return the names by which git may report a file: its own, or that of an untracked folder around it."""
    folders = path.split("/")[:-1]
    return {path, *("/".join(folders[: depth + 1]) + "/" for depth in range(len(folders)))}
