# Reads each invoice that you drop in inbox/. It needs no schedule: the file's arrival starts it.
name: Invoices
files: [inbox/*.pdf, inbox/*.xlsx]
tools:
  read: [inbox/] # git ignores the folder's files, so the agent needs this grant
prompt: |
  Read these invoices: {{pre_output}}
  For each, tell me who sent it, the total, and when it is due.
