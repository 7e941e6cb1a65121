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
