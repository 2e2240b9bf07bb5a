import type { Muster } from '../client/index.js';
import { bodyOf, type Body } from './body.js';
import { showEntry, showFailure, showResource, toJson } from './shown.js';
import type { Story } from './snapshot.js';

const KEPT_MS = 4000;

/** Each story is read once for all the tabs that have it open. */
export class Stories {
  readonly #byRef = new Map<string, Promise<Body>>();

  constructor(private readonly muster: Muster) {}

  get(ref: string): Promise<Body> {
    const kept = this.#byRef.get(ref);
    if (kept) return kept;
    const body = this.#read(ref)
      .then((story) => bodyOf('application/json', toJson(story)))
      .finally(() => setTimeout(() => this.#byRef.delete(ref), KEPT_MS).unref());
    this.#byRef.set(ref, body);
    return body;
  }

  async #read(ref: string): Promise<Story> {
    try {
      const { status, story } = await this.muster.explain(ref);
      return { resource: showResource(status), entries: story.map(showEntry) };
    } catch (error) {
      return { failure: showFailure(error) };
    }
  }
}
