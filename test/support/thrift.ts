// Several Temporals and dozens of Node.js processes share a few cores in a test run, where threads that help one process
// only slow the others. These settings save about a tenth of a suite's CPU. Benchmarks run without them.
process.env.GOGC ??= '400';
process.env.GOMAXPROCS ??= '1';
process.env.NODE_OPTIONS ??= '--v8-pool-size=1';
