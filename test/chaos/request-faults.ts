import { setTimeout as sleep } from 'node:timers/promises';
import { fault, type Fault, type LoggedRequest } from '../support/fault-proxy.js';
import type { Random } from './random.js';
import { LONGEST_DELAY_MS } from './timing.js';

const SERVER_ERRORS = [500, 502, 503, 504];
const CREATES = ['/servers', '/volumes', '/floatingips'];
const LISTS = /^\/(servers|volumes|floatingips|ports|networks|images|flavors|nodes)(\/detail)?$/;

/** A gateway gives up, and the cloud gets the create all the same. */
export function lateCreate(due: () => Promise<unknown>): Fault {
  return {
    name: 'answer 504, and forward later',
    run(exchange) {
      void due().then(exchange.forward);
      return fault.answer(504).run(exchange);
    },
  };
}

/** A fault that suits the request, and the kind that it counts as. */
export function pickRequestFault({ method, path }: LoggedRequest, random: Random) {
  const delayMs = random.between(200, LONGEST_DELAY_MS);
  const status = random.pick(SERVER_ERRORS);
  const faults: Record<string, Fault> = {
    'request delayed': fault.delay(delayMs, 'before'),
    'answer delayed': fault.delay(delayMs, 'after'),
    'dropped before forwarding': fault.drop('before'),
    'dropped after forwarding': fault.drop('after'),
    '5xx before forwarding': fault.answer(status),
    '5xx after forwarding': fault.forwardThenAnswer(status),
    '404 page': fault.answer(404),
    '429': fault.answer(429, undefined, { 'retry-after': '1' }),
  };
  const list = method === 'GET' && LISTS.exec(path)?.[1];
  if (list) faults['empty list'] = { ...fault.answer(200, { [list]: [] }), name: 'answer an empty list' };
  if (method === 'POST' && CREATES.includes(path)) faults['late create'] = lateCreate(() => sleep(delayMs));
  const [kind, chosen] = random.pick(Object.entries(faults));
  return { kind, fault: chosen };
}
