import { z } from 'zod';
import type { ApiName } from './services.js';
import { parse } from './http/errors.js';
import type { State } from './state.js';

const limitChanges = z.record(z.string(), z.coerce.number().int().min(-1));

/** One service's limits for each project. -1 is unlimited. */
export class Quotas<Resource extends string> {
  constructor(
    private readonly service: ApiName,
    private readonly defaults: Record<Resource, number>,
  ) {}

  of(state: State, projectId: string): Record<Resource, number> {
    return { ...this.defaults, ...state.quotas.get(`${this.service}/${projectId}`) };
  }

  update(state: State, projectId: string, changes: unknown): Record<Resource, number> {
    const known = Object.entries(parse(limitChanges, changes)).filter(([resource]) => resource in this.defaults);
    state.quotas.set(`${this.service}/${projectId}`, { ...this.of(state, projectId), ...Object.fromEntries(known) });
    return this.of(state, projectId);
  }
}

export function exceeds(amount: number, limit: number): boolean {
  return limit !== -1 && amount > limit;
}
