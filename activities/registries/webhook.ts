import { Agent, ProxyAgent, request, type Dispatcher } from 'undici';
import { proxyFor, proxySettings } from '../../common/proxy.js';
import type { WebhookRegistration } from '../../model/spec.js';
import type { LeaveReason } from '../../model/template.js';
import type { ActivityContext } from '../context.js';
import { Failure } from '../support/failures.js';
import { outgoing } from '../support/outgoing.js';
import type { RegistryDriver } from './driver.js';
import { externalDriver } from './external.js';
import type { Machine } from './registry.js';

const TIMEOUT_MS = 30_000;
const MAX_FAULT_LENGTH = 300;
const TOO_EARLY = 425;
const NOT_YET = [409, 423, TOO_EARLY];
const ALREADY_GONE = [404, 410];

export function webhookDriver({ secrets, options: { env } }: ActivityContext): RegistryDriver {
  /** Redirects are not followed, as the secret headers would go along. */
  async function post(
    event: 'ready' | 'remove',
    { idempotencyKey, ...machine }: Machine,
    options: unknown,
    expected: number[],
    reason?: LeaveReason,
  ): Promise<number> {
    const { url, headers } = options as WebhookRegistration;
    const dispatcher = dispatcherFor(url, env);
    try {
      const { statusCode: status, body } = await request(url, {
        dispatcher,
        method: 'POST',
        headers: {
          ...(await secrets.resolve<string>(headers)),
          'content-type': 'application/json',
          ...(reason && { 'muster-reason': reason }),
          'idempotency-key': `${idempotencyKey}:${event}`,
        },
        body: JSON.stringify({ event, ...machine }),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if ((status >= 200 && status < 300) || expected.includes(status)) return await body.dump().then(() => status);
      // Scrubbed before it is cut, or half a secret would be left.
      const { fault } = await outgoing({ fault: await firstChunk(body) }, secrets);
      const transient = status >= 500 || status === 408 || status === 429;
      const details = {
        fault: fault.replace(/\s+/g, ' ').trim().slice(0, MAX_FAULT_LENGTH) || undefined,
        repeat: transient ? 'call' : 'attempt',
      } as const;
      throw new Failure('RegistrationFailed', `The webhook answered ${status} to "${event}".`, details);
    } finally {
      await dispatcher.destroy();
    }
  }

  return externalDriver('webhook', {
    checkOptions: async (options) => void (await secrets.resolve((options as WebhookRegistration).headers)),
    async register(machine, options) {
      return (await post('ready', machine, options, [TOO_EARLY])) === TOO_EARLY ? 'not-yet' : undefined;
    },
    async deregister(machine, options, { reason }) {
      const status = await post('remove', machine, options, [...NOT_YET, ...ALREADY_GONE], reason);
      return NOT_YET.includes(status) ? 'not-yet' : undefined;
    },
  });
}

/** Unlike a cloud, an https webhook uses HTTP_PROXY where HTTPS_PROXY is not set. */
function dispatcherFor(url: string, env: NodeJS.ProcessEnv): Dispatcher {
  const settings = proxySettings(env);
  const proxy = proxyFor(new URL(url), { ...settings, https: settings.https ?? settings.http });
  return proxy ? new ProxyAgent(proxy) : new Agent();
}

async function firstChunk(body: AsyncIterable<Buffer>): Promise<string> {
  for await (const chunk of body) return chunk.toString();
  return '';
}
