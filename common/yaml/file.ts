import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  Scalar,
  visit,
  type Alias,
  type Document,
  type Node,
  type Pair,
  type YAMLMap,
} from 'yaml';
import { checkAliases } from './aliases.js';
import { parseDocuments, type YamlDialect } from './syntax.js';

export type YamlValue<Leaf> = Leaf | null | YamlValue<Leaf>[] | Map<string, YamlValue<Leaf>>;

export function isMergeKey(key: unknown): boolean {
  return isScalar(key) && key.type === 'PLAIN' && key.source === '<<';
}

/** The reader of specs and of clouds.yaml. It reads JSON too, which is a subset of YAML. */
export class YamlFile {
  readonly documents: Document.Parsed[];
  private readonly lines = new LineCounter();
  private readonly aliasTargets: Map<Alias, Node>;
  private readonly entriesByMap = new Map<YAMLMap, Map<string, Pair>>();

  constructor(
    text: string,
    private readonly dialect: YamlDialect,
  ) {
    this.documents = parseDocuments(text, dialect, this.lines);
    this.aliasTargets = checkAliases(this.documents, (problem, node) =>
      dialect.errorFor(problem, this.startLine(node)),
    );
  }

  /**
   * Has the library expand aliases and `<<` merges. Keys stay the text that was written, and `readScalar` makes
   * every other scalar. Call it once for a document, as it changes the scalars.
   */
  expand<Leaf>(document: Document.Parsed, readScalar: (scalar: Scalar) => Leaf): YamlValue<Leaf> {
    visit(document, {
      Scalar(role, scalar) {
        scalar.value = role === 'key' ? scalar.source : readScalar(scalar);
      },
      Alias: (role, alias) => {
        const target = this.resolve(alias);
        if (role !== 'key' || !isScalar(target)) return undefined;
        return Object.assign(new Scalar(target.source), { source: target.source, range: alias.range });
      },
    });
    try {
      // The constructor has checked how far the aliases expand.
      return document.toJS({ mapAsMap: true, maxAliasCount: -1 }) as YamlValue<Leaf>;
    } catch (error) {
      throw this.dialect.errorFor(error instanceof RangeError ? 'tooDeep' : 'badMerge', this.lineOf(document.contents));
    }
  }

  /** The node that an alias stands for, or the node itself. */
  resolve(item: unknown): Node | undefined {
    if (isAlias(item)) return this.aliasTargets.get(item);
    return isNode(item) ? item : undefined;
  }

  /** What a `<<` pair names: one node, or a list of them. */
  mergeSources({ value }: Pair): (Node | undefined)[] {
    const node = this.resolve(value);
    return isSeq(node) ? node.items.map((item) => this.resolve(item)) : [node];
  }

  /** The line of the key or item at `path` below `root`, or of the nearest one above it that was written. */
  lineOf(root: unknown, path: (string | number)[] = []): number {
    let [found, parent] = [root, this.resolve(root)];
    for (const part of path) {
      const pair = isMap(parent) ? this.cachedEntries(parent).get(String(part)) : undefined;
      const child = isSeq(parent) ? parent.items[Number(part)] : pair?.value;
      found = pair?.key ?? child ?? found;
      parent = this.resolve(child);
    }
    return this.startLine(found);
  }

  private startLine(node: unknown): number {
    return this.lines.linePos((isNode(node) && node.range?.[0]) || 0).line;
  }

  /** Cached, as one map may have thousands of problems to locate. */
  private cachedEntries(map: YAMLMap): Map<string, Pair> {
    const entries = this.entriesByMap.get(map) ?? this.entries(map);
    this.entriesByMap.set(map, entries);
    return entries;
  }

  /** The pair that gives each key of a map its value, whether the map has the pair itself or merges it in. */
  private entries(map: YAMLMap): Map<string, Pair> {
    const bases = map.items.filter(({ key }) => isMergeKey(key)).flatMap((pair) => this.mergeSources(pair));
    const merged = bases.reverse().flatMap((base) => (isMap(base) ? [...this.cachedEntries(base)] : []));
    const own = map.items.flatMap((pair) => (isScalar(pair.key) ? [[pair.key.source ?? '', pair] as const] : []));
    return new Map([...merged, ...own]);
  }
}
