import { z } from 'zod';
import { anySpec } from './spec.js';

/** One form that a value may take, as JSON Schema describes it. A union is a list of shapes. */
export type Shape = z.core.JSONSchema.JSONSchema;
export type Path = (string | number)[];

let generated: Shape | undefined;

/** The spec as users write it. Draft 7 is the newest that every editor reads. */
export function specJsonSchema(): Shape {
  return (generated ??= { title: 'Muster spec', ...z.toJSONSchema(anySpec, { io: 'input', target: 'draft-7' }) });
}

function alternatives(shape: Shape | Shape[] | boolean | undefined): Shape[] {
  if (typeof shape !== 'object' || Array.isArray(shape)) return [];
  if (shape.$ref) {
    const definitions = specJsonSchema().definitions as Record<string, Shape>;
    return alternatives(definitions[shape.$ref.replace('#/definitions/', '')]);
  }
  return (shape.anyOf ?? shape.oneOf ?? shape.allOf)?.flatMap(alternatives) ?? [shape];
}

/** The shape of a spec of this kind, or the shapes of all kinds if there is no such kind. */
export function specShapes(kind: unknown): Shape[] {
  const all = alternatives(specJsonSchema());
  const matching = all.filter((shape) => alternatives(shape.properties?.kind)[0]?.const === kind);
  return matching.length > 0 ? matching : all;
}

export function shapesUnder(shapes: Shape[], key: Path[number]): Shape[] {
  return shapes.flatMap(({ items, properties = {}, additionalProperties }) => {
    if (typeof key === 'number') return alternatives(items as Shape | undefined);
    return alternatives(Object.hasOwn(properties, key) ? properties[key] : additionalProperties);
  });
}

export function typesOf(shapes: Shape[]): Set<string> {
  return new Set(shapes.flatMap(({ type }) => type ?? []));
}

export function keysOf(shapes: Shape[]): string[] {
  return [...new Set(shapes.flatMap(({ properties = {} }) => Object.keys(properties)))];
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (value, key) => (typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[key] : undefined),
    root,
  );
}
