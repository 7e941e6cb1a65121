"""The words that head an error page or a notice of maintenance."""

import re

from apx.system.text import one_line

_STATUS = r"(40[0-9]|429|5[0-2][0-9])"
_ERROR = "(error|erreur|errore|erro|fehler|fout|błąd|chyba|hata|ошибка|错误|エラー|오류)"
_ERROR_TITLE = re.compile(
    rf"""^(http\ )?({_ERROR}\ ?)?{_STATUS}\s*($|[-–:|]|{_ERROR}) | ^{_ERROR}\s*($|[-–:|]) | \bnot\ found\b
    | \bforbidden\b | \baccess\ denied\b | \b(server|database|application)\ error\b | \bbad\ gateway\b
    | \b(service|temporarily)\ unavailable\b | \bgateway\ time-?out\b | \btoo\ many\ requests\b
    | (^|\b(under|for|site|en)\ )(maintenance|mantenimiento)(\ mode)?\s*($|[-:|]) | \bbe\ (right\ back|back\ soon)\b
    | ^just\ a\ moment | ^attention\ required | \bsomething\ went\ wrong\b
    | \bseite\ nicht\ gefunden | \bpágina\ n(o|ão)\ encontrada | \bpage\ (introuvable|non\ trouvée)
    | \bpagina\ (non\ trovata|niet\ gevonden) | ^wartungs(arbeiten|modus)""",
    re.IGNORECASE | re.VERBOSE,
)


def is_error_title(text: str) -> bool:
    return bool(_ERROR_TITLE.search(one_line(text)))
