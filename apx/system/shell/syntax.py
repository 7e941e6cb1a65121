"""Parsing bash as far as its pipelines: where each one is, what its stages are, and what joins it to the next."""

import re
from dataclasses import dataclass, field
from typing import Literal

BodyKind = Literal["block", "if", "while", "substitution", "process substitution"]

_MAX_DEPTH = 40
_WORD_ENDS = r"(?=[\s;&|()<>]|\Z)"
_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*(?:#[^\n]*)?")
_NEWLINE = re.compile(r"\n")
_AND_OR = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)&?")
_SEPARATOR = re.compile(r";(?![;&])|&")
_CASE_ITEM_END = re.compile(r";;&?|;&")
_BODY_END = re.compile(rf"(?:then|elif|else|fi|do|done|esac|\}}){_WORD_ENDS}|\)|;[;&]|\Z")
_PREFIX = re.compile(rf"(?:!|time(?: +-p)?){_WORD_ENDS}")
_OPENER = re.compile(rf"(?:if|while|until|for|select|case|coproc|\{{|\[\[){_WORD_ENDS}|\(\(?")
_FUNCTION = re.compile(r"function[ \t]+([\w.:-]+)(?:[ \t]*\([ \t]*\))?|([\w.:-]+)[ \t]*\([ \t]*\)")
_REDIRECTION = re.compile(r"&>>?|(?:[0-9]*|\{\w+\})(?:<<<|<<-?|[<>]&|>[>|]|<>|[<>](?!\())")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_SINGLE_QUOTED = re.compile(r"'[^']*'|\$'(?:[^'\\]|\\.)*+'", re.DOTALL)
_TEST_END = re.compile(rf"\]\]{_WORD_ENDS}")
_QUOTING = re.compile(r"""['"\\]""")
_ESCAPE_IN_BACKTICKS = re.compile(r"""\\[\\$`"]""")
_BACKTICKS = re.compile(r"`(?:[^`\\]|\\.)*+`", re.DOTALL)


class ShellSyntaxError(ValueError):
    """The text is not bash, or uses a part of bash that is not parsed here."""


@dataclass
class Stage:
    """One command of a pipeline."""

    text: str = ""
    words: list[str] = field(default_factory=list)
    """The words of a simple command, without quotes. `[[` and `((` count as simple commands."""
    stderr_to: str | None = None
    """The target to which it redirects stderr, if it does."""
    bodies: list["Body"] = field(default_factory=list)
    """The commands inside it: those of a loop, a group or a substitution."""
    function: str | None = None
    """The name of the function that it defines, if it does."""


@dataclass
class Pipeline:
    start: int
    end: int
    stages: list[Stage]
    negated: bool
    followed_by: str = ";"
    """One of `&&`, `||`, `&` and `;`."""


@dataclass
class Body:
    kind: BodyKind
    pipelines: list[Pipeline]


def parse(text: str) -> Body:
    """Parse a whole command, or raise `ShellSyntaxError`."""
    return _Parser(text, 0, len(text), 0).whole("block")


class _Parser:
    """A recursive descent over `text[start:end]`. Each method reads one construct and moves past it."""

    def __init__(self, text: str, start: int, end: int, depth: int) -> None:
        self._text = text
        self._at = start
        self._end = end
        self._depth = depth
        self._here_documents: list[tuple[Stage, str, bool]] = []

    def whole(self, kind: BodyKind) -> Body:
        body = self._body(kind)
        if self._at < self._end:
            raise ShellSyntaxError
        return body

    def _body(self, kind: BodyKind) -> Body:
        self._descend()
        pipelines = []
        self._skip_lines()
        while not self._sees(_BODY_END):
            pipeline = self._pipeline()
            pipeline.followed_by = self._take(_AND_OR) or self._take(_SEPARATOR) or ";"
            pipelines.append(pipeline)
            self._skip_lines()
        self._depth -= 1
        return Body(kind, pipelines)

    def _pipeline(self) -> Pipeline:
        start = self._at
        negated = False
        while self._sees(_PREFIX):
            negated |= self._take(_PREFIX) == "!"
            self._take(_BLANKS)
        stages = []
        while True:
            stage_start = self._at
            stage = self._stage()
            stages.append(stage)
            pipe = self._take(_PIPE)
            if not pipe:
                return Pipeline(start, stage_start + len(stage.text), stages, negated)
            if pipe == "|&":
                stage.stderr_to = "1"
            self._skip_lines()

    def _stage(self) -> Stage:
        start = self._at
        stage = Stage()
        definition = self._sees(_FUNCTION)
        if definition:
            stage.function = definition[1] or definition[2]
            self._at = definition.end()
            self._skip_lines()
        opener = self._take(_OPENER)
        if opener:
            self._compound(opener, stage)
        end = self._at
        while True:
            self._take(_BLANKS)
            if not self._redirection(stage):
                if opener:
                    break
                word = self._word(stage)
                if not word:
                    break
                stage.words.append(_QUOTING.sub("", word))
            end = self._at
        if end == start:
            raise ShellSyntaxError
        stage.text = self._text[start:end]
        return stage

    def _compound(self, opener: str, stage: Stage) -> None:
        match opener:
            case "(":
                self._block(stage, "block", ")")
            case "{":
                self._block(stage, "block", "}")
            case "((":
                stage.words.append(opener)
                self._arithmetic(stage)
            case "[[":
                stage.words.append(opener)
                self._test(stage)
            case "if":
                self._if(stage)
            case "while" | "until":
                self._block(stage, "while", "do")
                self._block(stage, "block", "done")
            case "for" | "select":
                self._for(stage)
            case "case":
                self._case(stage)
            case _:
                raise ShellSyntaxError

    def _block(self, stage: Stage, kind: BodyKind, *closers: str) -> str:
        stage.bodies.append(self._body(kind))
        return self._expect(*closers)

    def _if(self, stage: Stage) -> None:
        closer = "elif"
        while closer == "elif":
            self._block(stage, "if", "then")
            closer = self._block(stage, "block", "elif", "else", "fi")
        if closer == "else":
            self._block(stage, "block", "fi")

    def _for(self, stage: Stage) -> None:
        self._take(_BLANKS)
        if self._skip("(("):
            self._arithmetic(stage)
            self._take(_BLANKS)
        else:
            self._word(stage)
            self._skip_lines()
            if self._skip("in"):
                self._words(stage)
        self._skip(";")
        self._skip_lines()
        self._expect("do")
        self._block(stage, "block", "done")

    def _case(self, stage: Stage) -> None:
        self._take(_BLANKS)
        self._word(stage)
        self._skip_lines()
        self._expect("in")
        self._skip_lines()
        while not self._sees(_BODY_END):
            self._skip("(")
            self._words(stage)
            while self._skip("|"):
                self._words(stage)
            self._expect(")")
            stage.bodies.append(self._body("block"))
            self._take(_CASE_ITEM_END)
            self._skip_lines()
        self._expect("esac")

    def _test(self, stage: Stage) -> None:
        while not self._take(_TEST_END):
            if not self._word(stage):
                self._advance()

    def _redirection(self, stage: Stage) -> bool:
        operator = self._take(_REDIRECTION)
        if not operator:
            return False
        self._take(_BLANKS)
        target = self._word(stage)
        if not target:
            raise ShellSyntaxError
        if operator.endswith(("<<", "<<-")) and not operator.endswith("<<<"):
            self._here_documents.append((stage, target, operator.endswith("-")))
        elif operator == "2>&" and target == "1" and "/dev/null" in self._text[max(0, self._at - 20) : self._at]:
            stage.stderr_to = "/dev/null"
        elif operator.startswith(("2>", "&>")):
            stage.stderr_to = target
        return True

    def _words(self, stage: Stage) -> None:
        self._take(_BLANKS)
        while self._word(stage):
            self._take(_BLANKS)

    def _word(self, stage: Stage) -> str:
        start = self._at
        while self._at < self._end:
            if self._take(_PLAIN) or self._quoted(stage) or self._expansion(stage):
                continue
            if self._skip("<(") or self._skip(">("):
                self._block(stage, "process substitution", ")")
            elif self._at > start and self._text[self._at - 1] in "=?*+@!" and self._skip("("):
                self._list_in_word(stage)
            elif not self._skip("$"):
                break
        return self._text[start : self._at]

    def _list_in_word(self, stage: Stage) -> None:
        """Read the rest of an array or of an extended pattern."""
        self._descend()
        self._skip_lines()
        while not self._skip(")"):
            if not self._word(stage):
                self._expect("|")
            self._skip_lines()
        self._depth -= 1

    def _quoted(self, stage: Stage) -> bool:
        if self._skip('"'):
            self._until('"', stage, has_quotes=False)
            return True
        return bool(self._take(_SINGLE_QUOTED))

    def _expansion(self, stage: Stage) -> bool:
        if self._text[self._at] not in "\\$`":
            return False
        if self._skip("\\"):
            self._advance()
        elif self._skip("$(("):
            self._arithmetic(stage)
        elif self._skip("$("):
            self._substitution(stage)
        elif self._skip("${"):
            self._until("}", stage, has_quotes=True)
        else:
            return self._backticks(stage)
        return True

    def _substitution(self, stage: Stage) -> None:
        # A newline inside it does not start the here-documents of the line around it.
        outer, self._here_documents = self._here_documents, []
        self._block(stage, "substitution", ")")
        self._here_documents = outer

    def _backticks(self, stage: Stage) -> bool:
        start = self._at
        text = self._take(_BACKTICKS)
        # With these escapes, the command that runs is not the text as written.
        if text and not _ESCAPE_IN_BACKTICKS.search(text):
            inner = _Parser(self._text, start + 1, self._at - 1, self._depth)
            stage.bodies.append(inner.whole("substitution"))
        return bool(text)

    def _arithmetic(self, stage: Stage) -> None:
        self._until(")", stage, has_quotes=True)
        self._expect(")")

    def _until(self, closer: str, stage: Stage, *, has_quotes: bool) -> None:
        self._descend()
        while not self._skip(closer):
            if self._at >= self._end:
                raise ShellSyntaxError
            if closer == ")" and self._skip("("):
                self._until(")", stage, has_quotes=True)
            elif not (has_quotes and self._quoted(stage)) and not self._expansion(stage):
                self._advance()
        self._depth -= 1

    def _skip_lines(self) -> None:
        self._take(_BLANKS)
        while self._take(_NEWLINE):
            for stage, delimiter, is_indented in self._here_documents:
                self._here_document(stage, delimiter, is_indented)
            self._here_documents = []
            self._take(_BLANKS)

    def _here_document(self, stage: Stage, delimiter: str, is_indented: bool) -> None:
        indent = "\t*" if is_indented else ""
        last_line = re.compile(f"^{indent}{re.escape(_QUOTING.sub('', delimiter))}$", re.MULTILINE)
        found = last_line.search(self._text, self._at, self._end)
        if not found:
            raise ShellSyntaxError
        if not _QUOTING.search(delimiter):
            inner = _Parser(self._text, self._at, found.start(), self._depth)
            while inner._at < inner._end:
                if not inner._expansion(stage):
                    inner._advance()
        self._at = min(found.end() + 1, self._end)

    def _sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._text, self._at, self._end)

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at, self._end)
        if not match:
            return ""
        self._at = match.end()
        return match[0]

    def _skip(self, literal: str) -> bool:
        found = self._text.startswith(literal, self._at, self._end)
        if found:
            self._at += len(literal)
        return found

    def _expect(self, *literals: str) -> str:
        for literal in literals:
            if self._skip(literal):
                return literal
        raise ShellSyntaxError

    def _advance(self) -> None:
        if self._at >= self._end:
            raise ShellSyntaxError
        self._at += 1

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise ShellSyntaxError
