/**
 * Bundles the commands that talk only to Temporal, with their libraries, into the dist/ folder that is given. Finding and
 * loading some 600 files one by one would be a third of such a command's time. It checks no types.
 */
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const SOURCES = 'cli/commands';
/** They start workers or serve files, and find those by their own place in dist/. */
const SERVICES = ['dashboard.ts', 'demo.ts', 'dev.ts', 'worker.ts'];
const outdir = join(process.argv[2], SOURCES);

/** main.js tells a MusterError by its class, so there must be only one. */
const shareErrors = {
  name: 'share-errors',
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/errors\.js$/ }, ({ path, resolveDir }) =>
      join(resolveDir, path) === join(process.cwd(), 'client/errors.js')
        ? { path: '../../client/errors.js', external: true }
        : undefined,
    ),
};

for (const file of readdirSync(outdir)) if (file.startsWith('chunk-')) rmSync(join(outdir, file));
const { metafile } = await build({
  entryPoints: readdirSync(SOURCES).flatMap((file) => (SERVICES.includes(file) ? [] : join(SOURCES, file))),
  outdir,
  chunkNames: 'chunk-[hash]',
  bundle: true,
  splitting: true,
  minifyWhitespace: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  // For the libraries that are CommonJS.
  banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" },
  plugins: [shareErrors],
  metafile: true,
  logLevel: 'warning',
});

// A library's licence has to go wherever its code does.
const libraries = Object.keys(metafile.inputs).flatMap(
  (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
);
writeFileSync(join(outdir, 'LICENSES.txt'), [...new Set(libraries)].sort().map(licenceOf).join('\n\n'));

function licenceOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), 'utf8'))].join(
    '\n\n',
  );
}
