import type { AnySpec } from '../client/index.js';
import { loadSpecs } from '../client/specs/load.js';
import { printNotice } from './render/terminal.js';

export function loadFiles(paths: string[]): Promise<AnySpec[]> {
  if (paths.includes('-') && process.stdin.isTTY) printNotice('Reading specs from the terminal; end with Ctrl-D.');
  return loadSpecs(paths);
}
