// A batch pool: takes as many workers as the quota has room for, hands out their addresses, and gives them back.
// With `muster dev --simulate` running: npx tsx examples/sdk.ts
import { Muster, MusterError, type PoolSpec } from 'openstack-muster';

const REF = 'pool/batch';
const wanted: PoolSpec = {
  kind: 'Pool',
  name: 'batch',
  cloud: 'sim',
  replicas: 5,
  server: { image: 'lab-image', flavor: { cores: 2, ramMb: 2048 }, networks: ['lab-net'] },
  policy: { maxAttempts: 3 },
};

async function runBatch(muster: Muster): Promise<void> {
  const [plan] = (await muster.plan(wanted)).items;
  const replicas = plan?.fit?.fits ?? 0;
  if (replicas === 0) {
    console.error(plan?.problem?.message ?? plan?.notes[0] ?? 'The quota has no room for a worker.');
    process.exitCode = 1;
    return;
  }
  console.log(`${replicas} of ${wanted.replicas} workers fit`);

  await muster.apply({ ...wanted, replicas });
  try {
    await muster.wait(REF, {
      timeoutMs: 30 * 60_000,
      onProgress: (status) => console.log(`${status.phase}: ${status.replicas?.ready ?? 0} of ${replicas}`),
    });
    // Your jobs go here.
    for (const { name, addresses } of await muster.list({ pool: wanted.name })) {
      console.log(`${name} is at ${addresses?.[0]?.address}`);
    }
  } finally {
    // Once Temporal has this, the servers go even if this program dies.
    await muster.delete(REF);
    await muster.wait(REF, { for: 'deleted' });
    console.log('All workers are gone');
  }
}

const muster = await Muster.connect();
try {
  await runBatch(muster);
} catch (error) {
  if (!(error instanceof MusterError)) throw error;
  console.error(error.message, error.nextStep);
  process.exitCode = 1;
} finally {
  await muster.close();
}
