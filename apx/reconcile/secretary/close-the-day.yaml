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
