import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { redact } from '../../common/redact.js';
import { decodeText } from '../../common/text.js';
import type { SecretRef, UserData } from '../../model/spec.js';
import { Batcher } from './batcher.js';
import { Failure } from './failures.js';

/** Reads `{secret: NAME}` at each use, and remembers the values only to blank them in what is reported. */
export class Secrets {
  private readonly seen = new Set<string>();
  private readonly wholeFolder = new Batcher<void, unknown>(async () => {
    const names = this.folder ? await readdir(this.folder).catch(() => []) : [];
    // What cannot be read is reported when it is needed.
    return Promise.allSettled(names.map((secret) => this.bytes({ secret })));
  });

  constructor(
    private readonly folder: string | undefined,
    private readonly credentials: () => Iterable<string>,
  ) {}

  /** Without the line end that editors and `echo` add. */
  async text(ref: SecretRef): Promise<string> {
    return decodeText(await this.bytes(ref)).replace(/\r?\n$/, '');
  }

  async userData(userData: UserData | undefined): Promise<string | Buffer | undefined> {
    if (userData === undefined || typeof userData === 'string') return userData;
    if ('secret' in userData) return this.bytes(userData);
    if ('base64' in userData) return Buffer.from(userData.base64, 'base64');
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

  /** For a credential that is only a part of a secret. */
  remember(value: string): void {
    this.seen.add(value);
  }

  /** Learns every secret in the folder, so that `blank` knows it. */
  async readAll(): Promise<void> {
    await this.wholeFolder.add();
  }

  /** Every secret and credential that this worker has seen. */
  known(): string[] {
    return [...this.seen, ...this.credentials()];
  }

  /**
   * Credentials are blanked only in another program's words. The client keeps them out of its own messages, where a
   * password like "admin" would blank a cloud's name.
   */
  blank(text: string, quoted: boolean): string {
    return redact(text, quoted ? this.known() : [...this.seen]);
  }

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
    const text = decodeText(bytes).trim();
    if (text === '') throw new Failure('SecretMissing', `Secret ${secret} is an empty file.`);
    this.seen.add(text).add(bytes.toString('base64'));
    return bytes;
  }
}
