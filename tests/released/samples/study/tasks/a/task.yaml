category: sums
id: a
inputs:
- checksum: sha256:f71998fe363b9c29116c80b5eecf33a2fedca3b6159724384485804b71651029
  path: terms.txt
metadata:
  depends_on: []
  modes:
  - live
output:
  kind: scalar
  path: answer.json
prompt: Add them.
title: A sum
