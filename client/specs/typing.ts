// Gives a spec's scalars the types that its schema asks for. YAML alone would guess from the spelling, and turn the
// image `1.10` into the number 1.1.
import { isScalar, type Scalar } from 'yaml';
import type { YamlValue } from '../../common/yaml/file.js';
import { MAX_NESTING } from '../../model/schema/check.js';
import { shapesUnder, specShapes, typesOf, type Shape } from '../../model/schema/shape.js';

const TRUE = /^(true|yes|on)$/i;
const FALSE = /^(false|no|off)$/i;
const DECIMAL = /^[-+]?\d+(\.\d+)?$/;

export function typeBySchema(spec: YamlValue<Scalar>): unknown {
  const kind = spec instanceof Map ? spec.get('kind') : undefined;
  return readValue(spec, specShapes(isScalar(kind) ? kind.value : undefined), 0);
}

function readValue(value: YamlValue<Scalar>, shapes: Shape[], depth: number): unknown {
  // Aliases can nest a value without end. `checkSpec` refuses a spec that gets this deep.
  if (depth > MAX_NESTING) return null;
  const readChild = (child: YamlValue<Scalar>, key: string | number): unknown =>
    readValue(child, shapesUnder(shapes, key), depth + 1);
  if (Array.isArray(value)) return value.map(readChild);
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, child]) => [key, readChild(child, key)]));
  return isScalar(value) ? readScalar(value, typesOf(shapes)) : value;
}

/** Reads a scalar as one of the JSON Schema `types` that its key takes. */
function readScalar({ value, source = '', tag }: Scalar, types: Set<string>): unknown {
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
