import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { SecretRef, UserData } from '../../model/spec.js';
import { Failure } from './failures.js';

/** Anything shorter would blank ordinary words, and is no secret anyway. */
const MIN_SCRUBBED_LENGTH = 4;
/** The keys under which a cloud's or a registry's words can leave an activity. */
const TEXT_KEYS = new Set(['message', 'fault', 'note', 'detail', 'lastError']);

/** Reads `{secret: NAME}` at each use, and remembers the values only to blank them in what is reported. */
export class Secrets {
  private readonly seen = new Set<string>();

  constructor(
    private readonly folder: string | undefined,
    private readonly credentials: () => Iterable<string>,
  ) {}

  /** Without the line end that editors and `echo` add. */
  async text(ref: SecretRef): Promise<string> {
    return (await this.bytes(ref)).toString().replace(/\r?\n$/, '');
  }

  async userData(userData: UserData | undefined): Promise<string | Buffer | undefined> {
    if (userData === undefined || typeof userData === 'string') return userData;
    if ('secret' in userData) return this.bytes(userData);
    throw new Failure('InvalidRequest', 'userData names a file, which only muster apply and the SDK can read.');
  }

  /** The same keys, with each reference replaced by its value. */
  async resolve<Plain extends string | number | boolean>(
    values: Record<string, Plain | SecretRef> = {},
  ): Promise<Record<string, Plain | string>> {
    const resolved: Record<string, Plain | string> = {};
    for (const [key, value] of Object.entries(values))
      resolved[key] = typeof value === 'object' ? await this.text(value) : value;
    return resolved;
  }

  readonly scrub = <T>(value: T): T => this.scrubValue(value, '') as T;

  private async bytes({ secret }: SecretRef): Promise<Buffer> {
    if (!this.folder) {
      const remedy = 'Start the worker with MUSTER_SECRETS_DIR set to the folder that holds it.';
      throw new Failure('SecretMissing', `Secret ${secret} is needed, but the worker has no secrets folder.`, {
        remedy,
      });
    }
    const bytes = await readFile(join(this.folder, basename(secret))).catch((error: NodeJS.ErrnoException) => {
      const why = error.code === 'ENOENT' ? 'is not in' : `cannot be read (${error.code}) from`;
      throw new Failure('SecretMissing', `Secret ${secret} ${why} the worker's secrets folder.`);
    });
    const text = bytes.toString().trim();
    if (text === '') throw new Failure('SecretMissing', `Secret ${secret} is an empty file.`);
    for (const form of [bytes.toString('base64'), text, JSON.stringify(text).slice(1, -1)]) this.seen.add(form);
    return bytes;
  }

  private scrubValue(value: unknown, key: string): unknown {
    if (typeof value === 'string') return TEXT_KEYS.has(key) ? this.scrubText(value, key) : value;
    if (Array.isArray(value)) return value.map((item) => this.scrubValue(item, key));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, this.scrubValue(item, name)]));
  }

  private scrubText(text: string, key: string): string {
    // The client keeps credentials out of its own messages, where a password like "admin" would blank a cloud's name.
    const secrets = key === 'fault' || key === 'lastError' ? [...this.seen, ...this.credentials()] : [...this.seen];
    return secrets.reduce(
      (rest, secret) => (secret.length < MIN_SCRUBBED_LENGTH ? rest : rest.replaceAll(secret, '***')),
      text,
    );
  }
}
