import { STATUS_CODES, type IncomingHttpHeaders } from 'node:http';
import type { z } from 'zod';
import { HttpError, NetworkError, type RequestLabel } from '../errors.js';
import { oneLine, parseJson, readErrorBody } from './error-body.js';

export interface RawReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A complete answer, of any status. */
export class Reply {
  readonly status: number;
  /** The cloud's clock as it answered, to the second; our clock if the answer has no Date header. */
  readonly cloudTimeMs: number;
  readonly #label: RequestLabel;
  readonly #raw: RawReply;
  readonly #secrets: readonly string[];
  #json: unknown;

  constructor({ service, method, path }: RequestLabel, raw: RawReply, secrets: readonly string[]) {
    this.#label = { service, method, path };
    this.#raw = raw;
    this.#secrets = secrets;
    this.status = raw.status;
    this.cloudTimeMs = Date.parse(this.header('date') ?? '') || Date.now();
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** Undefined if the body is not JSON. */
  get json(): unknown {
    return (this.#json ??= parseJson(this.#raw.body));
  }

  header(name: string): string | undefined {
    return [this.#raw.headers[name]].flat()[0];
  }

  /** Reads the body, or one key of the body. A mismatch is reported by its place and never by its value. */
  parse<T>(schema: z.ZodType<T>, key?: string): T {
    const { json } = this;
    if (typeof json !== 'object' || json === null) throw this.unusable('it is not a JSON document');
    const result = schema.safeParse(key === undefined ? json : Reflect.get(json, key));
    if (result.success) return result.data;
    const place = [key ?? [], result.error.issues[0]?.path ?? []].flat().join('.');
    throw this.unusable(`${oneLine(place) || 'the document'} is missing or malformed`);
  }

  unusable(why: string): NetworkError {
    return new NetworkError(this.#label, 'bad-response', `got a ${this.status} that cannot be used: ${why}`, true);
  }

  toError(): HttpError {
    const body = readErrorBody(this.#label.service, this.#raw.body, this.#secrets);
    return new HttpError({
      ...this.#label,
      ...body,
      status: this.status,
      detail: body.detail || (STATUS_CODES[this.status] ?? 'no explanation'),
      requestId: ['x-openstack-request-id', 'x-compute-request-id', 'openstack-request-id']
        .map((name) => this.header(name))
        .find(Boolean),
      retryAfterMs: this.retryAfterMs(),
    });
  }

  /** The header holds seconds or a date. */
  private retryAfterMs(): number | undefined {
    const value = this.header('retry-after')?.trim() ?? '';
    const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - this.cloudTimeMs;
    return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
  }
}
