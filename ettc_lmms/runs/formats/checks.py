"""Checks on records whose votes were extracted at run time."""

from ettc_lmms.runs.record import Record


def checked(record: Record) -> Record:
    """Return the record, or raise ValueError with what is wrong in it."""
    indexes = range(len(record.options))
    if not all(isinstance(option, str) for option in record.options):
        raise ValueError("options must be texts")
    if record.gold not in indexes:
        raise ValueError(f"gold is {record.gold!r}, but there are {len(indexes)} options")
    allowed = {None, *indexes}
    for member, replies in record.replies.items():
        if len(set(map(len, replies))) > 1:
            raise ValueError(f"the responses and votes of {member!r} differ in number")
        if not allowed.issuperset(replies.votes):
            raise ValueError(f"a vote of {member!r} is not one of the {len(indexes)} options")
        if not {str}.issuperset(map(type, replies.texts)):
            raise ValueError(f"a response of {member!r} is not text")
    return record
