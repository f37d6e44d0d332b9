schema: oms-grading/v1
steps:
- id: sum
