import type { IncomingMessage, ServerResponse } from 'node:http';
import { parseRef } from '../model/ref.js';
import { sendBody, type Body } from './body.js';
import { refusalOf, SECURITY_HEADERS, type Refusal } from './guard.js';
import type { Poller } from './poller.js';
import { AGE_HEADER } from './snapshot.js';
import type { Stories } from './stories.js';

export interface Site {
  allowedNames: string[];
  assets: Map<string, Body>;
  poller: Poller;
  stories: Stories;
}

const STORIES = '/api/stories/';

export async function answer(site: Site, request: IncomingMessage, response: ServerResponse): Promise<void> {
  for (const [name, value] of Object.entries(SECURITY_HEADERS)) response.setHeader(name, value);
  const refusal = refusalOf(request, site.allowedNames);
  if (refusal) return refuse(response, refusal);

  const [path = ''] = (request.url ?? '').split('?');
  if (path === '/api/fleet') {
    const { body, ageMs } = await site.poller.latest();
    if (ageMs !== undefined) response.setHeader(AGE_HEADER, ageMs);
    return sendBody(request, response, body);
  }
  const ref = path.slice(STORIES.length);
  if (path.startsWith(STORIES) && parseRef(ref)) return sendBody(request, response, await site.stories.get(ref));

  const asset = site.assets.get(path);
  if (!asset) return refuse(response, { status: 404, text: 'There is no such page. The dashboard is at /.' });
  // Temporal is read while the browser loads the rest. A health check of / wakes nothing.
  if (path === '/main.js') site.poller.wake();
  sendBody(request, response, asset);
}

function refuse(response: ServerResponse, { status, text }: Refusal): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', allow: 'GET, HEAD' }).end(`${text}\n`);
}
