import type { ServerTemplate } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { PoolContext } from './state.js';

/** By fingerprint: the pool's template, and those of its kept revisions from which a member changes to it in place. */
export function sameTemplatesOf({ data, revisions, spec }: PoolContext): Map<string, ServerTemplate> {
  const wanted = [...(data.sameTemplates ?? []), templateFingerprint(spec.server)];
  const templates = revisions
    .list(spec)
    .flatMap((revision) => (revision.spec.kind === 'Pool' ? revision.spec.server : []));
  const entries = templates.map((template) => [templateFingerprint(template), template] as const);
  return new Map(entries.filter(([fingerprint]) => wanted.includes(fingerprint)));
}
