/** Bundles the dashboard's page, with its UI library, into the dist/ folder that is given. It checks no types. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

await build({
  entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => join('dashboard/page', file)),
  outdir: join(process.argv[2], 'dashboard/public'),
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  // Its licence has to go wherever its code does.
  footer: { js: `/*! Includes Preact.\n\n${readFileSync('node_modules/preact/LICENSE', 'utf8')}*/` },
  logLevel: 'warning',
});
