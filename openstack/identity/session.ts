import { credentialSecret, usesKeystone } from '../config/auth.js';
import type { CloudConfig, ConfigSource } from '../config/cloud-config.js';
import { AuthError, ConfigError, beforeRequest } from '../errors.js';
import type { Reply } from '../http/reply.js';
import type { Request, Transport } from '../http/transport.js';
import { SERVICE_NAMES, SERVICE_TYPES, type ServiceName } from '../service-types.js';
import { findInCatalog, notInCatalog } from './catalog.js';
import { negotiateEndpoint, type VersionedEndpoint, type ServiceLocation } from './discovery.js';
import { logIn, type Token } from './login.js';
import { TokenKeeper } from './token-keeper.js';

export interface Scope {
  projectId?: string;
  projectName?: string;
  region?: string;
  roles?: string[];
}

interface KnownEndpoint {
  /** The URL and project that the endpoint was derived from. A later login can bring another catalog. */
  key: string;
  result: Promise<VersionedEndpoint>;
  /** Set if the service gave no version document. */
  guessedAtMs?: number;
}

/** A guess has no microversion, so a service that gave no version document is soon asked again. */
const GUESS_LIFETIME_MS = 60_000;

/** What all views of a cloud share: its token, its endpoints and its connections. */
export class Session {
  readonly name: string;
  readonly source: ConfigSource;
  readonly #config: CloudConfig;
  readonly #transport: Transport;
  readonly #tokens: TokenKeeper | undefined;
  readonly #endpoints = new Map<ServiceName, KnownEndpoint>();

  constructor(
    config: CloudConfig,
    transport: Transport,
    readonly warn: (message: string) => void,
  ) {
    const { name, source, auth } = config;
    this.name = name;
    this.source = source;
    this.#config = config;
    this.#transport = transport;
    this.#tokens = usesKeystone(auth) ? new TokenKeeper(() => logIn(transport, name, auth)) : undefined;
  }

  async scope(): Promise<Scope> {
    const token = await this.#tokens?.current();
    return {
      projectId: token?.project?.id,
      projectName: token?.project?.name,
      region: this.region(token),
      roles: token?.roles,
    };
  }

  async has(service: ServiceName): Promise<boolean> {
    return this.locate(service, await this.#tokens?.current()) !== undefined;
  }

  async catalogHas(type: string): Promise<boolean> {
    const token = await this.#tokens?.current();
    return token?.catalog.some((entry) => entry.type === type) ?? false;
  }

  async endpoint(service: ServiceName): Promise<VersionedEndpoint> {
    const target = this.target(service, await this.#tokens?.current());
    const key = `${target.url} ${target.projectId}`;
    let known = this.#endpoints.get(service);
    if (known?.key !== key || Date.now() - (known.guessedAtMs ?? Infinity) > GUESS_LIFETIME_MS) {
      known = { key, result: negotiateEndpoint(target, (url) => this.fetchVersions(service, url)) };
      this.#endpoints.set(service, known);
    }
    try {
      const endpoint = await known.result;
      if (endpoint.guessed) known.guessedAtMs ??= Date.now();
      return endpoint;
    } catch (error) {
      if (this.#endpoints.get(service) === known) this.#endpoints.delete(service);
      throw error;
    }
  }

  /** Makes the next call ask for the versions again, if the endpoint was only a guess or has proved wrong. */
  forgetSuspectEndpoint(service: ServiceName, provedWrong: boolean): void {
    if (provedWrong || this.#endpoints.get(service)?.guessedAtMs) this.#endpoints.delete(service);
  }

  /** Sends with credentials. A 401 means that nothing was done, so it is safe to log in again and repeat, once. */
  async send(request: Request & { service: ServiceName }): Promise<Reply> {
    let reply = await this.sendOnce(request);
    if (reply.status === 401 && this.#tokens) reply = await beforeRequest(this.sendOnce(request), true);
    if (reply.status !== 401) return reply;
    this.forgetSuspectEndpoint(request.service, false);
    const { detail, requestId } = reply.toError();
    throw new AuthError(
      `The ${request.service} service of cloud "${this.name}" refused the credentials: ${detail}`,
      this.#tokens
        ? "Keystone accepts them, so check the endpoint and the credential's access rules, or ask the cloud's operator."
        : 'Check auth_type and the credentials of this cloud.',
      requestId,
    );
  }

  secrets(): string[] {
    const { auth } = this.#config;
    return [credentialSecret(auth), this.basicCredentials() ?? '', ...(this.#tokens?.values() ?? [])].filter(Boolean);
  }

  private async sendOnce(request: Request): Promise<Reply> {
    const token = this.#tokens && (await beforeRequest(this.#tokens.current()));
    const reply = await this.#transport.send({
      ...request,
      headers: { ...request.headers, ...this.credentialHeaders(request.service, token) },
      confidential: [...this.secrets(), ...(request.confidential ?? [])],
    });
    if (reply.status === 401 && token) this.#tokens?.discard(token.value);
    return reply;
  }

  private credentialHeaders(service: Request['service'], token: Token | undefined): Record<string, string> {
    const { auth } = this.#config;
    if (token) return { 'x-auth-token': token.value };
    if (auth.type === 'admin_token') return { 'x-auth-token': auth.token };
    const basic = service === 'baremetal' && this.basicCredentials();
    return basic ? { authorization: `Basic ${basic}` } : {};
  }

  private basicCredentials(): string | undefined {
    const { auth } = this.#config;
    return auth.type === 'http_basic' ? Buffer.from(`${auth.username}:${auth.password}`).toString('base64') : undefined;
  }

  /** A 401 is not final here: a credential's access rules may allow the real calls but not the version request. */
  private fetchVersions(service: ServiceName, url: string): Promise<Reply> {
    return this.sendOnce({ service, method: 'GET', path: new URL(url).pathname, url });
  }

  private locate(service: ServiceName, token: Token | undefined): string | undefined {
    const wanted = this.#config.services[service];
    return wanted.endpointOverride ?? findInCatalog(token?.catalog ?? [], wanted)?.url;
  }

  private target(service: ServiceName, token: Token | undefined): ServiceLocation {
    const wanted = this.#config.services[service];
    if (token && !token.project && SERVICE_TYPES[service].needsProject) {
      throw new ConfigError(
        `Cloud "${this.name}" logs in without a project, and the ${service} service needs one.`,
        'Use a cloud entry with project_name or project_id, and without system_scope.',
      );
    }
    const url = this.locate(service, token);
    if (!url) throw notInCatalog(service, token?.catalog ?? [], wanted);
    const projectId = token?.project?.id;
    return {
      service,
      url: url.replace(/[%$]\((project|tenant)_id\)s/, projectId ?? ''),
      projectId,
      configuredVersion: wanted.microversion,
    };
  }

  /** Nova's region, or else the region of the first service that the cloud has. */
  private region(token: Token | undefined): string | undefined {
    for (const service of SERVICE_NAMES) {
      const wanted = this.#config.services[service];
      const region = wanted.region ?? findInCatalog(token?.catalog ?? [], wanted)?.region;
      if (region) return region;
    }
    return undefined;
  }
}
