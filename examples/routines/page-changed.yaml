# Tells you when a web page says something new. The model is called only when its text has changed.
name: A page that changed
schedule: every 6h
env:
  PAGE: https://example.com/prices
# Fetching first makes a network error fail the run, where a pipe would make it look like an empty page.
pre: |
  page=$(curl --fail --silent --show-error --location --max-time 60 "$PAGE") || exit 2
  printf %s "$page" | sed 's/<[^>]*>/ /g' | tr -s '[:space:]'
call: changed
retries: 2
memory: true
prompt: |
  The page now reads: {{pre_output}}
  Compare it with your notes, and keep a note of its main facts for next time.
  Tell me what changed, if it matters. If this is your first look, or nothing that matters changed, answer SKIP.
