// Writes muster.schema.json from the zod schemas. Run it as `npm run schema`.
import { writeFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { specJsonSchema } from '../model/schema/shape.js';

const file = new URL('../muster.schema.json', import.meta.url);
await writeFile(
  file,
  await format(JSON.stringify(specJsonSchema()), { ...(await resolveConfig(file)), parser: 'json' }),
);
