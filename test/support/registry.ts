import type { Health, LifecycleRegistry, NotYet } from '../../workers/index.js';

/** A registry that has every method, answers as `says` does at the time, and writes down its calls. */
export function recordingRegistry() {
  const calls: string[] = [];
  const tokens: string[] = [];
  const says = {
    register: (_name: string): NotYet | void => undefined,
    deregister: (_name: string): NotYet | void => undefined,
    health: (_name: string): Health => 'healthy',
    afterDelete: (_serverId: string): unknown => undefined,
  };
  const note = (...words: unknown[]) => void calls.push(words.filter(Boolean).join(' '));
  const registry: LifecycleRegistry = {
    async checkOptions({ rack }) {
      if (rack === 'nowhere') throw new Error('There is no such rack.');
    },
    async prepare({ name }, _options, { attempt }) {
      note('prepare', name);
      tokens.push(`planted-token-${tokens.length}-of-${attempt.slice(0, 4)}`);
      return { token: tokens.at(-1)! };
    },
    register: async ({ name }, { rack }) => (note('register', name, rack), says.register(name)),
    health: async ({ name }) => says.health(name),
    deregister: async ({ name }, { rack }, { reason }) => (
      note('deregister', name, rack, reason),
      says.deregister(name)
    ),
    withdraw: async ({ name }) => note('withdraw', name),
    async afterDelete({ name, serverId }, _options, { reason }) {
      await says.afterDelete(serverId);
      note('afterDelete', name, reason);
    },
  };
  /** The calls about one machine, without repeats. */
  const story = (name: string) =>
    calls.filter((call) => call.split(' ')[1] === name).filter((call, index, all) => call !== all[index - 1]);
  return { registry, says, calls, tokens, story };
}
