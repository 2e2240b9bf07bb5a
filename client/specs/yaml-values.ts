import { isAlias, isMap, isNode, isScalar, isSeq, visit, type Alias, type Node, type YAMLMap } from 'yaml';
import { MAX_NESTING } from '../../model/schema/check.js';
import { shapesUnder, specShapes, typesOf, type Shape } from '../../model/schema/shape.js';
import type { MusterError } from '../errors.js';
import type { Candidate } from './validate.js';
import { unreadable } from './problems.js';
import { readScalar } from './scalar.js';
import { TOO_DEEP, type ParsedFile } from './yaml-syntax.js';

/** What aliases and merge keys may add to one file. */
const MAX_ALIASED_VALUES = 200_000;
const MAX_ALIASED_CHARACTERS = 64 * 1024 * 1024;

interface Entry {
  key: Node;
  value: unknown;
}

/** Turns parsed YAML into plain values, led by the spec's schema. */
export class ValueReader {
  private readonly targets = new Map<Alias, Node | undefined>();
  private readonly seen = new Set<Node>();
  private readonly located = new Map<YAMLMap, Map<string, Entry>>();
  private readonly aliased = { values: 0, characters: 0 };

  constructor(private readonly parsed: ParsedFile) {
    // Alias.resolve would search the whole document for each alias.
    for (const document of parsed.documents) {
      const anchors = new Map<string, Node>();
      visit(document, {
        Node: (_key, node) => {
          if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
          else if (node.anchor) anchors.set(node.anchor, node);
        },
      });
    }
  }

  /** A document is one spec, a list of specs, or empty. */
  candidates(): Omit<Candidate, 'folder'>[] {
    return this.parsed.documents
      .flatMap(({ contents }): unknown[] => (isSeq(contents) ? contents.items : [contents]))
      .flatMap((item) => this.resolve(item) ?? [])
      .filter((root) => !(isScalar(root) && root.value === null))
      .map((root) => {
        const kind = isMap(root) ? this.resolve(this.entries(root, 0).get('kind')?.value) : undefined;
        return {
          file: this.parsed.file,
          value: this.read(root, specShapes(isScalar(kind) ? kind.value : undefined), 0),
          lineOf: (path) => this.lineOf(this.locate(root, path)),
        };
      });
  }

  private read(item: unknown, shapes: Shape[], depth: number): unknown {
    const node = this.resolve(item);
    if (!node) return null;
    this.account(node, depth);
    if (isScalar(node)) return readScalar(node, typesOf(shapes));
    if (isSeq(node)) return node.items.map((child, index) => this.read(child, shapesUnder(shapes, index), depth + 1));
    const entries = [...this.entries(node as YAMLMap, depth, true)];
    return Object.fromEntries(
      entries.map(([name, { value }]) => [name, this.read(value, shapesUnder(shapes, name), depth + 1)]),
    );
  }

  /** A map's own keys, and then those that it merges in with `<<`. */
  private entries(map: YAMLMap, depth: number, counted = depth > 0): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    const merged: unknown[] = [];
    for (const pair of map.items) {
      const key = this.resolve(pair.key);
      if (!isScalar(key)) throw this.refuse(key ?? map, 'a key must be text; is a {{ template }} left unfilled?');
      if (counted) this.account(key, depth);
      const name = key.source ?? '';
      if (name.startsWith('\u00a0')) throw this.refuse(key, 'is indented with no-break spaces; type ordinary ones');
      const first = entries.get(name);
      if (first) throw this.refuse(key, `repeats the key of line ${this.lineOf(first.key)}; is a --- missing?`);
      if (name !== '<<' || key.type !== 'PLAIN') entries.set(name, { key, value: pair.value });
      else merged.push(pair.value);
    }
    const sources = merged.map((item) => this.resolve(item)).flatMap((node) => (isSeq(node) ? node.items : [node]));
    for (const item of sources) {
      const source = this.resolve(item);
      if (!isMap(source)) throw this.refuse(source ?? map, '<< takes a map, or a list of maps');
      this.account(source, depth + 1);
      for (const [name, entry] of this.entries(source, depth + 1)) if (!entries.has(name)) entries.set(name, entry);
    }
    return entries;
  }

  private resolve(item: unknown): Node | undefined {
    if (!isAlias(item)) return isNode(item) ? item : undefined;
    const target = this.targets.get(item);
    if (target) return target;
    throw this.refuse(
      item,
      'this alias has no anchor earlier in the same document; quote a value that starts with "*"',
    );
  }

  private account(node: Node, depth: number): void {
    if (depth > MAX_NESTING) throw this.refuse(node, `${TOO_DEEP}, or has an alias that contains itself`);
    if (!this.seen.has(node)) return void this.seen.add(node);
    this.aliased.values += 1;
    this.aliased.characters += isScalar(node) ? (node.source?.length ?? 0) : 0;
    if (this.aliased.values > MAX_ALIASED_VALUES || this.aliased.characters > MAX_ALIASED_CHARACTERS) {
      const limits = `${MAX_ALIASED_VALUES} keys and values or ${MAX_ALIASED_CHARACTERS / 2 ** 20} MiB`;
      throw this.refuse(node, `aliases expand to more than ${limits}`);
    }
  }

  /** The key or item at `path`, or the nearest one above it that was written. */
  private locate(root: Node, path: (string | number)[]): Node {
    let [found, node]: [Node, Node | undefined] = [root, root];
    for (const step of path) {
      const entry: Entry | undefined = isMap(node) ? this.keysOf(node).get(String(step)) : undefined;
      const child: unknown = isSeq(node) ? node.items[Number(step)] : entry?.value;
      found = entry?.key ?? (isNode(child) ? child : found);
      node = this.resolve(child);
    }
    return found;
  }

  /** Remembered, as a map may have thousands of problems to locate. */
  private keysOf(map: YAMLMap): Map<string, Entry> {
    const entries = this.located.get(map) ?? this.entries(map, 0);
    this.located.set(map, entries);
    return entries;
  }

  private lineOf(node: Node): number {
    return this.parsed.lineAt(node.range?.[0] ?? 0);
  }

  private refuse(node: Node, message: string): MusterError {
    return unreadable(this.parsed.file, message, this.lineOf(node));
  }
}
