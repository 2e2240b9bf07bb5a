import { readFile } from 'node:fs/promises';
import { bodyOf, type Body } from './body.js';

/** What scripts/build-page.js makes, by the path that serves it. */
const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/main.js', 'main.js', 'text/javascript'],
  ['/style.css', 'style.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

export async function loadAssets(): Promise<Map<string, Body>> {
  const read = (file: string): Promise<Buffer> => readFile(new URL(`public/${file}`, import.meta.url));
  return new Map(
    await Promise.all(FILES.map(async ([path, file, type]) => [path, bodyOf(type, await read(file))] as const)),
  );
}
