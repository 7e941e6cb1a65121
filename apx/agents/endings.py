"""Reading how a model ended its work: with a message, with SKIP, or in a way that needs one more question."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from apx.agents.worker.protocol import Turn
from apx.system.text import one_line

_SKIP_DECORATION = " \t\r\n\u00a0\u200b\ufeff\"'`“”‘’«»「」*_~#<>.。…!¡！[]()"
_SKIP_WORD = re.compile(r"(?<![A-Za-z0-9])(?<![A-Za-z0-9]_)SKIP(?!_?[A-Za-z0-9])")
_SENTENCE_END = re.compile(r"\n|[.!。] ")
_CODE_BLOCK = re.compile(r"```\w*\n(.*)```", re.DOTALL)
_THINKING = re.compile(
    r"(?:<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)\s*|\[THINK\].*?(?:\[/THINK\]|\Z)\s*)+", re.DOTALL
)

# The forms that chat templates give a call, which reach the answer when a server does not parse them.
# The last is how a chat lists a run's calls, which a model may continue with calls and results of its own invention.
_CALL_MARKUP = re.compile(
    r"""<(tool_calls?|function_calls?|tool_use)>\s*([{<\[]|[\w-]+\s*[{<(])
    | ^<tool_call> | <function=[\w-]+ | <invoke\ name= | \[TOOL_CALLS\][\[\w] | ^```tool_(code|call)
    | <[|｜](python_tag|tool.call) | \bto=functions\. | ^call\ [\w-]+:\ \{""",
    re.VERBOSE | re.MULTILINE,
)
_CALL_AS_JSON = re.compile(r'[\[\s]*\{.{0,80}"name":\s*"[\w.-]+",\s*"(arguments|parameters)":.*[}\]]', re.DOTALL)
_CALL_AS_CODE = re.compile(r"([\w-]+)\(.*\)", re.DOTALL)

_MAX_REMARK_LENGTH = 160
_MAX_QUOTE_LENGTH = 1000
_ANNOUNCEMENT = re.compile(
    r"""((now|first|next),?\ )?
    (let\ me | let['’]s | I['’]ll | I\ will | I\ need\ to | (checking|reading|looking)(?=\ (the|at|for)\b|\W*$))
    (\ \S+){0,12} [.:…]*""",
    re.IGNORECASE | re.VERBOSE,
)
# An announcement of anything but the agent's own work, like "I'll order flour.", may be for the owner.
_WORK = re.compile(
    r"\b(check|read|look|see|search|find|list|open|load|fetch|get|review|examine|inspect|verify|compare|try|start|begin"
    r"|sav(e|ing)|remember|record|writ(e|ing)|creat(e|ing)|add|update|run|call|use)(ing)?\b",
    re.IGNORECASE,
)
# What turns an announcement into a finding, as in "Let me note that flour is low."
_FINDING = re.compile(r"[.!?,;:—–] | \d|\b(that \w|(is|are|was|were|has|have|you|since|because)\b)", re.IGNORECASE)
_SIGN_OFF = re.compile(
    r"\W*((all )?(done|set)|noted|saved|ok|okay|finished|that['’]s (all|it)|(see|as) above|nothing (else|more))\b",
    re.IGNORECASE,
)
_ONE_WORD = re.compile(r"\W*[^\W\d]{1,10}\W*")
_READING_TOOLS = {"read_file", "list_files", "search_files", "load_skill", "load_tools", "fetch_url"}
_KEYWORD = re.compile(r"\d+|\w{5,}")
_REQUEST = "Answer with the whole message for the owner and nothing else, or with just the word SKIP."


class Doubt(Enum):
    """Why an ending is unclear, in the words that the model is told."""

    EMPTY = "Your answer was empty."
    CALL_AS_TEXT = "You wrote a tool call as text, so it was not made. If you need the tool, call it. If not:"
    SKIP_BESIDE_TEXT = "Your answer has SKIP beside other text."
    SIGN_OFF = "The owner gets only your last answer, and has seen nothing that you wrote beside a tool call."

    def question(self, unsent: str) -> str:
        """Word the question. It quotes any text that the owner has not seen, so that a SKIP is about that too."""
        if unsent:
            return f"{self.value} This has not been sent: “{one_line(unsent, _MAX_QUOTE_LENGTH)}” {_REQUEST}"
        return f"{self.value} {_REQUEST}"


@dataclass(frozen=True)
class UnsentReport:
    """Text that a model wrote beside a tool call, which the owner has not seen."""

    text: str = ""
    may_be_narration: bool = False
    """Whether it is short and came beside reading tools, where models often just say what they are doing."""
    is_announcement: bool = False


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


def unsent_report(turns: Sequence[Turn], answer: str) -> UnsentReport:
    """Gather the texts beside tool calls that may be for the owner.

    Announcements of its own work count only when there is nothing else, and the answer is a bare sign-off.
    """
    texts, announcements = [], []
    may_be_narration = True
    for turn in turns:
        text = strip_thinking(turn.reply.text)
        if not text or not turn.reply.calls or parse_answer(text) is None:
            continue
        is_announcement = _is_announcement(text)
        if is_announcement and _WORK.search(text):
            announcements.append(text)
            continue
        texts.append(text)
        only_reads = all(call.tool in _READING_TOOLS for call in turn.reply.calls)
        if not (is_announcement or (only_reads and _is_remark(text))):
            may_be_narration = False
    if not texts and _SIGN_OFF.match(answer) and _is_bare_sign_off(answer):
        return UnsentReport(_join(announcements), may_be_narration=True, is_announcement=True)
    return UnsentReport(_join(texts), may_be_narration)


def with_report(first_answer: str, answer: str, report: UnsentReport) -> str:
    """Return the final answer, from the model's two. If the second leaves the report out too, that is sent anyway."""
    if parse_answer(answer) is None:
        # A model that has signed off may mean by SKIP that it has nothing to add.
        if _is_bare_sign_off(first_answer) and not report.is_announcement:
            return report.text
        return answer
    if report.may_be_narration:
        is_left_out = bool(_SIGN_OFF.match(answer)) or _is_bare_sign_off(answer)
    else:
        is_left_out = set(_KEYWORD.findall(answer.lower())).isdisjoint(_KEYWORD.findall(report.text.lower()))
    if is_left_out:
        return _join([report.text, answer])
    return answer


def _join(texts: Sequence[str]) -> str:
    return "\n\n".join(dict.fromkeys(texts))


def _is_bare_sign_off(answer: str) -> bool:
    """Tell whether an answer is just something like "All done." One short word is that in any language."""
    if not answer or parse_answer(answer) is None:
        return False
    words = answer.split()
    return bool(_ONE_WORD.fullmatch(answer) or (len(words) <= 2 and _SIGN_OFF.match(answer)))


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
