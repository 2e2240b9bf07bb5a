// Reading what was thrown, for clients and workers alike.

export const GRPC = {
  cancelled: 1,
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  permissionDenied: 7,
  resourceExhausted: 8,
  unavailable: 14,
  unauthenticated: 16,
};

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Why gRPC could not connect, without its preamble and its notes. */
export function describeConnectionError(details: string): string {
  if (details.includes('ECONNREFUSED')) return 'nothing listens there';
  return details.replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note:.*$/gs, '').trim();
}
