// Labels, and the selectors that choose resources by them.
export type Labels = Record<string, string>;

export const LABEL_KEY_PATTERN = /^[a-zA-Z0-9]([a-zA-Z0-9._/-]{0,61}[a-zA-Z0-9])?$/;
export const LABEL_VALUE_PATTERN = /^[a-zA-Z0-9]([a-zA-Z0-9._-]{0,61}[a-zA-Z0-9])?$/;

/** A resource is chosen if it meets every term. A term without a value asks only that the key is there. */
export type Selector = { key: string; value?: string; negated?: true }[];

export const SELECTOR_FORMS = 'Write KEY=VALUE, KEY!=VALUE or KEY, with commas between several.';

/** Undefined if the text is no selector. The empty text is none, as it would choose everything. */
export function parseSelector(text: string): Selector | undefined {
  const selector: Selector = [];
  for (const term of text.split(',')) {
    const [, key = '', operator, value] = /^\s*([^\s!=]*)\s*(?:(!=|==?)\s*(\S*)\s*)?$/.exec(term) ?? [];
    if (!LABEL_KEY_PATTERN.test(key) || (value !== undefined && !LABEL_VALUE_PATTERN.test(value))) return undefined;
    selector.push({ key, value, ...(operator === '!=' && { negated: true }) });
  }
  return selector;
}

export function isSelected(selector: Selector, labels: Labels = {}): boolean {
  return selector.every(({ key, value, negated = false }) => {
    const has = Object.hasOwn(labels, key) && (value === undefined || labels[key] === value);
    return has !== negated;
  });
}
