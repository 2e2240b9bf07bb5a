// The connection to a cluster through Kubernetes's own client, and its errors as failures.
import type * as k8s from '@kubernetes/client-node';
import { z } from 'zod';
import { fingerprint } from '../../../protocol/fingerprint.js';
import { Batcher } from '../../support/batcher.js';
import { Failure } from '../../support/failures.js';

/** An eviction whose pod has been replaced takes the API server ten seconds. */
const TIMEOUT_MS = 20_000;
const LONGEST_FAULT = 500;

const statusSchema = z.object({
  message: z.string(),
  details: z
    .object({ causes: z.array(z.object({ reason: z.string().optional(), message: z.string() })) })
    .optional()
    .catch(undefined),
});

/** The API server has answered with an error. */
export class ApiFailure extends Failure {
  constructor(
    { cause: { reason, message, ...details } }: Failure,
    readonly status: number,
    readonly causes: { reason?: string; message: string }[],
  ) {
    super(reason, message, details);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiFailure {
  return error instanceof ApiFailure && statuses.includes(error.status);
}

/** For `catch`: gives undefined in place of a failure with one of these statuses. */
export function allow(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
    return undefined;
  };
}

export class Cluster {
  /** Its address, and a digest of its CA. Either may be changed, but hardly both at once. */
  readonly marks: string[];
  readonly core: k8s.CoreV1Api;
  readonly authorization: k8s.AuthorizationV1Api;
  /** Many machines wait for their Node at once, and a large cluster's list is long. */
  readonly #nodes = new Batcher<void, k8s.V1NodeList>(
    () => this.ask('list the Nodes', (options) => this.core.listNode({}, options)),
    (_callers, last) => last.endedAtMs + Math.min(5000, 3 * last.tookMs),
  );

  constructor(
    private readonly library: typeof k8s,
    config: k8s.KubeConfig,
    /** The secret that holds the kubeconfig. */
    readonly secret: string,
  ) {
    const { server = '', caData } = config.getCurrentCluster() ?? {};
    this.marks = [new URL(server).host, ...(caData ? [fingerprint(caData)] : [])];
    this.core = config.makeApiClient(library.CoreV1Api);
    this.authorization = config.makeApiClient(library.AuthorizationV1Api);
  }

  async listNodes(): Promise<k8s.V1Node[]> {
    return (await this.#nodes.add()).items;
  }

  /** Makes one request, with a timeout. `what` is for messages, such as "list the Nodes". */
  async ask<T>(what: string, request: (options: k8s.ConfigurationOptions) => Promise<T>): Promise<T> {
    const prepare = (outgoing: k8s.RequestContext): k8s.RequestContext => {
      outgoing.setSignal(AbortSignal.timeout(TIMEOUT_MS));
      if (outgoing.getHttpMethod() === 'PATCH')
        outgoing.setHeaderParam('Content-Type', this.library.PatchStrategy.MergePatch);
      return outgoing;
    };
    const now = <Value>(value: Value): k8s.Observable<Value> => new this.library.Observable(Promise.resolve(value));
    try {
      return await request({ middleware: [{ pre: (outgoing) => now(prepare(outgoing)), post: now }] });
    } catch (error) {
      throw error instanceof this.library.ApiException ? this.#refusal(what, error) : this.#outage(what, error);
    }
  }

  #refusal(what: string, { code, body }: k8s.ApiException<unknown>): ApiFailure {
    const { message: fault, details } = readStatus(body);
    const failure = (...args: ConstructorParameters<typeof Failure>): ApiFailure =>
      new ApiFailure(new Failure(...args), code, details?.causes ?? []);
    if (code === 401) {
      const remedy = `Put a kubeconfig with valid credentials in secret ${this.secret}; it is read again without a restart.`;
      return failure('AuthFailed', `Kubernetes refused the credentials in secret ${this.secret}.`, { fault, remedy });
    }
    const message = `Kubernetes answered ${code} when asked to ${what}.`;
    if (code === 403) return failure('Forbidden', message, { fault, remedy: this.rightsRemedy, repeat: 'call' });
    return failure('RegistrationFailed', message, { fault, remedy: this.#outageRemedy, repeat: 'call' });
  }

  #outage(what: string, error: unknown): Failure {
    const fault = error instanceof Error && error.name !== 'AbortError' ? error.message : 'No answer came in time.';
    const details = { fault: fault.slice(0, LONGEST_FAULT), remedy: this.#outageRemedy, repeat: 'call' } as const;
    return new Failure('RegistrationFailed', `Kubernetes could not be reached to ${what}.`, details);
  }

  get rightsRemedy(): string {
    return `Give the user in secret ${this.secret} the roles that docs/kubernetes.md lists.`;
  }

  get #outageRemedy(): string {
    return `Work goes on when the cluster answers. If it lasts, check the address and certificates in secret ${this.secret}.`;
  }
}

/** A proxy in front of the API server may answer with anything. */
function readStatus(body: unknown): z.infer<typeof statusSchema> {
  try {
    return statusSchema.parse(typeof body === 'string' ? JSON.parse(body) : body);
  } catch {
    return { message: String(body).slice(0, LONGEST_FAULT) };
  }
}
