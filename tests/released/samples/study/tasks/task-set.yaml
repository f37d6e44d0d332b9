schema: oms-task-set/v1
id: sums
version: 1
split: held_out
