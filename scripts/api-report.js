/** Compares the package's public types with the reports in api/, or with --update rewrites those. */
import { resolve } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const ENTRY_POINTS = {
  client: 'dist/client/index.d.ts',
  worker: 'dist/workers/index.d.ts',
  workflow: 'dist/workflow-api/index.d.ts',
};
const update = process.argv.includes('--update');
const quiet = { default: { logLevel: 'none' } };

for (const [name, entryPoint] of Object.entries(ENTRY_POINTS)) {
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: resolve(entryPoint),
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { extends: './tsconfig.json', files: [entryPoint], include: [] } },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: resolve('api'),
        reportTempFolder: resolve('node_modules/.cache/api'),
        // A type that users reach only through another is public all the same.
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: quiet, tsdocMessageReporting: quiet },
    },
  });
  const { succeeded } = Extractor.invoke(config, { localBuild: update, printApiReportDiff: !update });
  if (!succeeded) {
    console.error(`The public API differs from api/${name}.api.md. If that is meant, run "npm run api" and commit it.`);
    process.exitCode = 1;
  }
}
