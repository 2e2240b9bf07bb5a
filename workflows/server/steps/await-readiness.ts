import { parseDuration } from '../../../model/duration.js';
import type { Step } from '../step.js';

export const READINESS_TIMEOUT = '5m';

/** Waits until the server accepts a TCP connection. The activity fails the attempt at the deadline. */
export const awaitReadiness: Step = {
  doneAs: 'readiness',
  appliesTo: ({ readiness }) => Boolean(readiness),

  async run(server, attempt) {
    const { tcpPort = 0, timeout = READINESS_TIMEOUT } = server.spec.server.readiness ?? {};
    const timeoutMs = parseDuration(timeout);
    const untilMs = (attempt.readinessDeadlineMs ??= Date.now() + timeoutMs);
    const request = { serverPin: server.pin, addresses: attempt.addresses ?? [], port: tcpPort, untilMs, timeoutMs };
    const summary = `Wait for TCP port ${tcpPort}`;
    let isOpen = false;
    while (!isOpen)
      isOpen = await server.call(summary, (activities) => activities.awaitTcpPort(request), 'cancellable');
  },
};
