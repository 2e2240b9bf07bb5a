#!/usr/bin/env node
import { reportFailure } from './failure.js';
import { createProgram } from './program.js';

// A reader that has seen enough, such as head, is no failure, and does not make a success of one.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') process.exit(reportFailure(error));
});

try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = reportFailure(error);
}
