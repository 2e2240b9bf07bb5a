// What a person should know of, although it stops nothing. The next apply clears it.
import type { Progress } from '../runtime/progress.js';

const WARNINGS_KEPT = 5;

export function warn({ data, progress }: { data: { warnings?: string[] }; progress: Progress }, text: string): void {
  progress.addEvent(text);
  data.warnings = [...new Set([...(data.warnings ?? []), text])].slice(-WARNINGS_KEPT);
}
