"""Reading JSON as editors allow it, with comments and trailing commas."""

import json
import re

from apx.spec.documents.document import NO_BREAK_SPACE, Document, refuse
from apx.spec.documents.yaml_reader import TOO_DEEP, read_yaml, without_nulls

_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_COMMENT = re.compile(rf"({_JSON_STRING})|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_JSON_TRAILING_COMMA = re.compile(rf"({_JSON_STRING})|,(?=\s*+[]}}])")


def read_json(text: str, file: str) -> Document:
    text = strict_json(text)
    if not text.strip():
        return Document(file)
    try:
        data = json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_hook=without_nulls)
        json.dumps(data, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        if text.startswith("\xa0", error.pos):
            refuse(file, error.lineno, NO_BREAK_SPACE)
        refuse(file, error.lineno, f"This is not valid JSON: {error.msg.lower()} (column {error.colno}).")
    except UnicodeEncodeError:
        refuse(file, 1, "A `\\u` escape in this file is half of a character: complete it or remove it.")
    except RecursionError:
        refuse(file, 1, TOO_DEEP)
    # Python's JSON parser gives no lines and allows duplicates; YAML's, run over the same shape, covers both.
    document = read_yaml(json_as_yaml(text), file)
    document.data = data
    return document


def strict_json(text: str) -> str:
    """Replace comments and trailing commas with spaces, so that everything else keeps its offset."""
    for pattern in (_JSON_COMMENT, _JSON_TRAILING_COMMA):
        text = pattern.sub(_blank_unless_string, text)
    return text


def _blank_unless_string(match: re.Match[str]) -> str:
    if match[1]:
        return match[1]
    return re.sub(r"[^\n]", " ", match[0])


def json_as_yaml(text: str) -> str:
    """Turn valid JSON into YAML of the same shape and offsets. The two differ in whitespace and in string escapes."""
    plain = re.sub(r"\\(?:u[dD][89a-fA-F]..|\\)|[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda m: "_" * len(m[0]), text)
    return plain.replace("\t", " ")
