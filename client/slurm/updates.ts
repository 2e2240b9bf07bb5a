// Turns the updates of many nodes into few calls of scontrol.
import type { NodeUpdate } from './decide.js';

/** Linux takes 128 kB in one argument, and a name or an address has up to 64 characters. */
const NODES_AT_ONCE = 1000;

export interface UpdateCall {
  action: 'address' | 'state' | 'comment';
  nodes: string[];
  args: string[];
}

/** Addresses come first, so that a node takes jobs again only once it can be reached. */
export function batchUpdates(updates: ReadonlyMap<string, NodeUpdate>): UpdateCall[] {
  const callsFor = (action: UpdateCall['action'], settingsOf: (nodes: string[]) => string[]): UpdateCall[] => {
    const groups = new Map<string, string[]>();
    for (const [node, update] of updates) {
      if (update[action] === undefined) continue;
      // NodeAddr takes a list with a value for each node. The other keys take one value for all.
      const key = action === 'address' ? '' : JSON.stringify(settingsOf([node]));
      if (!groups.get(key)?.push(node)) groups.set(key, [node]);
    }
    return [...groups.values()]
      .flatMap(inChunks)
      .map((nodes) => ({ action, nodes, args: ['update', `NodeName=${nodes.join()}`, ...settingsOf(nodes)] }));
  };
  const updateOf = (node = ''): NodeUpdate => updates.get(node) ?? {};
  return [
    ...callsFor('address', (nodes) => [`NodeAddr=${nodes.map((node) => updateOf(node).address).join()}`]),
    ...callsFor('state', ([node]) => {
      const { state, reason } = updateOf(node);
      return [`State=${state}`, ...(reason ? [`Reason=${reason}`] : [])];
    }),
    ...callsFor('comment', ([node]) => [`Comment=${updateOf(node).comment}`]),
  ];
}

function inChunks(nodes: string[]): string[][] {
  return Array.from({ length: Math.ceil(nodes.length / NODES_AT_ONCE) }, (_, index) =>
    nodes.slice(index * NODES_AT_ONCE, (index + 1) * NODES_AT_ONCE),
  );
}
