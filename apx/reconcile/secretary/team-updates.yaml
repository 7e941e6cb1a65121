# While this is on, what other agents have to say waits here and comes as one message. Anchors and alerts never wait.
name: Team updates
schedule: every 4h
action: team
prompt: |
  Start with whatever needs a decision from me. Give the rest a line or two for each routine.
