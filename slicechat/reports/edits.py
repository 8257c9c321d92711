"""Keep the user's own edits when a draft is written again."""

from dataclasses import replace
from difflib import SequenceMatcher

from slicechat.reports.draft import Draft
from slicechat.reports.phrases import phrases_in


def with_edits(fresh: Draft, earlier: Draft) -> Draft:
    """Carry the user's edits of `earlier` into `fresh`. Where both changed a line, both are kept,
    and the user's is marked."""
    base, recheck = earlier.generated.split("\n"), phrases_in(fresh.language)("recheck")

    def changes(text: str) -> tuple[set[int], dict[int, tuple[range, list[str]]]]:
        lines, kept, added = text.split("\n"), set[int](), {}
        for tag, start, end, first, last in SequenceMatcher(None, base, lines, False).get_opcodes():
            if tag == "equal":
                kept.update(range(start, end))
            else:
                added[start] = (range(start, end), lines[first:last])
        return kept, added

    (kept_by_user, users), (kept_by_us, ours) = changes(earlier.text), changes(fresh.generated)
    merged: list[str] = []
    for place in range(len(base) + 1):
        new, (replaced, edits) = ours.get(place, ((), []))[1], users.get(place, ((), []))
        is_stale = not kept_by_us.issuperset(replaced)
        marked = [f"{x} {recheck}" if is_stale and x and recheck not in x else x for x in edits]
        merged += [
            *new,
            *(line for line, edit in zip(marked, edits, strict=True) if edit not in new),
        ]
        merged += [base[place]] if place in kept_by_user & kept_by_us else []
    return replace(fresh, text="\n".join(merged))
