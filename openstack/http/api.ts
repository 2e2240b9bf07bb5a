import { z } from 'zod';
import { ConfigError, HttpError, beforeRequest } from '../errors.js';
import type { Session } from '../identity/session.js';
import { compareVersions, SERVICE_TYPES, type ServiceName } from '../service-types.js';
import type { Reply } from './reply.js';
import { queryString, type Query } from './url.js';

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Below the service's endpoint, and already encoded. */
  path: string;
  query?: Query;
  body?: unknown;
  /** Gets the longer timeout of a create. */
  slow?: boolean;
  /** In place of the agreed one. A service that lacks it answers 406. */
  microversion?: string;
  /** Values in the body that an error must not repeat. */
  confidential?: string[];
}

const pageSchema = z.looseObject({ next: z.string().nullish() });
const linksSchema = z.array(z.object({ rel: z.string(), href: z.string() })).nullish();

/** The few kinds of request that every service module is made of. */
export class Api {
  readonly #session: Session;

  constructor(
    session: Session,
    private readonly service: ServiceName,
    private readonly deadlineMs: number,
  ) {
    this.#session = session;
  }

  /** Throws unless the answer is a success. */
  async send({ query, microversion, ...call }: Call): Promise<Reply> {
    const search = queryString(query);
    const { url, version } = await beforeRequest(this.#session.endpoint(this.service));
    const reply = await this.#session.send({
      ...call,
      service: this.service,
      url: url + call.path + search,
      headers: version ? SERVICE_TYPES[this.service].microversions?.headers(microversion ?? version) : undefined,
      sendByMs: call.method === 'GET' ? undefined : this.deadlineMs,
    });
    if (reply.ok) return reply;
    const error = reply.toError();
    // A 406 refuses the microversion, as after a downgrade. An answer from another program may mean a wrong URL.
    if (error.status === 406 || !error.native) this.#session.forgetSuspectEndpoint(this.service, error.status === 406);
    throw error;
  }

  async read<T>(call: Call, schema: z.ZodType<T>): Promise<T> {
    return (await this.send(call)).parse(schema);
  }

  /** Undefined only if the service itself, and not a proxy, says that there is no such resource. */
  async find<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
    return (await this.unlessGone({ method: 'GET', path }))?.parse(schema);
  }

  /** Undefined only if the service itself, and not a proxy, says that there is no such resource. */
  async remove(path: string): Promise<Reply | undefined> {
    return this.unlessGone({ method: 'DELETE', path });
  }

  /** Every page of a collection, or an error: never a partial list. */
  async list<T>(path: string, key: string, item: z.ZodType<T>, filters: Query = {}): Promise<T[]> {
    const items: T[] = [];
    const followed = new Set<string>();
    for (let query = filters; ;) {
      const reply = await this.send({ method: 'GET', path, query });
      const page = reply.parse(pageSchema);
      for (const entry of reply.parse(z.array(item), key)) items.push(entry);
      const next = page.next ?? reply.parse(linksSchema, `${key}_links`)?.find(({ rel }) => rel === 'next')?.href;
      if (!next) return items;
      if (followed.has(next)) throw reply.unusable('its pages go round in a circle');
      followed.add(next);
      // Only the link's query is used. Behind a proxy its host and path are often wrong, and the token must not go there.
      const position = [...new URLSearchParams(next.slice(next.indexOf('?') + 1))].filter(([, value]) => value !== '');
      query = { ...Object.fromEntries(position), ...definedIn(filters) };
    }
  }

  async supports(microversion: string): Promise<boolean> {
    const { version } = await beforeRequest(this.#session.endpoint(this.service));
    return version !== undefined && compareVersions(version, microversion) >= 0;
  }

  async projectId(): Promise<string> {
    const { projectId } = await beforeRequest(this.#session.scope());
    if (projectId) return projectId;
    throw new ConfigError(
      `Cloud "${this.#session.name}" has no project, and the ${this.service} service needs one.`,
      'Use a cloud entry that logs in to a project.',
    );
  }

  warn(message: string): void {
    this.#session.warn(message);
  }

  private async unlessGone(call: Call): Promise<Reply | undefined> {
    try {
      return await this.send(call);
    } catch (error) {
      if (error instanceof HttpError && error.service === this.service && isGone(error)) return undefined;
      throw error;
    }
  }
}

function isGone({ status, native, kind, sent }: HttpError): boolean {
  // Neutron says HTTPNotFound of a route that it lacks. Ironic's errors have no kind.
  const ofResource = kind === undefined || (kind.endsWith('NotFound') && kind !== 'HTTPNotFound');
  return sent && status === 404 && native && ofResource;
}

function definedIn(query: Query): Query {
  return Object.fromEntries(Object.entries(query).filter(([, value]) => value !== undefined));
}
