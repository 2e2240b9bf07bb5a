import { statSync } from 'node:fs';
import type { LifecycleRegistry, Registry } from '../activities/index.js';
import { StartupError } from '../common/startup-error.js';
import { DURATION_PATTERN, parseDuration } from '../model/duration.js';

export interface WorkerOptions {
  /** Where the `TEMPORAL_*`, `OS_*` and `MUSTER_*` settings are read. Default: `process.env`. */
  env?: Record<string, string | undefined>;
  /** How often each project is compared with its workflows. Default: `30s`. */
  auditInterval?: string;
  /** Hosts that one Ironic may work on at once. Default: 20. */
  maxHosts?: number;
  /** Create requests that this worker has in flight at once. Default: 8. */
  maxCreates?: number;
  /** How long to wait at the start for Temporal and the namespace. Default: `15s`. */
  connectTimeout?: string;
  /** Serves `/healthz`, `/readyz` and `/metrics`, by default on 127.0.0.1. Default: no endpoints. */
  listen?: { host?: string; port: number };
  /** Registries of your own, by the key that a spec uses under `register.custom`. */
  registries?: Record<string, Registry>;
  /** Default: `info`. */
  logLevel?: 'debug' | 'info' | 'warn' | 'error';
  /** Takes one JSON line at a time. Default: standard output. */
  logTo?: { write(line: string): void };
}

/** The same options, with registries that use more than `register` and `deregister`. */
export interface LifecycleWorkerOptions extends Omit<WorkerOptions, 'registries'> {
  registries?: Record<string, LifecycleRegistry>;
}

export interface Settings {
  env: NodeJS.ProcessEnv;
  auditIntervalMs: number;
  maxHosts: number;
  maxCreates: number;
  connectTimeoutMs: number;
  installation?: string;
  secretsDir?: string;
}

/** Short and plain, as the name is part of a stamp that must fit into a port's or a volume's description. */
const INSTALLATION_PATTERN = /^[A-Za-z0-9._-]{1,48}$/;

export function readSettings(options: LifecycleWorkerOptions): Settings {
  const { env = process.env, auditInterval = '30s', connectTimeout = '15s', maxHosts = 20, maxCreates = 8 } = options;
  const installation = env.MUSTER_INSTALLATION || undefined;
  if (installation !== undefined && !INSTALLATION_PATTERN.test(installation)) {
    throw new StartupError('MUSTER_INSTALLATION may have up to 48 letters, digits, dots, dashes and underscores.');
  }
  const secretsDir = env.MUSTER_SECRETS_DIR || undefined;
  if (secretsDir !== undefined && !statSync(secretsDir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new StartupError(`MUSTER_SECRETS_DIR is ${secretsDir}, which is not a folder.`);
  }
  return {
    env,
    installation,
    secretsDir,
    auditIntervalMs: duration('auditInterval', auditInterval),
    connectTimeoutMs: duration('connectTimeout', connectTimeout),
    maxHosts: count('maxHosts', maxHosts),
    maxCreates: count('maxCreates', maxCreates),
  };
}

function duration(name: string, text: string): number {
  if (DURATION_PATTERN.test(text) && parseDuration(text) > 0) return parseDuration(text);
  throw new StartupError(`${name} must be a duration above zero, such as 30s, not "${text}".`);
}

function count(name: string, value: number): number {
  if (Number.isInteger(value) && value > 0) return value;
  throw new StartupError(`${name} must be a whole number above zero, not ${value}.`);
}
