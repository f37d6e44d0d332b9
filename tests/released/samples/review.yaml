schema: oms-review/v1
date: 2026-12-01
reviewer: a test
synthetic: true
tasks:
  a: {verdict: partial, dimension: recency, fix: task_wording}
