/** Control characters, and those that reorder the text around them. */
const CONTROLS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export function replaceControls(text: string, replace: (character: string) => string): string {
  return text.replace(CONTROLS, replace);
}

/** For text from a cloud or a user, before a terminal or a page shows it. */
export function withoutControls(text: string): string {
  return replaceControls(text, () => '');
}

/** "a, b and 3 more". */
export function nameSome(names: readonly string[], most = 5): string {
  const more = names.length > most ? ` and ${names.length - most} more` : '';
  return `${names.slice(0, most).join(', ')}${more}`;
}
