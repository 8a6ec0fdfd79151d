- id: orgagent-tidy
  name: orgagent tidy
  description: Keep the books of Org files. With no rule in args, it refreshes cookies.
  entry: orgagent tidy --apply
  language: python
  files: \.org$
  require_serial: true
