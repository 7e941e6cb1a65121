"""Rewording the advice in apx's messages for someone with a browser and no terminal."""

import re

PAGE_PATHS = {
    "Secrets page": "/secrets",
    "Changes page": "/changes",
    "Extensions page": "/extensions",
    "Inbox page": "/inbox",
}
# What the panel cannot do, such as `apx apply --trust`, keeps its command.
REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"with: apx secrets set [\w.-]*\w", "on the Secrets page."),
        (r"with `apx secrets set [\w.-]+`", "on the Secrets page"),
        (r"with `apx diff[^`\n]*`, then run `apx apply(?:(?! --)[^`\n])*`", "on the Changes page"),
        (r"See `apx diff`, then `apx apply`", "Review them on the Changes page"),
        (r"Apply them with `apx apply`", "Apply them on the Changes page"),
        (r"Run `apx apply(?: (?!--)[^`\s]+)`\.", "Apply them on the Changes page."),
        (r"If its file is new, run `apx apply`", "If its file is new, see the Changes page"),
        (r"changes only on `apx apply`", "changes only when you apply it"),
        (r"If that is meant, run `apx apply \S+ --force`", "If that is meant, confirm it on the Changes page"),
        (r"`apx pause` stops", "Pause, on its page, stops"),
        (r"Resume it with `apx resume \S+`", "Resume it on its tab"),
        (r"See it with `apx runs`, or end it with `apx runs cancel RUN`", "Open its run to watch or cancel it"),
        (r"To end a run now: `apx runs cancel RUN`", "To end a run now, open it and press Cancel"),
        (r"Restore it with:? `?apx extensions reread [\w./-]*\w`?", "Re-read it on the Extensions page"),
        (r"See `apx extensions logs \S+`, and start it again", "Read its log, and start it again"),
        (r"with `apx extensions(?: (?:on|secret|show) [^`\n]+)?(?<!--unsandboxed)`", "on the Extensions page"),
        (r"Turn it on: apx extensions on \S+", "Turn it on from the Extensions page."),
        (r"with: apx extensions on \S+ --fingerprint \w+", "on the Extensions page."),
        (r"Use `apx extensions install` for it", "Install it on the Extensions page"),
        (r"Create it with: apx agents add \S+", "Choose another in the routine's editor."),
        (r"Run `apx setup`, or add", "Add"),
        (r"Add one with `apx setup`", "Add `models.default` to config.yaml"),
        (r"See `apx extensions show \S+`", "Open its page again"),
        (r"in `apx inbox`", "on the Inbox page"),
        (r"`apx runs` lists them as missed, and `apx runs retry RUN` runs one", "Open one and press Retry to run it"),
        (r"`apx runs retry \S+` runs the first of those, and [^.]+", "Open one and press Retry to run it"),
        (r"`apx runs retry (\S+)` runs it again", r"Retry, on the page of run \1, runs it again"),
        (r"like it, see `apx runs`", "like it, see the routine's page"),
        (r"See `apx inbox --state inbox`, and `apx inbox resend ID`", "Read them, or send them, on the Inbox page"),
        (r" `apx (?:inbox|runs|tasks --all)` lists [a-z ]+\.", ""),
    )
]


def reword_for_browser(message: str) -> str:
    if "apx " not in message:
        return message
    for pattern, replacement in REWORDINGS:
        message = pattern.sub(replacement, message)
    return message
