# Tells you when your site stops answering, and when it is back: one message each, not one for every check.
name: Site is down
schedule: every 5m
# Set your own address below, then: apx routines on site-down
enabled: false
env:
  SITE: https://example.com/
pre: curl --fail --silent --max-time 20 --retry 2 --output /dev/null "$SITE" && echo up || echo DOWN
call: changed
action: message
text: The site is {{pre_output}}.
anchor: true
