# A stopping worker's polls are then answered rather than cut off, which could lose a create just handed to it.
frontend.enableCancelWorkerPollsOnShutdown:
  - value: true
