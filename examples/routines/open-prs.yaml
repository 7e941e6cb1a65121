# Triages the pull requests that wait for your review, whenever that list changes.
# It needs GitHub's `gh`, and a token: apx secrets set github
name: Open pull requests
schedule: "0 9-17 * * 1-5"
env:
  GH_TOKEN: secret://github
pre: gh pr list --search "review-requested:@me" --json number,title,author,isDraft
call: changed
tools:
  commands:
    # The agent's argument arrives as $APX_INPUT, and is never pasted into the command.
    read_pr: gh pr view -- "$APX_INPUT"
prompt: |
  These pull requests wait for my review: {{pre_output}}
  Ignore drafts. Read any that look urgent, and tell me which to take first and why.
  If none needs me today, answer SKIP.
