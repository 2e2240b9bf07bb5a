# A stopping worker's polls are then answered rather than cut off, which could lose a create just handed to it.
frontend.enableCancelWorkerPollsOnShutdown:
  - value: true
# The creates of one cloud then never queue in front of another's.
matching.enableFairness:
  - value: true
# Muster works within the default of 10, but shares it with the UI and with every `muster get`.
frontend.namespaceRPS.visibility:
  - value: 100
# A worker is handed the activity that its workflow task asked for, which saves a trip through the task queue.
system.enableActivityEagerExecution:
  - value: true
