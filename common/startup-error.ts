/** Something an operator must put right before Muster can start. The message says what, and needs no stack trace. */
export class StartupError extends Error {
  override readonly name = 'StartupError';
}
