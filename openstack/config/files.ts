import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { decodeText, firstGarbledLine } from '../../common/text.js';
import { ConfigError } from '../errors.js';
import { readConfigYaml, type Mapping } from './yaml.js';

export interface ConfigFile {
  path: string;
  content: Mapping;
}

type FileKind = 'clouds' | 'secure' | 'clouds-public';

const MAX_FILE_MIB = 1;
const EXTENSIONS = ['yaml', 'yml', 'json'];
const PATH_VARIABLES: Partial<Record<FileKind, string>> = {
  clouds: 'OS_CLIENT_CONFIG_FILE',
  secure: 'OS_CLIENT_SECURE_FILE',
};

/**
 * Finds and reads the files that OpenStack's own clients use. The files are small and are read at each use, which
 * unlike a modification time cannot miss a change. Only the parsing is cached.
 */
export class ConfigFiles {
  readonly #parsed = new Map<FileKind, { bytes: Buffer; content: Mapping }>();

  constructor(
    readonly env: NodeJS.ProcessEnv,
    private readonly cwd: string,
  ) {}

  directories(): string[] {
    const list = (name: string, fallback: string) => (this.env[name] || fallback).split(':');
    const mac = (directory: string) => (process.platform === 'darwin' ? [directory] : []);
    const parents = [
      ...list('XDG_CONFIG_HOME', '~/.config'),
      ...mac('~/Library/Application Support'),
      '~/.config',
      ...list('XDG_CONFIG_DIRS', '/etc/xdg'),
      ...mac('/Library/Application Support'),
      '/etc',
    ];
    return [...new Set([this.cwd, ...parents.map((parent) => join(this.absolute(parent), 'openstack'))])];
  }

  load(kind: FileKind): ConfigFile | undefined {
    const variable = PATH_VARIABLES[kind];
    const explicit = variable && this.env[variable]?.trim();
    const path = explicit ? this.absolute(explicit) : this.search(kind);
    if (!path) return undefined;
    const bytes = this.read(path, explicit ? variable : `${kind}.yaml`);
    let parsed = this.#parsed.get(kind);
    if (!parsed?.bytes.equals(bytes)) {
      parsed = { bytes, content: readConfigYaml(configText(bytes, path), path) };
      this.#parsed.set(kind, parsed);
    }
    return { path, content: parsed.content };
  }

  absolute(path: string): string {
    return resolve(
      this.cwd,
      path.replace(/^~(?=$|\/)/, () => this.env.HOME || homedir()),
    );
  }

  /** `role` is the setting that names the file. */
  read(path: string, role: string): Buffer {
    let problem: string;
    try {
      const stats = statSync(path);
      if (stats.isFile() && stats.size <= MAX_FILE_MIB * 2 ** 20) return readFileSync(path);
      problem = stats.isFile() ? `it is larger than ${MAX_FILE_MIB} MiB` : 'it is not a regular file';
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      problem = code === 'ENOENT' ? 'there is no such file' : code === 'EACCES' ? 'permission denied' : String(code);
    }
    throw new ConfigError(
      `Cannot read ${path} (${role}): ${problem}.`,
      `Make ${role} a file that the worker can read.`,
    );
  }

  private search(kind: FileKind): string | undefined {
    return this.directories()
      .flatMap((directory) => EXTENSIONS.map((extension) => join(directory, `${kind}.${extension}`)))
      .find((path) => existsSync(path));
  }
}

/** A legacy code page is refused, since a guess at its characters could send the wrong password. */
function configText(bytes: Buffer, path: string): string {
  const text = decodeText(bytes);
  if (firstGarbledLine(text, bytes)) throw new ConfigError(`${path} is not UTF-8 text.`, 'Save it as UTF-8.');
  return text;
}
