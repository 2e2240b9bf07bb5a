import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Connection } from '@temporalio/client';
import { messageOf } from '../common/errors.js';
import { StartupError } from '../common/startup-error.js';
import { SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { isAccessDenied } from './connection.js';

const WANTED = Object.values(SEARCH_ATTRIBUTES);
type Attribute = (typeof WANTED)[number];

/** The attribute types, as Temporal's API and its CLI spell them. */
const TYPES = { KEYWORD: { code: 2, label: 'Keyword' }, BOOL: { code: 5, label: 'Bool' } };

/** Workers that start together race to add the attributes, and a new namespace takes seconds to be known everywhere. */
const TRIES = 30;
const PAUSE_MS = 500;

export async function ensureSearchAttributes(client: Client): Promise<void> {
  const { namespace } = client.options;
  const { operatorService } = client.connection as Connection;

  for (let tries = 1; ; tries++) {
    try {
      const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
      const missing = findMissing(customAttributes);
      if (missing.length === 0) return;
      const searchAttributes = Object.fromEntries(missing.map(({ name, type }) => [name, TYPES[type].code]));
      await operatorService.addSearchAttributes({ namespace, searchAttributes });
      return await untilUsable(client);
    } catch (cause) {
      if (cause instanceof StartupError) throw cause;
      // Temporal Cloud and proxies have no operator API, and do not all refuse it in the same words.
      if (await areUsable(client)) return;
      if (isAccessDenied(cause) || tries === TRIES) throw new StartupError(howToAdd(namespace, cause), { cause });
      await sleep(PAUSE_MS);
    }
  }
}

/** Temporal accepts a name again with another type and keeps the first type, so the types are checked here. */
function findMissing(present: Record<string, number>): Attribute[] {
  for (const { name, type } of WANTED) {
    if (name in present && present[name] !== TYPES[type].code) {
      throw new StartupError(
        `The search attribute ${name} exists with a type other than ${TYPES[type].label}. ` +
          'Remove it, or give Muster a namespace of its own.',
      );
    }
  }
  return WANTED.filter(({ name }) => !(name in present));
}

/** Temporal's caches may take seconds to know new attributes. If lists do not work at all, the worker starts anyway. */
async function untilUsable(client: Client): Promise<void> {
  const endAtMs = Date.now() + TRIES * PAUSE_MS;
  while (Date.now() < endAtMs && !(await client.withDeadline(endAtMs, () => areUsable(client))))
    await sleep(PAUSE_MS / 2);
}

/** For a worker without an operator's rights: a query fails if it names an attribute that is not there. */
function areUsable(client: Client): Promise<boolean> {
  const query = WANTED.map(({ name, type }) => `${name} = ${type === 'BOOL' ? 'true' : "'x'"}`).join(' AND ');
  return client.workflow.count(query).then(Boolean, () => false);
}

function howToAdd(namespace: string, cause: unknown): string {
  const flags = WANTED.map(({ name, type }) => `--name ${name} --type ${TYPES[type].label}`).join(' ');
  const cloudFlags = WANTED.map(({ name, type }) => `--search-attribute ${name}=${TYPES[type].label}`).join(' ');
  return (
    `Cannot add Muster's search attributes (${messageOf(cause)}). Have an administrator run:\n` +
    `  temporal operator search-attribute create --namespace ${namespace} ${flags}\n` +
    `or, on Temporal Cloud:\n  tcld namespace search-attributes add --namespace ${namespace} ${cloudFlags}`
  );
}
