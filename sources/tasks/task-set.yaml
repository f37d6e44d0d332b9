schema: oms-task-set/v1
id: oms-examples
version: "1"
split: development # its references are public, so it cannot be held out
