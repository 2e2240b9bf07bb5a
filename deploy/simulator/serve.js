// The simulator as a service of its own, for docker-compose.yml: serve.js HOST PORT STATE_FILE
import { startSimulator } from '../../dist/simulator/index.js';

const [host, port, stateFile] = process.argv.slice(2);
const simulator = await startSimulator({ host, port: Number(port), stateFile, bootMs: 2000 });
console.log(`Simulating OpenStack at ${simulator.authUrl}`);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => simulator.close());
