"""Finding the programs that a shell command surely starts.

A false alarm is worse than silence here, so reading stops at anything that could change what the rest means.
"""

import re
from collections.abc import Iterator

from apx.system.shell.tokens import Token, tokenize

_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "exec", "time", "!", "{"}
# These change the directory or PATH, define commands, or test whether a command exists.
_AFFECTS_LATER_COMMANDS = {
    *("cd", "pushd", ".", "source", "eval", "export", "alias", "function", "case", "command", "which", "type", "hash")
}
_ASSIGNMENT = re.compile(r"\w+=")
_NOT_LITERAL = re.compile(r"^-|[$*?\[{}]")


def programs_needed(command: str) -> Iterator[str]:
    """Yield the program that each simple command starts.

    A program given by path counts only in the first command, since one command may create the file that the next runs.
    """
    tokens = [token for token in tokenize(command) if token.kind != "comment"]
    edge = Token("separator", ";", ";", 0)
    expects_program = is_first = True
    for previous, token, following in zip([edge, *tokens], tokens, [*tokens[1:], edge], strict=False):
        if _is_unsupported(token) or following.text == "(" or following.kind == "unclosed":
            return
        if token.kind == "separator":
            expects_program = True
        elif expects_program and not _precedes_program(previous, token):
            name = token.value
            if name in _AFFECTS_LATER_COMMANDS or name.startswith("PATH="):
                return
            if _is_literal(name) and (is_first or "/" not in name):
                yield name
            expects_program = is_first = False


def _is_unsupported(token: Token) -> bool:
    """Return whether a token opens something in which the tokens that follow may not be commands."""
    text = token.text
    if token.kind == "redirection":
        return "<<" in text
    if token.kind == "unclosed" or text in ("(", ")", "[["):
        return True
    return "`" in text or "$(" in text or text.rfind("${") > text.rfind("}")


def _precedes_program(previous: Token, token: Token) -> bool:
    """Return whether a token comes before the program: a redirection or its target, an assignment or a keyword."""
    if "redirection" in (previous.kind, token.kind) or token.value in _KEYWORDS:
        return True
    return _ASSIGNMENT.match(token.text) is not None and not token.text.startswith("PATH=")


def _is_literal(word: str) -> bool:
    return word != "" and word.isprintable() and not _NOT_LITERAL.search(word)
