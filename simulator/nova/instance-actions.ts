import { timestamp } from '../formats.js';
import type { Call, Routes } from '../http/api.js';
import { ok } from '../http/reply.js';
import { findServer } from './access.js';
import type { Server } from './records.js';

export function recordAction({ cloud }: Call, server: Server, action: string): void {
  (server.actions ??= []).push({ action, at: cloud.now });
}

export const instanceActionRoutes: Routes = {
  'GET /v2.1/servers/:id/os-instance-actions': (call, id) => {
    const { createdAt, actions = [] } = findServer(call, id);
    const newestFirst = [{ action: 'create', at: createdAt }, ...actions].toReversed();
    return ok({
      instanceActions: newestFirst.map(({ action, at }) => ({
        action,
        instance_uuid: id,
        start_time: timestamp(at, '.000000'),
      })),
    });
  },
};
