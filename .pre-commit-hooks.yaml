- id: apx-check
  name: apx check
  description: Validate routines, MCP servers and extensions.
  entry: apx check
  language: python
  files: (^|/)\.apc/
  require_serial: true
