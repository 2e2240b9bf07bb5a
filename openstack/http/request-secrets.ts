/** Matches loosely, as hiding too much does no harm. The spec's schema refuses keys, so its rule is a different one. */
const SECRET_KEY = /password|passphrase|secret|token|community|(priv|auth|kg)_key|key_contents|user_data|configdrive/i;

/** The texts in a request body whose keys mark them as secret. Schema errors quote what they were sent. */
export function secretsIn(value: unknown, key = ''): string[] {
  if (typeof value === 'string') return SECRET_KEY.test(key) ? [value] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) => secretsIn(inner, name));
}
