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
