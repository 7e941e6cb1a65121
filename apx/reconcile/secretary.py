"""The four routines that `apx init --secretary` writes into Home. They are ordinary files, for the owner to edit."""

_OPEN_THE_DAY = """\
# A short plan for the day. As an anchor it always arrives, and uses none of the budget.
name: Open the day
schedule: weekdays at 08:30
anchor: true
prompt: |
  Help me start the day. First call task_list, which covers every project and includes commitments.
  In its list, "you" is me. Do not add any task.

  Then write at most ten short lines that I can read on a phone:
  - First, the one thing that most needs doing today, and why.
  - What else is overdue or due today, most urgent first.
  - What I owe people in the next two days, and whom to chase for what they owe me.
  - What is waiting on me.

  Keep each task's number, so that I can close it. Leave out any part that would be empty, and anything that is
  not in the list. No greeting and no pep talk. If nothing is due, say so in one line and name one open task worth
  doing, if there is one. Always answer: never SKIP.
"""

_CLOSE_THE_DAY = """\
# What is left over, and what tomorrow holds. As an anchor it always arrives, and uses none of the budget.
name: Close the day
schedule: weekdays at 18:30
anchor: true
prompt: |
  Help me end the day. First call task_list, which covers every project and includes commitments.
  In its list, "you" is me. Do not add any task.

  Then write at most eight short lines that I can read on a phone:
  - What was due by today and is still open. For each, suggest one of: do it now, move it, or drop it.
  - Anyone who is still waiting on me, and could do with a word tonight.
  - What is due on the next working day, and the best thing to start with.

  Keep each task's number, so that I can close it. Leave out any part that would be empty, and anything that is
  not in the list. Do not scold. If nothing is left over or coming, say so in one line. Always answer: never SKIP.
"""

_WATCH = """\
# Looks over every project's tasks. It calls the model only when something is new, so a quiet look costs nothing.
name: Watch
schedule: every 2h
action: watch
watch:
  commitment_lead: 48h  # how long before a commitment is due
  waiting: 48h          # how long a task may wait on you untouched
  quiet_project: 7d     # how long a project with open tasks may go without a task change or a commit
  remind: 7d            # how long before you hear of the same thing again
prompt: |
  Put promises to other people first. Where someone owes me something, add a one-line reminder that I could
  send them.
"""

_TEAM_UPDATES = """\
# While this is on, what other agents have to say waits here and comes as one message. Anchors and alerts never wait.
name: Team updates
schedule: every 4h
action: team
prompt: |
  Start with whatever needs a decision from me. Give the rest a line or two for each routine.
"""

ROUTINES = {
    "open-the-day.yaml": _OPEN_THE_DAY,
    "close-the-day.yaml": _CLOSE_THE_DAY,
    "watch.yaml": _WATCH,
    "team-updates.yaml": _TEAM_UPDATES,
}
