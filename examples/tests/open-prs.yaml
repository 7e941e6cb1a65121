# Cases for routines/open-prs.yaml. `calls` answers for its tool, so they need no `gh` and no token.
- name: only a draft
  pre_output: '[{"number": 40, "title": "Try a new layout", "isDraft": true}]'
  calls:
    - {tool: read_pr, result: "A sketch. Not ready for review."}
  expect: quiet
- name: a fix for an outage
  pre_output: '[{"number": 41, "title": "Fix checkout, which is down", "isDraft": false}]'
  calls:
    - {tool: read_pr, result: "No one has been able to pay since 08:00. This reverts the cause."}
  expect: notice
  mentions: ["41"]
