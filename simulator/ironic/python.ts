/** Ironic's messages quote values as Python prints them. */
export function pythonRepr(value: unknown): string {
  if (typeof value === 'string') return `'${value}'`;
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'number') return String(value);
  if (Array.isArray(value)) return `[${value.map(pythonRepr).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return 'None';
  const pairs = Object.entries(value).map(([key, inner]) => `'${key}': ${pythonRepr(inner)}`);
  return `{${pairs.join(', ')}}`;
}
