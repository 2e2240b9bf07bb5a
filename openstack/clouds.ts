import { createSecureContext } from 'node:tls';
import { Cloud } from './cloud.js';
import { loadCloudConfig, type CloudConfig } from './config/cloud-config.js';
import { ConfigFiles } from './config/files.js';
import { cloudNames } from './config/layers.js';
import { ConfigError } from './errors.js';
import { Transport, type RequestEvent } from './http/transport.js';
import { Session } from './identity/session.js';

export interface CloudsOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Called once for each HTTP request, logins and version requests included. Must not throw. */
  onRequest?: (event: RequestEvent) => void;
  /** Called once for each distinct warning. */
  onWarning?: (message: string) => void;
}

/** The clouds that this process can reach, by their names in clouds.yaml. */
export class Clouds {
  readonly #options: CloudsOptions;
  readonly #files: ConfigFiles;
  readonly #opened = new Map<string, { fingerprint: string; cloud: Cloud }>();
  /** Includes the transports of replaced clouds, which may have work in flight. Idle sockets close by themselves. */
  readonly #transports: Transport[] = [];
  readonly #warned = new Set<string>();

  constructor(options: CloudsOptions = {}) {
    this.#options = options;
    this.#files = new ConfigFiles(options.env ?? process.env, options.cwd ?? process.cwd());
  }

  /**
   * Gives the same Cloud for as long as its settings and certificates are the same, and sends nothing.
   * Without a name it takes OS_CLOUD, else the cloud from OS_* variables, else the only cloud in the files.
   */
  async open(name?: string): Promise<Cloud> {
    const config = loadCloudConfig(this.#files, name, (cloud, message) => this.warn(cloud, message));
    const fingerprint = JSON.stringify(config);
    const opened = this.#opened.get(config.name);
    if (opened?.fingerprint === fingerprint) return opened.cloud;

    checkCertificates(config);
    const transport = new Transport(config, this.#options.onRequest);
    const cloud = new Cloud(new Session(config, transport, (message) => this.warn(config.name, message)));
    this.#transports.push(transport);
    this.#opened.set(config.name, { fingerprint, cloud });
    return cloud;
  }

  /** Throws if there is none. */
  names(): string[] {
    return cloudNames(this.#files);
  }

  /** Drops all connections. Requests in flight fail. */
  async close(): Promise<void> {
    this.#opened.clear();
    await Promise.all(this.#transports.splice(0).map((transport) => transport.close()));
  }

  private warn(cloud: string, message: string): void {
    const warning = `Cloud "${cloud}": ${message}`;
    if (this.#warned.has(warning)) return;
    this.#warned.add(warning);
    this.#options.onWarning?.(warning);
  }
}

/** Left to the first connection, a bad key would look like a network fault. */
function checkCertificates({ name, tls }: CloudConfig): void {
  try {
    if (tls.cert) createSecureContext({ cert: tls.cert, key: tls.key });
  } catch (error) {
    throw new ConfigError(
      `Cloud "${name}": its client certificate cannot be used (${(error as NodeJS.ErrnoException).code}).`,
      'Check that cert and key belong together, and that the key has no passphrase.',
    );
  }
}
