import type { Scalar } from 'yaml';

const TRUE = /^(true|yes|on)$/i;
const FALSE = /^(false|no|off)$/i;
const DECIMAL = /^[-+]?\d+(\.\d+)?$/;

/**
 * Reads a scalar as one of the JSON Schema `types` that its key takes. YAML alone would guess from the spelling,
 * and turn the image `1.10` into the number 1.1.
 */
export function readScalar({ value, source = '', tag }: Scalar, types: Set<string>): unknown {
  const takesAnyJson = types.has('null');
  if (tag || takesAnyJson) return value;
  // A map whose keys are all commented out.
  if (value === null) return source === '' && types.size === 1 && types.has('object') ? {} : null;

  const takesNumber = types.has('number') || types.has('integer');
  if (types.has('string')) {
    if (typeof value === 'boolean' && types.has('boolean')) return value;
    return typeof value === 'number' && takesNumber && String(value) === source ? value : source;
  }
  if (types.has('boolean') && (TRUE.test(source) || FALSE.test(source))) return TRUE.test(source);
  return takesNumber && DECIMAL.test(source) ? Number(source) : value;
}
