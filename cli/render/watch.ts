import type { Listed, Status } from '../../client/index.js';
import { ChangeLog, describeOutage } from './change-log.js';
import { renderList, widthFor } from './list.js';
import type { Display } from './progress.js';
import { openScreen } from './screen.js';
import { renderStatus } from './status.js';
import { canRedraw, printNotice, sanitized, toJson } from './terminal.js';

type Watched = Status | Listed[];

/** What `get --watch` prints on standard output. */
export function startWatchDisplay({ json, wide }: { json?: boolean; wide?: boolean }): Display<Watched> {
  if (!json && canRedraw(process.stdout)) return redrawn({ wide });
  const log = new ChangeLog(process.stdout);
  let present: (Status | Listed)[] = [];
  return {
    update(value) {
      if (json) return void process.stdout.write(`${toJson(value)}\n`);
      const before = present;
      present = [sanitized(value)].flat();
      const refs = new Set(present.map(({ ref }) => ref));
      for (const each of present) log.update(each);
      for (const gone of before) if (!refs.has(gone.ref)) log.update({ ...gone, phase: 'Deleted', problem: undefined });
    },
    outage: (error) => printNotice(describeOutage(error)),
    stop() {},
  };
}

function redrawn(flags: { wide?: boolean }): Display<Watched> {
  let latest: Watched | undefined;
  let outage: string[] = [];
  const render = (value: Watched): string[] => {
    if (!Array.isArray(value)) return renderStatus(value);
    return value.length > 0 ? renderList(value, widthFor(flags)) : ['Nothing to list yet.'];
  };
  const screen = openScreen(process.stdout, () => [...outage, ...(latest ? render(latest) : [])]);
  return {
    update: (value) => ([latest, outage] = [sanitized(value), []]),
    outage: (error) => (outage = [describeOutage(error)]),
    stop: () => screen.close('keep'),
  };
}
