# Reads new releases of what you depend on. The model is called only when there is one, and is sent only that one.
name: Releases that need attention
schedule: every 6h
feed:
  - https://github.com/python/cpython/releases.atom
  - https://github.com/caddyserver/caddy/releases.atom
prompt: |
  These have just been released: {{pre_output}}
  Tell me about any that fix a security hole or break something. If none does, answer SKIP.
