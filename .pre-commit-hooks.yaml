- id: hookgen-lint
  name: hookgen lint
  description: Check HOOK.md files, for Go and script hooks alike.
  language: golang
  entry: hookgen lint
  # In any letter case, so that a misnamed hook.md is reported.
  files: (?i)(^|/)hook\.md$
