import { readdir, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { FixedSpec, Spec } from '../../model/spec.js';
import { hasCode, type SpecProblem } from '../errors.js';
import { unreadableFile } from './problems.js';
import { decodeSpecText, describeFileError, MAX_FILE_BYTES, readUpTo } from './text.js';
import { validate, type SpecCandidate } from './validate.js';
import { readSpecYaml } from './yaml.js';

const STDIN = '-';
/** Leaves out hidden files, such as an editor's, and a JSON Schema kept beside the specs. */
const SPEC_FILE = /^(?!\.)(?!.*\.schema\.json$).*\.(ya?ml|json)$/i;

/**
 * Reads and checks the specs in files, in folders (not their subfolders) and, for `-`, on standard input.
 * If the files may have a pool with `scaling`, which has no `replicas`, take the result as `AnySpec[]`.
 */
export async function loadSpecs(paths: string | readonly string[]): Promise<FixedSpec[]> {
  const given = [paths].flat();
  const found = (await Promise.all(given.map(filesAt))).flat();
  const files = new Map(found.map((file) => [resolve(file), file]));
  const candidates: SpecCandidate[][] = [];
  const problems: SpecProblem[] = [];
  for (const file of files.values()) {
    try {
      const bytes = await readUpTo(MAX_FILE_BYTES, file === STDIN ? process.stdin : file).catch(cannotRead(file));
      candidates.push(candidatesIn(bytes, nameOf(file)));
    } catch (error) {
      if (!hasCode(error, 'InvalidSpec')) throw error;
      problems.push(...(error.details.problems ?? []));
    }
  }
  return atLeastOne(await validate(candidates.flat(), problems), given.map(nameOf).join(', '));
}

/** Checks the specs in YAML or JSON text. Errors name `file`, and `userData: {file}` is relative to its folder. */
export async function parseSpecs(content: string | Uint8Array, { file = 'input' } = {}): Promise<FixedSpec[]> {
  return atLeastOne(await validate(candidatesIn(content, file)), file);
}

function candidatesIn(content: string | Uint8Array, file: string): SpecCandidate[] {
  return readSpecYaml(decodeSpecText(content, file), file).map((candidate) => ({
    ...candidate,
    folder: dirname(file),
  }));
}

async function filesAt(path: string): Promise<string[]> {
  if (path === STDIN || !(await stat(path).catch(cannotRead(path))).isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true }).catch(cannotRead(path));
  const names = entries.filter((entry) => !entry.isDirectory() && SPEC_FILE.test(entry.name)).map(({ name }) => name);
  if (names.length === 0) throw unreadableFile(path, 'holds no .yaml, .yml or .json file; subfolders are not read');
  return names.sort().map((name) => join(path, name));
}

function nameOf(path: string): string {
  return path === STDIN ? 'standard input' : path;
}

function cannotRead(path: string): (error: unknown) => never {
  return (error) => {
    throw unreadableFile(nameOf(path), `cannot be read: ${describeFileError(error)}`);
  };
}

function atLeastOne(specs: Spec[], source: string): FixedSpec[] {
  if (specs.length === 0) throw unreadableFile(source, 'holds no spec');
  return specs as FixedSpec[];
}
