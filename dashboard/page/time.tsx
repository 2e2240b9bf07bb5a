import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { formatDuration } from '../../model/duration.js';

/** The present time, renewed each second. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

/** Seconds only for the first minute, so that an old page does not flicker. */
function span(ms: number): string {
  const unitMs = ms < 60_000 ? 1000 : 60_000;
  return formatDuration(Math.max(1, Math.floor(ms / unitMs)) * unitMs);
}

/** Such as "5m ago". With `ahead` it is "in 5m", and "now" once the time has come. */
export function When({ at, ahead = false }: { at: string | number; ahead?: boolean }): JSX.Element {
  const date = new Date(at);
  const pastMs = useNow() - date.getTime();
  return (
    <time dateTime={date.toJSON()} title={date.toString()}>
      {!ahead ? `${span(pastMs)} ago` : pastMs < 0 ? `in ${span(-pastMs)}` : 'now'}
    </time>
  );
}
