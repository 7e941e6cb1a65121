"""Parsing a model's final answer, and recognizing a SKIP."""

import re

_SKIP_DECORATION = " \t\r\n\u00a0\u200b\ufeff\"'`“”‘’«»*_~#>.。![]()"
_CODE_BLOCK = re.compile(r"```\w*\n(.*)```", re.DOTALL)


def without_thinking(answer: str) -> str:
    """Remove the reasoning that some servers leave at the start of a model's answer."""
    answer = answer.strip()
    opening = re.match(r"<(think|thinking)>", answer)
    if opening:
        return answer.partition(f"</{opening[1]}>")[2].strip()
    # When the model's chat template supplies the opening tag, the answer has only the closing one.
    thinking, closing, rest = answer.partition("</think>\n")
    if closing and "<think>" not in thinking:
        return rest.strip()
    return answer


def to_tell(answer: str) -> str | None:
    """Return the part of a non-empty answer to send to the owner, or None for a SKIP."""
    block = _CODE_BLOCK.fullmatch(answer)
    content = block[1] if block else answer
    if _is_skip(content.strip("-+ ")):
        return None
    lines = answer.split("\n")
    while lines and (not lines[-1].strip() or _is_skip(lines[-1])):
        lines.pop()
    return "\n".join(lines).rstrip() or None


def _is_skip(text: str) -> bool:
    return text.strip(_SKIP_DECORATION).lower() == "skip"
