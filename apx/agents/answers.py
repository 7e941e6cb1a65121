"""Telling an answer from a SKIP."""

import re

_DRESSING = " \t\r\n\u00a0\u200b\ufeff\"'`“”‘’«»*_~#>.。![]()"
_CODE_BLOCK = re.compile(r"```\w*\n(.*)```", re.DOTALL)


def without_thinking(answer: str) -> str:
    """Some servers leave a model's reasoning at the start of its answer."""
    answer = answer.strip()
    if opening := re.match(r"<(think|thinking)>", answer):
        return answer.partition(f"</{opening[1]}>")[2].strip()
    # Where the model's template has written the opening tag for it, only the closing one is left.
    thinking, closing, rest = answer.partition("</think>\n")
    return rest.strip() if closing and "<think>" not in thinking else answer


def to_tell(answer: str) -> str | None:
    """What the owner should be sent of an answer that is not empty. None for a SKIP."""
    block = _CODE_BLOCK.fullmatch(answer)
    if _is_skip((block[1] if block else answer).strip("-+ ")):
        return None
    lines = answer.split("\n")
    while lines and (not lines[-1].strip() or _is_skip(lines[-1])):
        lines.pop()
    return "\n".join(lines).rstrip() or None


def _is_skip(text: str) -> bool:
    return text.strip(_DRESSING).lower() == "skip"
