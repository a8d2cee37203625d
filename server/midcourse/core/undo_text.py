"""An undo in words, for the preview, the thread and the model alike."""

from collections.abc import Sequence

from midcourse.core.results import UndoPreview
from midcourse.core.selection import Selection

MOST_LISTED = 12
UNDO_VERBS = {"added": "restores", "changed": "changes", "deleted": "removes"}


def describe(preview: UndoPreview, selection: Selection, verb: str) -> str:
    if preview.conflicts:
        lines = [f"Cannot {verb.lower()} {selection.title}, so nothing was changed:"]
        lines += some([f"  {each.path}: {each.reason}" for each in preview.conflicts])
        later = list(dict.fromkeys(step for each in preview.conflicts for step in each.later))
        if all(each.later for each in preview.conflicts):
            return "\n".join([*lines, f"It works together with {', '.join(later)}."])
        return "\n".join([*lines, "Settle the overlap by hand, or undo the other files one by one."])
    if not selection.revert and not selection.forgets:
        lines = [f"{selection.title} has no change that is left to undo."]
    else:
        lines = [
            f"{verb} {selection.title}.",
            *some([f"  {UNDO_VERBS[each.change]} {each.path}" for each in preview.files]),
        ]
    if selection.forgets:
        lines.append("The conversation goes back too." if selection.rewind_to else "The agent is told to disregard it.")
    for label, items in (
        ("Later steps kept", preview.kept),
        ("Stale, as they used what is reverted", preview.stale),
        ("Something else may have changed these at the same time", preview.uncertain),
    ):
        if items:
            lines.append(f"{label}: {', '.join(some(items))}")
    if preview.beyond_undo:
        lines += ["Undo does not reach:", *some([f"  {each}" for each in preview.beyond_undo])]
    return "\n".join(lines)


def some(items: Sequence[str], limit: int = MOST_LISTED) -> list[str]:
    return [*items[:limit], f"  and {len(items) - limit} more"] if len(items) > limit + 1 else list(items)
