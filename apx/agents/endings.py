"""Reading how a model ended its work: with a message, with SKIP, or in a way that needs one more question."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from apx.agents.worker.protocol import Turn

_SKIP_DECORATION = " \t\r\n\u00a0\u200b\ufeff\"'`“”‘’«»「」*_~#<>.。…!¡！[]()"
_SKIP_WORD = re.compile(r"(?<![A-Za-z0-9])(?<![A-Za-z0-9]_)SKIP(?!_?[A-Za-z0-9])")
_SENTENCE_END = re.compile(r"\n|[.!。] ")
_CODE_BLOCK = re.compile(r"```\w*\n(.*)```", re.DOTALL)
_THINKING = re.compile(
    r"(?:<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)\s*|\[THINK\].*?(?:\[/THINK\]|\Z)\s*)+", re.DOTALL
)

# The forms that chat templates give a call, which reach the answer when a server does not parse them.
_CALL_MARKUP = re.compile(
    r"""<(tool_calls?|function_calls?|tool_use)>\s*([{<\[]|[\w-]+\s*[{<(])
    | ^<tool_call> | <function=[\w-]+ | <invoke\ name= | \[TOOL_CALLS\][\[\w] | ^```tool_(code|call)
    | <[|｜](python_tag|tool.call) | \bto=functions\.""",
    re.VERBOSE | re.MULTILINE,
)
_CALL_AS_JSON = re.compile(r'[\[\s]*\{.{0,80}"name":\s*"[\w.-]+",\s*"(arguments|parameters)":.*[}\]]', re.DOTALL)
_CALL_AS_CODE = re.compile(r"([\w-]+)\(.*\)", re.DOTALL)

_MAX_REMARK_LENGTH = 160
_ANNOUNCEMENT = re.compile(
    r"""((now|first|next),?\ )?
    (let\ me | let['’]s | I['’]ll | I\ will | I\ need\ to | (checking|reading|looking)(?=\ (the|at|for)\b|\W*$))
    (\ \S+){0,12} [.:…]*""",
    re.IGNORECASE | re.VERBOSE,
)
# What turns an announcement into a finding, as in "Let me note that flour is low."
_FINDING = re.compile(r"[.!?,;:—–] | \d|\b(that \w|(is|are|was|were|has|have|you|since|because)\b)", re.IGNORECASE)
_SIGN_OFF = re.compile(
    r"\W*((all )?(done|set)|noted|saved|ok|okay|finished|that['’]s (all|it)|(see|as) above|nothing (else|more))\b",
    re.IGNORECASE,
)
_READING_TOOLS = {"read_file", "list_files", "search_files", "load_skill", "load_tools", "fetch_url"}
_KEYWORD = re.compile(r"\d+|\w{5,}")
_REQUEST = "Answer with the whole message for the owner and nothing else, or with just the word SKIP."


class Doubt(Enum):
    """Why an ending is unclear, in the words that the model is told."""

    EMPTY = "Your answer was empty."
    CALL_AS_TEXT = "You wrote a tool call as text, so it was not made. If you need the tool, call it. If not:"
    SKIP_BESIDE_TEXT = "Your answer has SKIP beside other text."
    SIGN_OFF = "The owner gets only your last answer, and has seen nothing that you wrote beside a tool call."

    @property
    def question(self) -> str:
        return f"{self.value} {_REQUEST}"


@dataclass(frozen=True)
class UnsentReport:
    """Text that a model wrote beside a tool call, which the owner has not seen."""

    text: str = ""
    may_be_narration: bool = False
    """Whether it is short and came beside reading tools, where models often just say what they are doing."""


def strip_thinking(answer: str) -> str:
    """Remove the reasoning that some servers leave at the start of a model's answer."""
    answer = answer.strip()
    tagged = _THINKING.match(answer)
    if tagged:
        return answer[tagged.end() :]
    # When the model's chat template supplies the opening tag, the answer has only the closing one.
    thinking, closing, rest = answer.partition("</think>\n")
    if closing and "<think>" not in thinking:
        return rest.strip()
    return answer


def parse_answer(answer: str) -> str | None:
    """Return the part of a non-empty answer to send to the owner, or None for a SKIP."""
    if _is_skip(_without_fence(answer).strip("-+ ")):
        return None
    lines = answer.split("\n")
    while lines and (not lines[-1].strip() or _is_skip(lines[-1])):
        lines.pop()
    return "\n".join(lines).rstrip() or None


def find_doubt(answer: str, report: str, tool_names: Collection[str]) -> Doubt | None:
    """Return what makes an answer unclear. `report` is the text that `unsent_report` found."""
    if not answer:
        return Doubt.EMPTY
    if _is_tool_call(answer, tool_names):
        return Doubt.CALL_AS_TEXT
    if parse_answer(answer) is not None and _has_skip(answer):
        return Doubt.SKIP_BESIDE_TEXT
    if report and _is_remark(answer) and report not in answer:
        return Doubt.SIGN_OFF
    return None


def unsent_report(turns: Sequence[Turn]) -> UnsentReport:
    """Return the text beside a tool call that is most likely a report. An announcement is never one."""
    longest_remark = ""
    for turn in reversed(turns):
        text = strip_thinking(turn.reply.text)
        if not text or not turn.reply.calls or parse_answer(text) is None or _is_announcement(text):
            continue
        only_reads = all(call.tool in _READING_TOOLS for call in turn.reply.calls)
        if not (only_reads and _is_remark(text)):
            return UnsentReport(text)
        longest_remark = max(longest_remark, text, key=len)
    return UnsentReport(longest_remark, may_be_narration=True)


def leaves_out(answer: str, report: UnsentReport) -> bool:
    """Tell whether a second answer may still be a sign-off, so that the report must be sent with it."""
    if parse_answer(answer) is None:
        return False
    if report.may_be_narration:
        return bool(_SIGN_OFF.match(answer))
    return not set(_KEYWORD.findall(answer.lower())) & set(_KEYWORD.findall(report.text.lower()))


def _is_announcement(text: str) -> bool:
    opening = _ANNOUNCEMENT.fullmatch(text)
    return opening is not None and not _FINDING.search(text, opening.start(3))


def _is_skip(text: str) -> bool:
    return text.strip(_SKIP_DECORATION).lower() == "skip"


def _has_skip(answer: str) -> bool:
    sentences = _SENTENCE_END.split(answer)
    return bool(_SKIP_WORD.search(answer)) or _is_skip(sentences[0]) or _is_skip(sentences[-1])


def _is_remark(text: str) -> bool:
    return len(text) <= _MAX_REMARK_LENGTH


def _is_tool_call(answer: str, tool_names: Collection[str]) -> bool:
    content = _without_fence(answer).strip()
    as_code = _CALL_AS_CODE.fullmatch(content)
    if as_code and as_code[1] in tool_names:
        return True
    return bool(_CALL_MARKUP.search(answer) or _CALL_AS_JSON.fullmatch(content))


def _without_fence(answer: str) -> str:
    block = _CODE_BLOCK.fullmatch(answer)
    return block[1] if block else answer
