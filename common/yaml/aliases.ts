import { isAlias, isScalar, visit, type Alias, type Document, type Node } from 'yaml';
import type { YamlProblem } from './syntax.js';

/**
 * What aliases may add to one file. The library's `maxAliasCount` cannot take the place of these limits: it ignores
 * the length of a text, and multiplies the uses of nested anchors, which refuses a large but plain list of hosts.
 */
export const MAX_ALIASED = { values: 500_000, characters: 64 * 2 ** 20 };

type Size = typeof MAX_ALIASED;

/** Gives the node that each alias stands for, having checked that it is safe to expand them all. */
export function checkAliases(
  documents: Document[],
  errorFor: (problem: YamlProblem, node: Node) => Error,
): Map<Alias, Node> {
  const targets = new Map<Alias, Node>();
  const expandedSizes = new Map<unknown, Size>();
  const total: Size = { values: 0, characters: 0 };

  for (const document of documents) {
    const anchors = new Map<string, Node>();
    visit(document, {
      Node(_key, node, ancestors) {
        let size: Size | undefined = { values: 1, characters: isScalar(node) ? (node.source?.length ?? 0) : 0 };
        if (isAlias(node)) {
          const target = anchors.get(node.source);
          size = expandedSizes.get(target);
          if (!target || !size) throw errorFor('unknownAlias', node);
          if (ancestors.includes(target)) throw errorFor('circularAlias', node);
          targets.set(node, target);
          grow(total, size);
          if (total.values > MAX_ALIASED.values || total.characters > MAX_ALIASED.characters) {
            throw errorFor('expandsTooFar', node);
          }
        } else if (node.anchor) {
          anchors.set(node.anchor, node);
          expandedSizes.set(node, size);
        }
        for (const ancestor of ancestors) grow(expandedSizes.get(ancestor), size);
      },
    });
  }
  return targets;
}

function grow(size: Size | undefined, by: Size): void {
  if (!size) return;
  size.values += by.values;
  size.characters += by.characters;
}
