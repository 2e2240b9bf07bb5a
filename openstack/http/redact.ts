/** Hiding anything shorter would garble every message, and give the secret away by the gaps. */
const MIN_SECRET_LENGTH = 4;
const SECRET_KEY = /password|passphrase|secret|token|community|(priv|auth|kg)_key|key_contents|user_data|configdrive/i;

export function redact(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)])
    .sort((a, b) => b.length - a.length)
    .reduce((result, secret) => result.replaceAll(secret, '***'), text);
}

/** The texts in a request body whose keys mark them as secret. Schema errors quote what they were sent. */
export function secretsIn(value: unknown, key = ''): string[] {
  if (typeof value === 'string') return SECRET_KEY.test(key) ? [value] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) => secretsIn(inner, name));
}
