import { AuthError } from '../errors.js';
import type { Token } from './login.js';

/** Nova goes on using the caller's token with Glance and Neutron for minutes after it has answered. */
const RENEW_EARLY_MS = 5 * 60_000;
/** How long a token that is still good is used after a failed renewal, before the next try. */
const RENEWAL_PAUSE_MS = 15_000;

/** Keeps a token fresh, with one login at a time however many callers wait for it. */
export class TokenKeeper {
  #token: Token | undefined;
  #renewAtMs = 0;
  #login: Promise<Token> | undefined;
  #issued: Token[] = [];

  constructor(private readonly logIn: () => Promise<Token>) {}

  async current(): Promise<Token> {
    if (this.#token && Date.now() < this.#renewAtMs) return this.#token;
    return (this.#login ??= this.renew().finally(() => (this.#login = undefined)));
  }

  /** Takes the value, so that a late 401 for an old token does not throw away its successor. */
  discard(value: string): void {
    if (this.#token?.value === value) this.#token = undefined;
  }

  /** Includes replaced tokens, which work until they expire. */
  values(): string[] {
    return this.#issued.map(({ value }) => value);
  }

  private async renew(): Promise<Token> {
    try {
      const token = await this.logIn();
      const now = Date.now();
      this.#token = token;
      this.#renewAtMs = token.expiresAtMs - Math.min(RENEW_EARLY_MS, (token.expiresAtMs - now) / 2);
      this.#issued = [...this.#issued.filter(({ expiresAtMs }) => expiresAtMs > now), token];
      return token;
    } catch (error) {
      // A short outage of Keystone need not stop requests to the other services.
      if (error instanceof AuthError || !this.#token || Date.now() >= this.#token.expiresAtMs) throw error;
      this.#renewAtMs = Math.min(Date.now() + RENEWAL_PAUSE_MS, this.#token.expiresAtMs);
      return this.#token;
    }
  }
}
