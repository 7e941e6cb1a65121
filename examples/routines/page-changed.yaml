# Tells you when a web page says something new. The model is called only then, and is sent only what changed.
name: A page that changed
schedule: every 6h
page: https://example.com/prices
select: main # leave this out to watch the whole page
prompt: |
  This has changed on the page: {{changes}}
  Tell me if it matters. If this is the first look, or nothing that matters changed, answer SKIP.
