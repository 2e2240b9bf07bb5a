import type { MetricGauge, MetricMeter, MetricTags } from '@temporalio/common';

/**
 * A gauge whose series can end, as when a pool is deleted. Temporal's exporter cannot withdraw a series, so an ended one
 * is set to NaN, and `withoutEndedSeries` leaves it out.
 */
export class EndingGauge<Tags extends MetricTags> {
  readonly #gauge: MetricGauge;
  readonly #series = new Map<string, Tags>();

  constructor(meter: MetricMeter, name: string, description: string) {
    this.#gauge = meter.createGauge(name, 'float', undefined, description);
  }

  set(value: number, tags: Tags): void {
    this.#series.set(JSON.stringify(tags), tags);
    this.#gauge.set(value, tags);
  }

  end(isOver: (tags: Tags) => boolean): void {
    for (const [key, tags] of this.#series) if (isOver(tags) && this.#series.delete(key)) this.#gauge.set(NaN, tags);
  }
}

export function withoutEndedSeries(exposition: string): string {
  return exposition.replace(/^muster_.* NaN\n/gm, '');
}
