schema: oms-study/v1
synthetic: true
question: Does the skill make the final work right more often?
why_not_deterministic: A check can grade a project, but only trials show what an agent
  delivers.
tasks: tasks
treatment:
- skill
control: plain
arms:
  plain: {}
  oms:
    skill: skill
shared:
  model:
    provider: nobody
    id: stand-in
    revision: '1'
  sampling:
    seed: 1
    temperature: 0
    reasoning: 'off'
  tool_surface:
    adapter: script
    agent_version: '1'
    tools:
    - shell
  limits:
    timeout_s: 300
    budget_usd: 0.5
    repetitions: 1
harness:
  name: stand-in
  commit: unversioned
  command: []
prices:
  date: 2026-12-01
  per_million_usd:
    stand-in:
      input: 2
      cached_input: 0.2
      output: 12
ceiling_usd: 5
