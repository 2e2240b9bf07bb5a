// The placeholders of a user data template, such as ${muster.name}. All other text is left as it is.

/** What a template can say of the machine. A fact that the machine lacks, such as a standalone server's pool, is empty. */
export const MACHINE_FACTS = ['name', 'pool', 'index', 'zone'] as const;
export type MachineFact = (typeof MACHINE_FACTS)[number];

export type Placeholder = { fact: MachineFact } | { secret: string } | PreparedValue;

/** A value that a registry makes for each attempt. `source` is the registry's name as the spec has it. */
export interface PreparedValue {
  source: string;
  key: string;
}

export const SECRET_NAME_PATTERN = /^[A-Za-z0-9_][A-Za-z0-9_.-]{0,254}$/;
/** It also matches a placeholder that is not closed, so that a typo is refused and not sent on. */
const PLACEHOLDER = /\$\{muster\.[\w.-]*\}?/g;

/** Each placeholder in the template, as it is written. */
export function findPlaceholders(template: string): string[] {
  return [...new Set(template.match(PLACEHOLDER))];
}

export function parsePlaceholder(written: string): Placeholder | undefined {
  const [, key] = /^\$\{muster\.(.+)\}$/.exec(written) ?? [];
  const fact = MACHINE_FACTS.find((each) => each === key);
  if (fact) return { fact };
  const [, source, name = ''] = /^([\w-]+)\.(.+)$/.exec(key ?? '') ?? [];
  if (source === 'secret') return SECRET_NAME_PATTERN.test(name) ? { secret: name } : undefined;
  return source ? { source, key: name } : undefined;
}

export function findPreparedValues(template: string): PreparedValue[] {
  return findPlaceholders(template).flatMap((written) => {
    const placeholder = parsePlaceholder(written);
    return placeholder && 'source' in placeholder ? placeholder : [];
  });
}

/** In one pass, so that a value which looks like a placeholder stays as it is. */
export function fillPlaceholders(template: string, values: ReadonlyMap<string, string>): string {
  return template.replace(PLACEHOLDER, (written) => values.get(written) ?? written);
}
