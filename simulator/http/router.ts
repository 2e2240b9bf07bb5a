import type { Routes } from './api.js';
import type { Reply } from './reply.js';

type Action<C> = (call: C) => Reply | Promise<Reply>;
export type Router<C> = (method: string, path: string) => Action<C> | undefined;

export function router<C>(routes: Routes<C>): Router<C> {
  const table = Object.entries(routes).map(([route, handle]) => ({
    pattern: new RegExp(`^${route.replace(/\/$/, '').replaceAll('.', '\\.').replace(/:\w+/g, '([^/]+)')}/?$`),
    handle,
  }));
  return (method, path) => {
    for (const { pattern, handle } of table) {
      const match = pattern.exec(`${method} ${path}`);
      if (match) return (call) => handle(call, ...match.slice(1).map(decodeURIComponent));
    }
    return undefined;
  };
}
