// A server's user data, as Nova gets it. It is made inside the activity, so its secrets are never an argument or a result.
import {
  fillPlaceholders,
  findPlaceholders,
  parsePlaceholder,
  type MachineFact,
  type PreparedValue,
} from '../../model/placeholders.js';
import { parseMemberName } from '../../model/ref.js';
import { MAX_USER_DATA_BYTES } from '../../model/schema/user-data.js';
import type { UserData } from '../../model/spec.js';
import { Failure } from '../support/failures.js';
import type { Secrets } from '../support/secrets.js';

interface Machine {
  server?: string;
  pool?: string;
  zone?: string;
}

export async function userDataFor(
  secrets: Secrets,
  userData: UserData | undefined,
  { server = '', pool, zone }: Machine,
  preparedValue: (placeholder: PreparedValue) => string,
): Promise<string | Buffer | undefined> {
  if (typeof userData !== 'object' || !('template' in userData)) return secrets.userData(userData);

  const index = pool && parseMemberName(server)?.slot;
  const facts: Record<MachineFact, string | number | undefined> = { name: server, pool, index, zone };
  const values = new Map<string, string>();
  for (const written of findPlaceholders(userData.template)) {
    const placeholder = parsePlaceholder(written);
    if (!placeholder) throw new Failure('InvalidRequest', `This worker does not know the placeholder ${written}.`);
    if ('secret' in placeholder) values.set(written, await secrets.text(placeholder));
    else values.set(written, 'fact' in placeholder ? `${facts[placeholder.fact] ?? ''}` : preparedValue(placeholder));
  }
  const text = fillPlaceholders(userData.template, values);
  if (Buffer.byteLength(text) <= MAX_USER_DATA_BYTES) return text;
  const message = `With its placeholders filled in, the user data is over the ${MAX_USER_DATA_BYTES} bytes that Nova takes.`;
  throw new Failure('InvalidRequest', message, { remedy: 'Shorten the template, or the secrets that it names.' });
}
