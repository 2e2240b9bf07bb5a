import type { ConfigSource } from './config/cloud-config.js';
import { beforeRequest } from './errors.js';
import { Api } from './http/api.js';
import type { Scope, Session } from './identity/session.js';
import type { ServiceName } from './service-types.js';
import { Baremetal } from './services/baremetal.js';
import { Compute } from './services/compute.js';
import { Images } from './services/image.js';
import { LoadBalancing } from './services/load-balancer.js';
import { Networking } from './services/network.js';
import { Volumes } from './services/volume.js';

export type { Scope };

export interface Endpoint {
  url: string;
  /** The microversion in use, if the service has microversions and this client asks for one. */
  version?: string;
}

/** One cloud under settings that never change. It logs in and finds each service's endpoint on first use. */
export class Cloud {
  readonly name: string;
  readonly source: ConfigSource;
  readonly compute: Compute;
  readonly image: Images;
  readonly network: Networking;
  readonly volume: Volumes;
  readonly baremetal: Baremetal;
  readonly loadBalancer: LoadBalancing;
  readonly #session: Session;
  readonly #deadlineMs: number;

  constructor(session: Session, deadlineMs = Infinity) {
    const api = (service: ServiceName) => new Api(session, service, deadlineMs);
    this.#session = session;
    this.#deadlineMs = deadlineMs;
    this.name = session.name;
    this.source = session.source;
    this.compute = new Compute(api('compute'));
    this.image = new Images(api('image'));
    this.network = new Networking(api('network'));
    this.volume = new Volumes(api('volume'));
    this.baremetal = new Baremetal(api('baremetal'));
    this.loadBalancer = new LoadBalancing(api('load-balancer'));
  }

  /** The project and region of all requests. System scope has no project, and a cloud without Keystone has no scope. */
  scope(): Promise<Scope> {
    return beforeRequest(this.#session.scope());
  }

  async endpoint(service: ServiceName): Promise<Endpoint> {
    const { url, version } = await beforeRequest(this.#session.endpoint(service));
    return { url, version };
  }

  /** Whether the catalog or the settings name the service. The service may still be down. */
  has(service: ServiceName): Promise<boolean> {
    return beforeRequest(this.#session.has(service));
  }

  /** Whether this is Muster's simulator, whose servers do not exist. */
  isSimulated(): Promise<boolean> {
    return beforeRequest(this.#session.catalogHas('muster-simulator'));
  }

  /** Passwords and live tokens, for scrubbing text. */
  secrets(): string[] {
    return this.#session.secrets();
  }

  /** A view of this cloud that sends no request other than a read after the given epoch time. */
  until(deadlineMs: number): Cloud {
    return new Cloud(this.#session, Math.min(deadlineMs, this.#deadlineMs));
  }
}
