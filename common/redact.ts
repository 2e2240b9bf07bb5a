/** Hiding anything shorter would garble every message, and give the secret away by the gaps. */
const MIN_SECRET_LENGTH = 4;

/** Replaces each secret in `text` by `***`, also where the text quotes the secret as JSON. */
export function redact(text: string, secrets: readonly string[]): string {
  return secrets
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)])
    .filter((form) => form.length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length) // one secret may be part of another
    .reduce((result, form) => result.replaceAll(form, '***'), text);
}
